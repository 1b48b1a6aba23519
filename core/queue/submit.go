package queue

import (
	"errors"
	"fmt"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// MaxWaiting bounds the runs that can be queued for one job on request.
const MaxWaiting = 1000

// ErrFull is returned when a job has MaxWaiting runs queued.
var ErrFull = errors.New("the job's queue is full")

// Request asks for a run outside the schedule.
type Request struct {
	Trigger job.Trigger
	// Key, if set, makes a repeated request return the first one's run.
	Key    string
	Task   string
	Prompt string
	Inputs []job.Input
	// Resumes is the run whose conversation is to go on.
	Resumes *job.Run
}

// Submit queues a run. One that a person is waiting for belongs to this
// process, so that it cannot start days later when nobody expects it.
func (q *Queue) Submit(j *job.Job, request Request) (*store.Record, error) {
	r := newRecord(j, request.Trigger, q.tx.Now)
	if request.Key != "" {
		r.Claim = "key:" + request.Key
		if earlier := q.tx.Claimed(j.Name, r.Claim); earlier != nil {
			return earlier, nil
		}
	}
	queued, running := q.tx.CountLive(j.Name)
	if queued >= MaxWaiting {
		return nil, fmt.Errorf("%w: %d runs of %s are waiting; see why with: orchestrator status", ErrFull, queued, j.Name)
	}
	r.Task, r.Prompt, r.Inputs = request.Task, request.Prompt, request.Inputs
	if r.Trigger == job.TriggerInbox {
		r.Machine, r.Bound = q.place.Machine, true
	}
	if from := request.Resumes; from != nil {
		r.Parent, r.Task, r.Machine = from.ID, from.Task, from.Machine
		r.Session, r.Midway, r.Bound = from.SessionID, true, true
	}
	if temperOf(r.Trigger) != attended {
		if queued > 0 {
			r.Message = "It is waiting behind earlier runs of the job."
		}
		q.enqueue(r)
		return r, nil
	}
	if q.mine(j, r) {
		r.Owner = q.place.Owner
	}
	switch {
	case j.Overlap == job.OverlapSkip && running > 0:
		q.refuse(r, q.overlapped(j))
	case q.enqueue(r) && j.Overlap == job.OverlapReplace:
		q.replace(r)
	}
	return r, nil
}

// Cancel ends a queued run, and asks the owner of a running one to stop it.
func (q *Queue) Cancel(r *store.Record, message string) {
	v := job.Verdict{Status: job.Canceled, Message: message}
	switch r.Status {
	case job.Queued:
		q.refuse(r, v)
	case job.Running:
		q.tx.AskToStop(r.ID, v)
		q.Stopping = true
	}
}

// Leave gives up this process's queued runs before it exits.
func (q *Queue) Leave() {
	for _, r := range q.tx.Owned(q.place.Owner) {
		q.disown(r)
	}
}

// Forsaken is why a run that a person asked for is canceled when its owner goes.
const Forsaken = "The orchestrator process that was to run it ended before it could start."

// disown hands a queued run to the daemon, unless a person was waiting for it.
func (q *Queue) disown(r *store.Record) {
	switch {
	case r.Status != job.Queued:
	case temperOf(r.Trigger) == attended:
		q.Cancel(r, Forsaken)
	default:
		r.Owner = ""
		q.tx.Update(r, job.Queued)
	}
}
