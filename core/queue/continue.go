package queue

import (
	"cmp"
	"fmt"
	"time"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// continuation returns the run that takes up r's work when its window opens or
// its credential works again, if there is to be one, and says so in r's verdict.
// It inherits what is left of the budget, so that a chain of them cannot spend
// more than one run may.
func (q *Queue) continuation(j *job.Job, r *store.Record) *store.Record {
	origin, spent := cmp.Or(r.Origin, r.Trigger), r.Spent+r.Cost
	cut := r.Reason == job.ReasonWindow || r.Reason == job.ReasonUsageLimit || credentialsFault(r.Reason) && temperOf(origin) == patient
	if j == nil || j.Agent == nil {
		return nil
	}
	// Without a daemon nothing would start a person's run until some later day.
	if !cut || Attended(r.Trigger) && !q.Serving {
		if credentialsFault(r.Reason) && r.Turns > 0 {
			offerResume(r, r.Remedy)
		}
		return nil
	}
	if v, stuck := budget.Stuck(j, j.Agent.Budget-spent, r.Denials); stuck {
		if r.Message += " " + v.Message; r.Reason == job.ReasonWindow {
			// The work is left undone, which a skip would not bring to anyone's notice.
			r.Status, r.Reason = v.Status, v.Reason
		}
		offerResume(r, v.Remedy)
		return nil
	}
	next := newRecord(j, job.TriggerContinue, r.Slot)
	next.Parent, next.Task, next.Machine = r.ID, r.Task, r.Machine
	next.Ticket = store.Ticket{Bound: true, Spent: spent, Origin: origin, Inputs: r.Inputs}
	switch {
	case r.Turns > 0 && r.SessionID != "":
		next.Session, next.Midway = r.SessionID, true
	case r.Midway:
		// Nothing was answered, so it is asked again as it was.
		next.Session, next.Midway, next.Prompt = r.Session, true, r.Prompt
	default:
		next.Prompt, next.Bound = r.Prompt, r.Bound
	}
	r.Continued, r.Message = next.ID, fmt.Sprintf("%s It goes on as run %s.", r.Message, next.ID)
	return next
}

func offerResume(r *store.Record, remedy string) {
	r.Remedy = remedy + "\nThen continue where it stopped: orchestrator resume " + r.ID
}

// trace finds the runs that a resumed conversation has been through.
func (q *Queue) trace(start *Start) {
	for r := q.tx.Run(start.Parent); r != nil; r = q.tx.Run(r.Parent) {
		first := r.Trigger != job.TriggerResume && r.Trigger != job.TriggerContinue
		// One that was never answered may not have got as far as restoring the work.
		if r.Turns > 0 || first && start.Resumes == nil {
			start.Resumes, start.First = cmp.Or(start.Resumes, &r.Run), &r.Run
		}
		if first {
			return
		}
	}
}

// takeOver keeps a conversation that a person resumes from also going on by itself.
func (q *Queue) takeOver(r *store.Record) {
	last := q.tx.LastOfChain(q.tx.Run(r.Parent))
	if last != nil && last.Status == job.Queued && last.Trigger == job.TriggerContinue {
		last.Continued = r.ID
		q.Cancel(last, fmt.Sprintf("Run %s resumed the conversation in its place.", r.ID))
	}
}

// TaskSlot is the slot that {date} and {slot} are filled from: a conversation
// keeps the names that it was first told.
func (s *Start) TaskSlot() time.Time { return cmp.Or(s.First, &s.Run).Slot }
