package store

import (
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/job"
)

// Filter selects runs. Zero fields select all.
type Filter struct {
	Job    string
	Status job.Status
	// Task needs Job.
	Task string
	// Before is the Seq that the previous page ended on.
	Before int64
	Limit  int
	// Brief leaves out attempts and steps.
	Brief bool
}

// History returns the runs that match, newest first.
func (tx *Tx) History(f Filter) []*Record {
	terms, parameters := []string{"TRUE"}, args{}
	where := func(term string, values ...any) {
		terms, parameters = append(terms, term), append(parameters, values...)
	}
	if f.Job != "" {
		where("job = ?", f.Job)
	}
	if f.Task != "" {
		where("task = ? AND task <> ''", f.Task)
	}
	if f.Before > 0 {
		where("seq < ?", f.Before)
	}
	// The terms that look redundant are what lets a partial index be used.
	switch {
	case f.Status == "":
	case !f.Status.Ended():
		where("status = ? AND ended_at IS NULL", string(f.Status))
	default:
		where("status = ? AND ended_at IS NOT NULL", string(f.Status))
	}
	found := tx.records("WHERE "+strings.Join(terms, " AND ")+" ORDER BY seq DESC LIMIT ?", append(parameters, int64(f.Limit))...)
	if f.Brief {
		return found
	}
	return tx.whole(found)
}

// WithPrefix returns up to limit runs whose id begins with prefix.
func (tx *Tx) WithPrefix(prefix string, limit int) []*Record {
	// Ids are 12 characters from 2-7 and a-z, so this bounds them in any collation.
	found := tx.records("WHERE id >= ? AND id <= ? ORDER BY id LIMIT ?", prefix, prefix+"zzzzzzzzzzzz", int64(limit))
	return tx.whole(slices.DeleteFunc(found, func(r *Record) bool { return !strings.HasPrefix(r.ID, prefix) }))
}

// Oldest returns up to limit ended runs, oldest first, after a Seq.
func (tx *Tx) Oldest(after int64, limit int) []*Record {
	return tx.whole(tx.records("WHERE seq > ? AND status NOT IN ('queued', 'running') ORDER BY seq LIMIT ?", after, int64(limit)))
}

// Size is about how many bytes the history takes, with its logs and files.
func (tx *Tx) Size() (bytes int64) {
	tx.get("SELECT CAST(coalesce(sum(bytes + length(detail) + ?), 0) AS BIGINT) FROM runs", args{int64(rowBytes)}, &bytes)
	return bytes
}

// Size is about the run's share of Tx.Size.
func (r *Record) Size() int64 { return r.Bytes + int64(len(r.Result)+len(r.Output)) + rowBytes }

// Delete removes a run from the history. Its spend stays in the ledger.
func (tx *Tx) Delete(r *Record) {
	tx.exec("DELETE FROM attempts WHERE run = ?", r.Seq)
	tx.exec("DELETE FROM steps WHERE run = ?", r.Seq)
	tx.exec("DELETE FROM log_chunks WHERE run = ?", r.ID)
	tx.exec("DELETE FROM runs WHERE seq = ?", r.Seq)
}

// Forget drops the book-keeping that no budget or alert can still need.
func (tx *Tx) Forget() {
	const twoMonths = 62 * 24 * time.Hour
	before := tx.Now.Add(-twoMonths).UnixMilli()
	tx.exec("DELETE FROM ledger WHERE at < ?", before)
	tx.exec("DELETE FROM marks WHERE at < ?", before)
	tx.exec("DELETE FROM definitions WHERE digest IN (SELECT digest FROM definitions EXCEPT SELECT definition FROM runs EXCEPT SELECT file FROM nodes)")
}
