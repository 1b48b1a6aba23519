package queue

import (
	"time"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// Ending is what a run leaves besides its record.
type Ending struct {
	// States are the steps' states to store.
	States    map[string][]byte
	Allowance *job.Allowance
	// ResetsAt is when the usage limit that ended the run resets.
	ResetsAt time.Time
}

// Settle records a run's verdict together with all that follows from it: the
// spend, the steps' states, holds, followers and notifications. It reports
// false if the run was given up for dead meanwhile, and then changes nothing.
// j is the definition that the run started with, or nil if that is lost.
func (q *Queue) Settle(j *job.Job, r *store.Record, ending Ending) bool {
	if r.EndedAt == nil {
		r.EndedAt = new(q.tx.Now)
	}
	own := r.Verdict
	next := q.continuation(j, r)
	if !q.tx.Update(r, job.Running) {
		return false
	}
	if r.Job == Trial {
		q.charge(nil, r)
		q.Ended = append(q.Ended, r)
		return true
	}
	for step, state := range ending.States {
		q.tx.SetStepState(r.Job, step, state)
	}
	if r.Kind == job.KindAgent {
		q.charge(j, r)
		q.observe(r, ending.Allowance)
		q.judgeCredential(r, own, ending.ResetsAt)
		if answered(r) && q.tx.Standing(r.Job).Billing == "" {
			q.pin(r)
		}
	}
	if next != nil {
		q.enqueue(next)
	}
	q.conclude(r, j)
	return true
}

// Progress saves a running run as it stands, and reports whether it is still running.
func (q *Queue) Progress(r *store.Record, allowance *job.Allowance) bool {
	q.observe(r, allowance)
	return q.tx.Update(r, job.Running)
}

// Abandon settles the runs of an owner that has died. They are not repeated.
func (q *Queue) Abandon(owner string) {
	for _, r := range q.tx.Owned(owner) {
		if r.Status == job.Queued {
			q.disown(r)
			continue
		}
		MarkAbandoned(r, q.tx.Now)
		q.Settle(q.file.Lookup(r.Job), r, Ending{})
	}
}

// MarkAbandoned gives a running run the verdict and the charge that it gets
// because its owner has died.
func MarkAbandoned(r *store.Record, now time.Time) {
	known := r.Cost
	r.Cost, r.CostEstimated = budget.Abandoned(&r.Run, r.Reserved)
	r.Verdict = job.Fail(job.ReasonInterrupted, "The orchestrator process that was running it died, or the machine went down.").
		Fix("It is not repeated, since it may have done part of its work. Check that, then: orchestrator run %s", r.Job)
	switch {
	case r.Job == Trial:
		r.Remedy = "Try again: orchestrator doctor --live"
	case r.Task != "":
		r.Verdict = r.Fix("It is not repeated, since it may have done part of its work. Check that, then move %s from failed/ back into the inbox.", r.Task)
	}
	r.EndedAt = &now
	if n := len(r.Attempts); n > 0 && r.Attempts[n-1].EndedAt == nil {
		last := &r.Attempts[n-1]
		last.Verdict, last.EndedAt, last.CostEstimated = r.Verdict, &now, r.CostEstimated
		last.Cost += r.Cost - known
	}
	for i := range r.Steps {
		if step := &r.Steps[i]; step.EndedAt == nil {
			step.Status, step.Message, step.EndedAt = job.Failed, "It was interrupted.", &now
		}
	}
}
