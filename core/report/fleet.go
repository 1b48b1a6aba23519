package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
)

// Node is one of a fleet's daemons.
type Node struct {
	Machine string `json:"machine"`
	// Here marks the machine that answers.
	Here bool `json:"here"`
	// Role is "serve" or "worker".
	Role store.Role `json:"role"`
	// State is "up", "stopping" or "down". Since is when it joined or, if it is down, when it went.
	State   string           `json:"state"`
	Since   time.Time        `json:"since"`
	Labels  job.List[string] `json:"labels"`
	Running int              `json:"running"`
	// File is the digest of its copy of the file, and Differs whether that is not this machine's.
	File    string `json:"file"`
	Differs bool   `json:"differs"`
}

const nodeDown = "down"

func (r *Reader) nodes(tx *store.Tx, live []*store.Record) []Node {
	nodes := []Node{}
	for _, n := range tx.Nodes() {
		if n.Role == store.Guest {
			continue
		}
		node := Node{
			Machine: n.Machine, Here: n.Machine == r.Place.Machine, Role: n.Role, State: "up", Since: n.Since, Labels: n.Labels,
			File: n.File, Differs: r.File.Digest != "" && n.File != r.File.Digest,
		}
		// A daemon tells the fleet of a reload a moment after it.
		if node.Here && r.Daemon != nil {
			node.File, node.Differs = r.File.Digest, false
		}
		switch {
		case !n.Live(tx.Now) || !r.Alive(tx, n.Owner):
			node.State, node.Since = nodeDown, slices.MinFunc([]time.Time{n.Expires, tx.Now}, time.Time.Compare)
		case n.Stopping:
			node.State = "stopping"
		}
		for _, record := range live {
			if record.Status == job.Running && record.Owner == n.Owner && node.State != nodeDown {
				node.Running++
			}
		}
		nodes = append(nodes, node)
	}
	slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Machine, b.Machine) })
	return nodes
}

// atWork returns the daemons that start runs now.
func (r *Reader) atWork(tx *store.Tx) []*store.Node {
	return slices.DeleteFunc(slices.Clone(tx.Nodes()), func(n *store.Node) bool {
		return n.Role == store.Guest || n.Stopping || !n.Live(tx.Now) || !r.Alive(tx, n.Owner)
	})
}

// Stranded says why no live worker can take a run of a job, and what to do.
// It is empty if one can, and outside a fleet. record may be nil.
func (r *Reader) Stranded(tx *store.Tx, j *job.Job, record *store.Record) (why, remedy string) {
	if !r.Place.Fleet {
		return "", ""
	}
	const lead = "No live worker can take it"
	nodes, home := r.atWork(tx), queue.Home(tx, j, record)
	narrow := func(keep func(*store.Node) bool) bool {
		nodes = slices.DeleteFunc(nodes, func(n *store.Node) bool { return !keep(n) })
		return len(nodes) > 0
	}
	switch {
	case !narrow(func(n *store.Node) bool { return home == "" || n.Machine == home }) && home != "":
		return fmt.Sprintf("%s: its conversation or its task is on %s, which is not up.", lead, home), "Start the daemon on " + home + "."
	case !narrow(func(n *store.Node) bool { return n.Has(j.RunsOn) }) && j.RunsOn != "":
		return fmt.Sprintf("%s: none has the label %q.", lead, j.RunsOn), "Start one that has, for example: orchestrator worker --label " + j.RunsOn
	case len(nodes) == 0:
		return lead + ": no daemon is up.", "Start one: orchestrator serve"
	case !narrow(func(n *store.Node) bool { return r.has(tx, n, j) }):
		return lead + ": the job is in no such worker's copy of the file.", "Copy the file to every machine."
	}
	return "", ""
}

// has reports whether a job is in a node's copy of the file.
func (r *Reader) has(tx *store.Tx, n *store.Node, j *job.Job) bool {
	if n.File == r.File.Digest || n.Machine == r.Place.Machine {
		return true
	}
	if r.copies == nil {
		r.copies = map[string]map[string]string{}
	}
	if r.copies[n.File] == nil {
		r.copies[n.File] = tx.Definition(n.File)
	}
	_, has := r.copies[n.File][j.Name]
	return has
}

// stranded is Stranded as a finding, for a job's next run.
func (r *Reader) stranded(tx *store.Tx, j *job.Job) []Finding {
	if why, remedy := r.Stranded(tx, j, nil); why != "" {
		return []Finding{{Title: j.Name + " cannot run", Message: why, Remedy: remedy, Job: j.Name}}
	}
	return nil
}

// unscheduled says if a fleet has no daemon that claims slots.
func (r *Reader) unscheduled(tx *store.Tx) []Finding {
	if !r.Place.Fleet || slices.ContainsFunc(r.atWork(tx), func(n *store.Node) bool { return n.Role == store.Scheduler }) {
		return nil
	}
	return []Finding{{Title: "No machine is scheduling", Message: "No slot starts, since a worker only works.", Remedy: "On at least one machine: orchestrator serve"}}
}

func (r *Reader) fleetAttention(tx *store.Tx, s *Status) (found []Finding) {
	if slices.ContainsFunc(s.Jobs, func(j JobStatus) bool { return j.Next != nil }) {
		found = r.unscheduled(tx)
	}
	var differing []string
	for _, n := range s.Fleet {
		if n.Differs && n.State != nodeDown {
			differing = append(differing, n.Machine)
		}
	}
	if len(differing) > 0 {
		found = append(found, Finding{Title: "The file differs on " + strings.Join(differing, ", "),
			Message: "Each machine runs a job as its own copy says, and a schedule stays in force while any serving machine has it.",
			Remedy:  "Give every machine the same file, and the same prompts and other files that it names."})
	}
	var stranded []Finding
	for _, j := range r.File.Jobs {
		// With no daemon at all, one finding has said it.
		if j.Enabled && (j.RunsOn != "" || len(r.atWork(tx)) > 0) && len(stranded) < maxFailing {
			stranded = append(stranded, r.stranded(tx, j)...)
		}
	}
	return append(found, stranded...)
}
