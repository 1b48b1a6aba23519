package store

import "example.com/orchestrator/core/job"

// Waiter is a queued run without its inputs, which may be large.
type Waiter struct {
	Seq     int64
	Job     string
	Owner   string
	Trigger job.Trigger
}

// Line returns up to limit queued runs of a kind, in order, after a Seq.
func (tx *Tx) Line(kind job.Kind, after int64, limit int) (line []Waiter) {
	var w Waiter
	tx.each("SELECT seq, job, owner, cause FROM runs WHERE ended_at IS NULL AND status = 'queued' AND kind = ? AND seq > ? ORDER BY seq LIMIT ?",
		args{string(kind), after, int64(limit)}, func() { line = append(line, w) }, &w.Seq, &w.Job, &w.Owner, (*string)(&w.Trigger))
	return line
}

// Waiting returns a waiter's record, or nil if the transaction has failed.
func (tx *Tx) Waiting(w Waiter) *Record { return first(tx.records("WHERE seq = ?", w.Seq)) }

// AnyQueued reports whether any run is waiting.
func (tx *Tx) AnyQueued() bool {
	return tx.get("SELECT 1 FROM runs WHERE ended_at IS NULL AND status = 'queued' LIMIT 1", nil, new(int))
}
