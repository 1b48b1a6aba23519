package environ

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
)

// Credential finds what pays for an agent whose job has these variables. The
// job's own billing comes before the pinned one.
func (s *Source) Credential(j *job.Job, pinned job.Billing, env []string) (claude.Credential, error) {
	stored := func(name string) (string, bool) {
		value, err := s.Secrets.Get(name)
		return value, err == nil && !claude.HasCredential(env)
	}
	return claude.ResolveCredential(cmp.Or(j.Agent.Billing, pinned), process.Merge(s.Own, env...), stored)
}

// Foresee is Credential for before a run starts: it starts no process, so a
// value that a command gives is stood in for by the command. It also returns
// the name that holds and allowances are kept under: jobs share it unless they
// bring a credential of their own.
func (s *Source) Foresee(j *job.Job, pinned job.Billing) (c claude.Credential, name string, err error) {
	var env []string
	resolver := s.Resolver("")
	for _, variable := range slices.Sorted(maps.Keys(j.Env)) {
		value := j.Env[variable].Command.String()
		if value == "" {
			value, _ = resolver.Value(context.Background(), j.Env[variable]) // The run reports what is missing.
		}
		env = append(env, variable+"="+value)
	}
	c, err = s.Credential(j, pinned, env)
	name = string(cmp.Or(c.Billing, j.Agent.Billing, pinned, "none"))
	if shared, _ := s.Credential(j, pinned, nil); shared.Fingerprint != c.Fingerprint {
		name = fmt.Sprintf("%s of %s", name, j.Name)
	}
	return c, name, err
}

// TokenWarning says that the stored token is about to run out, and what to do.
type TokenWarning struct {
	SetAt           time.Time
	Message, Remedy string
}

// AgingToken returns a warning from a month before the stored token's year is over, and otherwise nil.
func (s *Source) AgingToken() *TokenWarning {
	secrets, _ := s.Secrets.List() // Runs report secrets that cannot be read.
	for _, info := range secrets {
		if info.Name == claude.TokenSecret && time.Now().After(info.SetAt.AddDate(0, 11, 0)) {
			return &TokenWarning{
				SetAt:   info.SetAt,
				Message: fmt.Sprintf("The secret %s was stored on %s, and such tokens last a year.", info.Name, info.SetAt.Format("2 Jan 2006")),
				Remedy:  "Run claude setup-token, and store the new token: orchestrator secret set " + info.Name,
			}
		}
	}
	return nil
}
