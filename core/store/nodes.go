package store

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Role is what a node does for its fleet.
type Role string

// The roles. A guest is a command line that runs only what it asked for.
const (
	Scheduler Role = "serve"
	Worker    Role = "worker"
	Guest     Role = "run"
)

// Node is a process that runs jobs for a fleet.
type Node struct {
	// ID is the process's for life. Owner is on its runs, and is a new one after
	// each lease that has run out.
	ID      string   `json:"id"`
	Owner   string   `json:"owner"`
	Machine string   `json:"machine"`
	Role    Role     `json:"role"`
	Labels  []string `json:"labels"`
	// File is the digest of its copy of the file. The definition of that name
	// holds the rhythm of each of the copy's jobs.
	File string `json:"file"`
	// Zone is its machine's time zone, if the copy names none.
	Zone string `json:"zone,omitempty"`
	// Boot, PID and Start let its own machine see that it has died.
	Boot  string `json:"boot"`
	PID   int    `json:"pid"`
	Start string `json:"start"`

	Since    time.Time `json:"since"`
	Expires  time.Time `json:"-"`
	Stopping bool      `json:"stopping,omitempty"`
	// Left means that it stopped, or was given up for dead.
	Left bool `json:"left,omitempty"`
}

// Live reports whether the node holds its lease.
func (n *Node) Live(now time.Time) bool { return !n.Left && n.Expires.After(now) }

// Has reports whether the node has a label. Every node has the empty one.
func (n *Node) Has(label string) bool { return HasLabel(n.Labels, label) }

// HasLabel reports whether labels satisfy a job's runs_on.
func HasLabel(labels []string, label string) bool {
	return label == "" || slices.ContainsFunc(labels, func(l string) bool { return strings.EqualFold(l, label) })
}

// Nodes returns the fleet's nodes, with the daemons that have lately gone.
func (tx *Tx) Nodes() []*Node {
	if tx.nodes == nil {
		nodes := []*Node{}
		var expires int64
		var detail string
		tx.each("SELECT expires, detail FROM nodes ORDER BY id", nil, func() {
			n := decode[Node](tx, detail)
			n.Expires = time.UnixMilli(expires)
			nodes = append(nodes, &n)
		}, &expires, &detail)
		tx.nodes = nodes
	}
	return tx.nodes
}

// SetNode saves a node.
func (tx *Tx) SetNode(n *Node) {
	tx.nodes = nil
	tx.exec(`INSERT INTO nodes (id, expires, file, detail) VALUES (?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET expires = excluded.expires, file = excluded.file, detail = excluded.detail`,
		n.ID, n.Expires.UnixMilli(), n.File, encode(tx, n))
}

// DeleteNode forgets a node.
func (tx *Tx) DeleteNode(id string) {
	tx.nodes = nil
	tx.exec("DELETE FROM nodes WHERE id = ?", id)
}

// Started is when the database's server started; long ago if it has none.
func (tx *Tx) Started() time.Time {
	if query := tx.store.dialect.Started; query != "" && tx.started == 0 {
		tx.get(query, nil, &tx.started)
	}
	return time.UnixMilli(tx.started)
}

// Machine returns the name that a state folder has in the fleet, or "".
func (tx *Tx) Machine(home string) (name string) {
	tx.get("SELECT name FROM machines WHERE home = ?", args{home}, &name)
	return name
}

// NameMachine gives a state folder its host's name, with a number if that is taken.
func (tx *Tx) NameMachine(home, host string) string {
	for n, name := 2, host; tx.Machine(home) == "" && tx.err == nil; n, name = n+1, fmt.Sprintf("%s-%d", host, n) {
		tx.exec("INSERT INTO machines (home, name) VALUES (?, ?) ON CONFLICT DO NOTHING", home, name)
	}
	return tx.Machine(home)
}
