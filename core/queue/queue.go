// Package queue holds the rules that move a run from its slot to its verdict.
// Every rule works inside one transaction, so a daemon, a run in another
// terminal and a fleet all obey them through the same code.
//
//	Claim, Submit ─► queued ─► Admit ─► running ─► Settle, Abandon ─► ended
//	                    └──────── skipped or canceled ────────────────┘
package queue

import (
	"time"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/schedule"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
)

// Place is the process that applies the rules.
type Place struct {
	// Owner identifies the process, and Machine where it is.
	Owner, Machine string
	// Labels are what a job's runs_on is matched against.
	Labels []string
	// Fleet means that other machines share the database.
	Fleet bool
	// Needs finds what an agent job would use here, given the billing pinned for it.
	Needs func(file *config.File, j *job.Job, pinned job.Billing) Needs
	// Unfit returns why no paid work should start here now, or "".
	Unfit func() string
	// Definition returns the digest of a job's settings, having stored them.
	Definition func(tx *store.Tx, j *job.Job) string
}

// Needs is what an agent's run takes besides money and a place.
type Needs struct {
	Billing job.Billing
	// Credential names the way to pay. Fingerprint changes when its secret does.
	Credential, Fingerprint string
	// StoredLogin means that concurrent runs could lose the login while refreshing it.
	StoredLogin bool
	// Edits are the folders that the agent may change.
	Edits []string
}

// Queue applies the rules within one transaction.
type Queue struct {
	Effects
	// Serving means that this process also takes runs that have no owner.
	Serving bool

	tx    *store.Tx
	file  *config.File
	place *Place
	// blocked has the lanes in which a run waits, during Admit.
	blocked map[lane]bool
}

// Effects is what the caller must act on once the transaction is on disk.
type Effects struct {
	// Started are the runs admitted, and Ended those that got a verdict.
	Started []Start
	Ended   []*store.Record
	// Queued counts the runs added to the queue.
	Queued int
	// Stopping means that a run was asked to stop.
	Stopping bool
	// Notified means that there are new events to deliver.
	Notified bool
	// Wake is the earliest instant at which a waiting run may become ready.
	Wake time.Time
}

// Start is an admitted run with all that it needs from the database.
type Start struct {
	*store.Record
	Job *job.Job
	// States is what the job's steps have stored.
	States map[string][]byte
	// Resumes is the run whose work this one goes on with, and First the one that began it.
	Resumes, First *job.Run
	// Closes is when the job's window interrupts the agent, if it does.
	Closes time.Time
}

// In returns the rules for one transaction.
func In(tx *store.Tx, file *config.File, place *Place) *Queue {
	return &Queue{tx: tx, file: file, place: place}
}

// Tx is the transaction, for a caller that must read before it decides.
func (q *Queue) Tx() *store.Tx { return q.tx }

func (q *Queue) wakeAt(t time.Time) {
	if t.After(q.tx.Now) && (q.Wake.IsZero() || t.Before(q.Wake)) {
		q.Wake = t
	}
}

// Takes reports whether a job may run here.
func (p *Place) Takes(j *job.Job) bool { return store.HasLabel(p.Labels, j.RunsOn) }

// Zone is the time zone of a job's schedule and window.
func Zone(file *config.File, j *job.Job) *time.Location {
	if zone, err := schedule.Zone(j.Timezone); err == nil && j.Timezone != "" {
		return zone
	}
	return file.Zone
}

// when writes an instant for a message.
func (q *Queue) when(t time.Time) string { return text.Instant(t, q.file.Zone) }

// temper is how a run takes being held back, which depends on who asked for it.
type temper int

const (
	// punctual runs are slots: another will come, so they are skipped.
	punctual temper = iota
	// patient runs carry work that would be lost, so they wait.
	patient
	// attended runs have a person waiting, who overrides pauses and windows
	// and is told at once about the rest.
	attended
)

func temperOf(t job.Trigger) temper {
	switch t {
	case job.TriggerSchedule, job.TriggerCatchUp, job.TriggerReboot:
		return punctual
	case job.TriggerManual, job.TriggerResume:
		return attended
	}
	return patient
}

// Attended reports whether a person asked for a run with this trigger and waits for it.
func Attended(t job.Trigger) bool { return temperOf(t) == attended }

func newRecord(j *job.Job, trigger job.Trigger, slot time.Time) *store.Record {
	return &store.Record{Run: job.Run{
		ID: job.NewID(), Job: j.Name, Kind: j.Kind(), Trigger: trigger, Slot: slot, Verdict: job.Verdict{Status: job.Queued},
	}}
}

// enqueue records a run, unless its claim is taken.
func (q *Queue) enqueue(r *store.Record) bool {
	if !q.tx.Insert(r) {
		return false
	}
	q.Queued++
	return true
}

// refuse records a run that will not start.
func (q *Queue) refuse(r *store.Record, v job.Verdict) {
	r.Verdict, r.EndedAt = v, new(q.tx.Now)
	if r.Seq == 0 && q.tx.Insert(r) || r.Seq != 0 && q.tx.Update(r, job.Queued) {
		q.conclude(r, nil)
	}
}
