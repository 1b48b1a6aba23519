package store

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"example.com/orchestrator/core/job"
)

// Record is a run with the book-keeping that users do not see.
type Record struct {
	job.Run
	// Seq orders runs by when they were recorded.
	Seq int64
	// Claim, if set, is unique within the job: a slot, a boot, an idempotency key.
	Claim string
	// Owner is the process that runs it. A queued run without one is any daemon's.
	Owner string
	// Definition is the digest of the job's settings when the run started.
	Definition string
	// Bytes is what the run keeps on disk.
	Bytes int64
	Ticket
}

// Ticket is what a run needs until it ends. It is then dropped.
type Ticket struct {
	NotBefore time.Time `json:"not_before,omitzero"`
	// Bound means that only the run's Machine may take it.
	Bound  bool        `json:"bound,omitempty"`
	Inputs []job.Input `json:"inputs,omitempty"`
	// Prompt is a task's text, or what a person said on resuming.
	Prompt string `json:"prompt,omitempty"`
	// Session is the conversation to go on from.
	Session string `json:"session,omitempty"`
	// Midway means that Session already has this run's task, and part of its work.
	Midway bool `json:"midway,omitempty"`
	// Spent is what the runs that this one continues have used of its budget.
	Spent job.Money `json:"spent,omitempty"`
	// Origin is the trigger of the first of those runs.
	Origin job.Trigger `json:"origin,omitempty"`

	// The rest is set on admission.
	Reserved    job.Money `json:"reserved,omitempty"`
	Credential  string    `json:"credential,omitempty"`
	Fingerprint string    `json:"fingerprint,omitempty"`
	Locks       []string  `json:"locks,omitempty"`
}

// detail is the part of a run that no query looks into.
type detail struct {
	Message       string          `json:"message,omitempty"`
	Remedy        string          `json:"remedy,omitempty"`
	ExitCode      *int            `json:"exit_code,omitempty"`
	Result        string          `json:"result,omitempty"`
	Output        json.RawMessage `json:"output,omitempty"`
	CostEstimated bool            `json:"cost_estimated,omitempty"`
	Billing       job.Billing     `json:"billing,omitempty"`
	Turns         int             `json:"turns,omitempty"`
	SessionID     string          `json:"session_id,omitempty"`
	Denials       []job.Denial    `json:"denials,omitempty"`
	Links         []job.Link      `json:"links,omitempty"`
	Files         []job.File      `json:"files,omitempty"`
	Missed        int             `json:"missed,omitempty"`
	Parent        string          `json:"parent,omitempty"`
	Continued     string          `json:"continued,omitempty"`
	Dir           string          `json:"dir,omitempty"`
}

func (tx *Tx) encodeRecord(r *Record) (ticket, details string) {
	if !r.Status.Ended() {
		ticket = encode(tx, &r.Ticket)
	}
	return ticket, encode(tx, &detail{
		r.Message, r.Remedy, r.ExitCode, r.Result, r.Output, r.CostEstimated, r.Billing,
		r.Turns, r.SessionID, r.Denials, r.Links, r.Files, r.Missed, r.Parent, r.Continued, r.Dir,
	})
}

// records reads the runs that the clause selects, without attempts and steps.
func (tx *Tx) records(clause string, parameters ...any) []*Record {
	var (
		found           []*Record
		row             Record
		slot            int64
		claim           sql.NullString
		started, ended  sql.NullInt64
		ticket, details string
	)
	tx.each(`SELECT seq, id, job, kind, cause, slot, claim, task, status, reason, started_at, ended_at,
		cost, machine, owner, definition, bytes, ticket, detail FROM runs `+clause, parameters, func() {
		r, d := row, decode[detail](tx, details)
		r.Slot, r.Claim, r.StartedAt, r.EndedAt = time.UnixMilli(slot), claim.String, instant(started), instant(ended)
		r.Ticket = decode[Ticket](tx, ticket)
		r.Message, r.Remedy, r.ExitCode, r.Result, r.Output = d.Message, d.Remedy, d.ExitCode, d.Result, d.Output
		r.CostEstimated, r.Billing, r.Turns, r.SessionID = d.CostEstimated, d.Billing, d.Turns, d.SessionID
		r.Denials, r.Links, r.Files, r.Missed = d.Denials, d.Links, d.Files, d.Missed
		r.Parent, r.Continued, r.Dir = d.Parent, d.Continued, d.Dir
		found = append(found, &r)
	}, &row.Seq, &row.ID, &row.Job, (*string)(&row.Kind), (*string)(&row.Trigger), &slot, &claim, &row.Task,
		(*string)(&row.Status), (*string)(&row.Reason), &started, &ended,
		(*int64)(&row.Cost), &row.Machine, &row.Owner, &row.Definition, &row.Bytes, &ticket, &details)
	return found
}

// whole adds each run's attempts and steps.
func (tx *Tx) whole(records []*Record) []*Record {
	for _, r := range records {
		if r.StartedAt != nil {
			r.Attempts = readParts[job.Attempt](tx, "attempts", r.Seq)
			r.Steps = readParts[job.StepRecord](tx, "steps", r.Seq)
		}
	}
	return records
}

func readParts[T any](tx *Tx, table string, run int64) (parts []T) {
	var data string
	tx.each("SELECT detail FROM "+table+" WHERE run = ? ORDER BY number", args{run},
		func() { parts = append(parts, decode[T](tx, data)) }, &data)
	return parts
}

func writeParts[T any](tx *Tx, table string, run int64, parts []T) {
	for i := range parts {
		tx.exec("INSERT INTO "+table+" (run, number, detail) VALUES (?, ?, ?) ON CONFLICT (run, number) DO UPDATE SET detail = excluded.detail",
			run, int64(i), encode(tx, &parts[i]))
	}
}

func first(records []*Record) *Record {
	if len(records) == 0 {
		return nil
	}
	return records[0]
}

func bySeq(records []*Record) []*Record {
	slices.SortFunc(records, func(a, b *Record) int { return cmp.Compare(a.Seq, b.Seq) })
	return records
}
