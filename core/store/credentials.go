package store

import (
	"time"

	"example.com/orchestrator/core/job"
)

// Credential is what is known of one way to pay. It never holds the secret.
type Credential struct {
	Name      string         `json:"name"`
	Allowance *job.Allowance `json:"allowance,omitempty"`
	Hold      *Hold          `json:"hold,omitempty"`
	// ReadWith is the fingerprint of the secret that Allowance was read with.
	ReadWith string `json:"-"`
}

// storedCredential also has what reports leave out.
type storedCredential struct {
	Credential
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Hold keeps agents off a credential that has stopped working.
type Hold struct {
	// Verdict is that of the run that found out.
	job.Verdict
	Since time.Time `json:"since"`
	// Until is when one run may try again, and Probe the run that is trying.
	Until time.Time `json:"until"`
	Probe string    `json:"probe,omitempty"`
	// Job, Machine and Fingerprint say where to look for a changed credential.
	Job         string `json:"job"`
	Machine     string `json:"machine"`
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Credentials returns every credential that something is known of, by name.
func (tx *Tx) Credentials() map[string]*Credential {
	credentials := map[string]*Credential{}
	var name, data string
	tx.each("SELECT name, detail FROM credentials", nil, func() {
		stored := decode[storedCredential](tx, data)
		stored.ReadWith = stored.Fingerprint
		credentials[name] = &stored.Credential
	}, &name, &data)
	return credentials
}

// SetCredential saves what is known of a credential.
func (tx *Tx) SetCredential(c *Credential) {
	tx.exec("INSERT INTO credentials (name, detail) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET detail = excluded.detail",
		c.Name, encode(tx, &storedCredential{*c, c.ReadWith}))
}
