package queue

import (
	"fmt"
	"slices"
	"strings"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// PingPrefix and a job's name make the notifier that its pings are queued for.
const PingPrefix = "ping:"

func (q *Queue) event(kind job.EventKind, r *store.Record, title string) *job.Event {
	return &job.Event{ID: r.ID + "-" + string(kind), Kind: kind, At: q.tx.Now, Job: r.Job, Title: title, Message: r.Message, Remedy: r.Remedy, Run: abridged(r.Run)}
}

// An event is stored once for each notifier, so what an agent wrote is bounded in
// it. maxAnswer is more than any chat or mail service is sent.
const (
	maxAnswer      = 256 << 10
	maxDenials     = 20
	maxDenialInput = 4 << 10
)

func abridged(r job.Run) *job.Run {
	if len(r.Output) > maxAnswer {
		r.Result, r.Output = string(r.Output), nil
	}
	if len(r.Result) > maxAnswer {
		r.Result = strings.ToValidUTF8(r.Result[:maxAnswer], "") + "…\nShortened. For the rest: orchestrator show " + r.ID
	}
	r.Denials = slices.Clone(r.Denials[:min(len(r.Denials), maxDenials)])
	for i := range r.Denials {
		if len(r.Denials[i].Input) > maxDenialInput {
			r.Denials[i].Input = nil
		}
	}
	return &r
}

func (q *Queue) deliver(notifier string, e *job.Event) {
	q.tx.Enqueue(notifier, e)
	q.Notified = true
}

// raise tells each notifier of one thing once: as the first of the events that it wants.
func (q *Queue) raise(events ...*job.Event) {
	for i := range q.file.Notifiers {
		n := &q.file.Notifiers[i]
		for _, e := range events {
			if n.Wants(e) {
				q.deliver(n.Name, e)
				break
			}
		}
	}
}

// raiseEach gives each notifier all the events that it wants, or else the fallback.
func (q *Queue) raiseEach(events []*job.Event, fallback *job.Event) {
	for i := range q.file.Notifiers {
		n, told := &q.file.Notifiers[i], false
		for _, e := range events {
			if n.Wants(e) {
				q.deliver(n.Name, e)
				told = true
			}
		}
		if !told && n.Wants(fallback) {
			q.deliver(n.Name, fallback)
		}
	}
}

// ping replaces any ping still waiting: only the newest says anything.
func (q *Queue) ping(r *store.Record) {
	q.tx.DropDeliveries(PingPrefix + r.Job)
	q.deliver(PingPrefix+r.Job, &job.Event{ID: r.ID + "-ping", Kind: job.EventSuccess, At: q.tx.Now, Job: r.Job, Title: r.Job + " is alive"})
}

// Attend raises an attention event, unless one was raised under this key before.
func (q *Queue) Attend(key string, e job.Event) {
	if q.tx.Mark(key) {
		e.ID, e.Kind, e.At = job.NewID(), job.EventAttention, q.tx.Now
		q.raise(&e)
	}
}

// alertOnce says one thing about a cap once in its period.
func (q *Queue) alertOnce(what string, a budget.Account, title, message string) {
	q.Attend(fmt.Sprintf("%s:%s:%s:%d:%d", what, a.Job, a.Period, a.Cap, a.ResetsAt.Unix()),
		job.Event{Job: a.Job, Title: title, Message: message, Remedy: a.Remedy()})
}
