package queue

import (
	"fmt"
	"slices"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// Home returns the one machine of a fleet that may take a run of a job, or ""
// if any may. r may be nil. A kept conversation holds its job to a machine for
// as long as the fleet remembers a daemon there that has the job's label.
func Home(tx *store.Tx, j *job.Job, r *store.Record) string {
	if r != nil && r.Bound {
		return r.Machine
	}
	if j.Agent == nil || !j.Agent.KeepSession {
		return ""
	}
	standing := tx.Standing(j.Name)
	if standing.Session != "" && slices.ContainsFunc(tx.Nodes(), func(n *store.Node) bool {
		return n.Machine == standing.SessionMachine && n.Role != store.Guest && n.Has(j.RunsOn)
	}) {
		return standing.SessionMachine
	}
	return ""
}

// atHome reports whether no other machine has the sole right to a run.
func (q *Queue) atHome(j *job.Job, r *store.Record) bool {
	home := Home(q.tx, j, r)
	return home == "" || home == q.place.Machine
}

// Late takes the ending of a run that was given up for dead before its owner
// could record it. The verdict stands, since others have acted on it; but the
// record gains how the run really ended, and spend beyond the charge is added.
func (q *Queue) Late(j *job.Job, ended *store.Record) {
	r := q.tx.Run(ended.ID)
	// The same end means that an earlier try was committed after all.
	if r == nil || r.EndedAt == nil || r.EndedAt.UnixMilli() == ended.EndedAt.UnixMilli() {
		return
	}
	if more := ended.Cost - r.Cost; more > 0 {
		q.charge(j, &store.Record{Run: job.Run{Job: r.Job, Billing: r.Billing, Cost: more, CostEstimated: ended.CostEstimated}})
		r.Cost, r.CostEstimated = ended.Cost, ended.CostEstimated
	}
	r.Message = fmt.Sprintf("%s lost touch with the fleet, and later reported that the run had ended there as %q.", r.Machine, ended.Label())
	if ended.Message != "" {
		r.Message += " " + ended.Message
	}
	r.EndedAt, r.ExitCode, r.Result, r.Output, r.Turns, r.SessionID = ended.EndedAt, ended.ExitCode, ended.Result, ended.Output, ended.Turns, ended.SessionID
	r.Attempts, r.Steps, r.Denials, r.Links, r.Files, r.Bytes = ended.Attempts, ended.Steps, ended.Denials, ended.Links, ended.Files, ended.Bytes
	q.tx.Update(r, r.Status)
}
