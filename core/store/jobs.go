package store

import (
	"time"

	"example.com/orchestrator/core/job"
)

// All stands for every job where a job's name is asked for. No job has this name.
const All = "*"

// Cursor is how far a job's slots have been accounted for.
type Cursor struct {
	// Schedule is what the slots were counted by; empty while there is none.
	Schedule string
	// Anchor fixes the rhythm of @every.
	Anchor time.Time
	// Handled is the instant up to which every slot has a record.
	Handled time.Time
}

// Cursor returns a job's cursor.
func (tx *Tx) Cursor(jobName string) Cursor {
	return tx.cursors("WHERE name = ?", jobName)[jobName]
}

// Cursors returns the cursor of every job that has a schedule.
func (tx *Tx) Cursors() map[string]Cursor { return tx.cursors("WHERE schedule <> ''") }

func (tx *Tx) cursors(clause string, parameters ...any) map[string]Cursor {
	cursors := map[string]Cursor{}
	var name, schedule string
	var anchor, handled int64
	tx.each("SELECT name, schedule, anchor, handled FROM jobs "+clause, parameters, func() {
		cursors[name] = Cursor{schedule, time.UnixMilli(anchor), time.UnixMilli(handled)}
	}, &name, &schedule, &anchor, &handled)
	return cursors
}

// SetCursor saves a job's cursor.
func (tx *Tx) SetCursor(jobName string, c Cursor) {
	tx.exec(`INSERT INTO jobs (name, schedule, anchor, handled) VALUES (?, ?, ?, ?)
		ON CONFLICT (name) DO UPDATE SET schedule = excluded.schedule, anchor = excluded.anchor, handled = excluded.handled`,
		jobName, c.Schedule, c.Anchor.UnixMilli(), c.Handled.UnixMilli())
}

// Paused returns why a job, or All, is paused; empty if it is not.
func (tx *Tx) Paused(jobName string) (why string) {
	tx.get("SELECT paused FROM jobs WHERE name = ?", args{jobName}, &why)
	return why
}

// Pauses returns why each paused job, and All, is paused.
func (tx *Tx) Pauses() map[string]string {
	pauses := map[string]string{}
	var name, why string
	tx.each("SELECT name, paused FROM jobs WHERE paused <> ''", nil, func() { pauses[name] = why }, &name, &why)
	return pauses
}

// SetPaused pauses a job, or All, for a reason. An empty one lifts the pause.
func (tx *Tx) SetPaused(jobName, why string) {
	tx.exec("INSERT INTO jobs (name, paused) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET paused = excluded.paused", jobName, why)
}

// Standing is what a job's past runs add up to, so that no rule and no
// summary has to search the history.
type Standing struct {
	LastRun    string     `json:"run,omitempty"`
	LastStatus job.Status `json:"status,omitempty"`
	LastReason job.Reason `json:"reason,omitempty"`
	LastEnded  time.Time  `json:"ended,omitzero"`
	// LastSuccess is when the job last succeeded or found nothing to do.
	LastSuccess time.Time `json:"success,omitzero"`
	// Recent has a letter for each of the last verdicts, oldest first.
	Recent string `json:"recent,omitempty"`

	// Failure is the last failed run since the last success. Streak counts the
	// failures in a row that had its reason.
	Failure      string     `json:"failure,omitempty"`
	StreakReason job.Reason `json:"streak_reason,omitempty"`
	Streak       int        `json:"streak,omitempty"`
	AlertedAt    time.Time  `json:"alerted,omitzero"`

	// Billing is the choice that the first run pinned.
	Billing job.Billing `json:"billing,omitempty"`
	// Session is the kept conversation, and SessionMachine where it is.
	Session        string `json:"session,omitempty"`
	SessionMachine string `json:"session_machine,omitempty"`
}

// Standing returns a job's standing.
func (tx *Tx) Standing(jobName string) Standing {
	var standing string
	tx.get("SELECT standing FROM jobs WHERE name = ?", args{jobName}, &standing)
	return decode[Standing](tx, standing)
}

// Standings returns the standing of every job that has had a run.
func (tx *Tx) Standings() map[string]Standing {
	standings := map[string]Standing{}
	var name, standing string
	tx.each("SELECT name, standing FROM jobs WHERE standing <> '{}'", nil,
		func() { standings[name] = decode[Standing](tx, standing) }, &name, &standing)
	return standings
}

// SetStanding saves a job's standing.
func (tx *Tx) SetStanding(jobName string, s Standing) {
	tx.exec("INSERT INTO jobs (name, standing) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET standing = excluded.standing",
		jobName, encode(tx, &s))
}

// StepStates returns what a job's steps have stored, by step.
func (tx *Tx) StepStates(jobName string) map[string][]byte {
	states := map[string][]byte{}
	var step string
	var state []byte
	tx.each("SELECT step, state FROM step_states WHERE job = ?", args{jobName}, func() { states[step] = state }, &step, &state)
	return states
}

// SetStepState saves one step's state. An empty one is removed.
func (tx *Tx) SetStepState(jobName, step string, state []byte) {
	if len(state) == 0 {
		tx.exec("DELETE FROM step_states WHERE job = ? AND step = ?", jobName, step)
		return
	}
	tx.exec("INSERT INTO step_states (job, step, state) VALUES (?, ?, ?) ON CONFLICT (job, step) DO UPDATE SET state = excluded.state",
		jobName, step, state)
}

// Mark reports whether this is the first time that name is marked.
func (tx *Tx) Mark(name string) bool {
	return tx.exec("INSERT INTO marks (name, at) VALUES (?, ?) ON CONFLICT DO NOTHING", name, tx.Now.UnixMilli())
}
