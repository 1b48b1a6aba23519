package store

import (
	"database/sql"

	"example.com/orchestrator/core/job"
)

// rowBytes is about what a run's rows and index entries take, for retain_size.
const rowBytes = 600

// Insert records a new run and sets its Seq. It reports false, and records
// nothing, if the run's claim is taken.
func (tx *Tx) Insert(r *Record) bool {
	ticket, details := tx.encodeRecord(r)
	return tx.get(`INSERT INTO runs (id, job, kind, cause, slot, claim, task, status, reason, started_at, ended_at,
		cost, machine, owner, definition, bytes, ticket, detail) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (job, claim) WHERE claim IS NOT NULL DO NOTHING RETURNING seq`,
		args{
			r.ID, r.Job, string(r.Kind), string(r.Trigger), r.Slot.UnixMilli(), sql.NullString{String: r.Claim, Valid: r.Claim != ""},
			r.Task, string(r.Status), string(r.Reason), millis(r.StartedAt), millis(r.EndedAt),
			int64(r.Cost), r.Machine, r.Owner, r.Definition, r.Bytes, ticket, details,
		}, &r.Seq)
}

// Update saves a run if it is still in status from, and reports whether it
// was. A run never returns to a status, so an owner that was given up for dead
// cannot overwrite the verdict.
func (tx *Tx) Update(r *Record, from job.Status) bool {
	ticket, details := tx.encodeRecord(r)
	if !tx.exec(`UPDATE runs SET status = ?, reason = ?, started_at = ?, ended_at = ?, cost = ?, machine = ?, owner = ?,
		definition = ?, bytes = ?, ticket = ?, detail = ? WHERE seq = ? AND status = ?`,
		string(r.Status), string(r.Reason), millis(r.StartedAt), millis(r.EndedAt), int64(r.Cost), r.Machine, r.Owner,
		r.Definition, r.Bytes, ticket, details, r.Seq, string(from)) {
		return false
	}
	writeParts(tx, "attempts", r.Seq, r.Attempts)
	writeParts(tx, "steps", r.Seq, r.Steps)
	return true
}

// Run returns the run with this id, or nil.
func (tx *Tx) Run(id string) *Record { return first(tx.whole(tx.records("WHERE id = ?", id))) }

// LastOfChain follows Continued from r to the run that has its work now. It is nil if one of them is gone.
func (tx *Tx) LastOfChain(r *Record) *Record {
	for r != nil && r.Continued != "" {
		r = tx.Run(r.Continued)
	}
	return r
}

// Claimed returns the run that holds a claim, or nil.
func (tx *Tx) Claimed(jobName, claim string) *Record {
	return first(tx.whole(tx.records("WHERE job = ? AND claim = ? AND claim IS NOT NULL", jobName, claim)))
}

// Running returns the runs of a kind that are under way, without attempts and steps.
func (tx *Tx) Running(kind job.Kind) []*Record {
	return tx.records("WHERE ended_at IS NULL AND status = 'running' AND kind = ?", string(kind))
}

// CountRunning counts the runs of a kind that are under way on a machine.
func (tx *Tx) CountRunning(kind job.Kind, machine string) (n int) {
	tx.get("SELECT count(*) FROM runs WHERE ended_at IS NULL AND status = 'running' AND kind = ? AND machine = ?",
		args{string(kind), machine}, &n)
	return n
}

// live matches the runs that have not ended, in the terms of their index.
const live = "ended_at IS NULL AND status IN ('queued', 'running')"

// Live returns every run that has not ended, without attempts and steps.
func (tx *Tx) Live() []*Record { return bySeq(tx.records("WHERE " + live)) }

// LiveOf is Live for one job.
func (tx *Tx) LiveOf(jobName string) []*Record {
	return bySeq(tx.records("WHERE job = ? AND "+live, jobName))
}

// CountLive counts a job's runs that have not ended.
func (tx *Tx) CountLive(jobName string) (queued, running int) {
	var status string
	tx.each("SELECT status FROM runs WHERE job = ? AND "+live, args{jobName}, func() {
		if job.Status(status) == job.Queued {
			queued++
		} else {
			running++
		}
	}, &status)
	return queued, running
}

// Owners returns the processes that own a run that has not ended.
func (tx *Tx) Owners() (owners []string) {
	var owner string
	tx.each("SELECT DISTINCT owner FROM runs WHERE "+live+" AND owner <> ''", nil, func() { owners = append(owners, owner) }, &owner)
	return owners
}

// Owned returns an owner's runs that have not ended.
func (tx *Tx) Owned(owner string) []*Record {
	return tx.whole(bySeq(tx.records("WHERE "+live+" AND owner = ?", owner)))
}

// AskToStop leaves a verdict for the owner of a running run to stop it with.
func (tx *Tx) AskToStop(id string, v job.Verdict) {
	tx.exec("UPDATE runs SET stop = ? WHERE id = ? AND stop = ''", encode(tx, &v), id)
}

// Stops returns what AskToStop has left for an owner, by run id.
func (tx *Tx) Stops(owner string) map[string]job.Verdict {
	stops := map[string]job.Verdict{}
	var id, verdict string
	tx.each("SELECT id, stop FROM runs WHERE ended_at IS NULL AND status = 'running' AND owner = ? AND stop <> ''", args{owner},
		func() { stops[id] = decode[job.Verdict](tx, verdict) }, &id, &verdict)
	return stops
}
