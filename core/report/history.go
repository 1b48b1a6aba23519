package report

import (
	"context"
	"strings"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/store"
)

// Run finds a run by a unique prefix of its id, or the latest run of a job.
func (r *Reader) Run(ctx context.Context, ref string) (run *job.Run, err error) {
	err = r.Store.Read(ctx, func(tx *store.Tx) error {
		record, err := r.find(tx, ref)
		if err == nil {
			run = r.current(tx, record)
		}
		return err
	})
	return run, err
}

// Started is Run, except that a job's name passes over the slots that were
// skipped, which have no log and no conversation.
func (r *Reader) Started(ctx context.Context, ref string) (*job.Run, error) {
	run, err := r.Run(ctx, ref)
	if err != nil || run.StartedAt != nil || !strings.EqualFold(ref, run.Job) {
		return run, err
	}
	err = r.Store.Read(ctx, func(tx *store.Tx) error {
		var latest *store.Record
		for _, status := range []job.Status{job.Running, job.Succeeded, job.Failed, job.Canceled, job.Skipped} {
			for _, record := range tx.History(store.Filter{Job: run.Job, Status: status, Limit: 1}) {
				if record.StartedAt != nil && (latest == nil || record.Seq > latest.Seq) {
					latest = record
				}
			}
		}
		if latest != nil {
			run = r.current(tx, latest)
		}
		return nil
	})
	return run, err
}

func (r *Reader) find(tx *store.Tx, ref string) (*store.Record, error) {
	if ref == "" {
		return nil, Refusal(ErrNotFound, "name a run or a job; see them with: orchestrator history")
	}
	name, j := r.jobName(ref)
	if latest := tx.History(store.Filter{Job: name, Limit: 1}); len(latest) > 0 {
		return latest[0], nil
	}
	if j != nil {
		return nil, Refusal(ErrNotFound, "%s has not run yet; start it with: orchestrator run %[1]s", j.Name)
	}
	switch found := tx.WithPrefix(strings.ToLower(ref), 2); len(found) {
	case 1:
		return found[0], nil
	case 2:
		return nil, Refusal(ErrNotFound, "%q begins more than one run's id, such as %s and %s; give more of it", ref, found[0].ID, found[1].ID)
	}
	_, err := r.File.Job(ref)
	return nil, Refusal(ErrNotFound, "no run's id begins with %q, and %v", ref, err)
}

// MaxPage is the most runs that one call of History returns.
const MaxPage = 1000

// Query selects runs. Zero fields select all.
type Query struct {
	Job    string
	Status job.Status
	// Task is an inbox file's name, and needs Job.
	Task string
	// Before is the id of the last run of the previous page.
	Before string
	Limit  int
}

// History returns the runs that match, newest first.
func (r *Reader) History(ctx context.Context, q Query) (runs job.List[*job.Run], err error) {
	name, j := r.jobName(q.Job)
	err = r.Store.Read(ctx, func(tx *store.Tx) error {
		filter := store.Filter{Job: name, Status: q.Status, Task: q.Task, Limit: min(q.Limit, MaxPage)}
		if q.Before != "" {
			last := tx.Run(q.Before)
			if last == nil {
				return Refusal(ErrNotFound, "there is no run %q", q.Before)
			}
			filter.Before = last.Seq
		}
		for _, record := range tx.History(filter) {
			if run := r.current(tx, record); q.Status == "" || run.Status == q.Status {
				runs = append(runs, run)
			}
		}
		if name != "" && j == nil && r.Broken == nil && len(tx.History(store.Filter{Job: name, Limit: 1, Brief: true})) == 0 {
			_, err := r.File.Job(name)
			return Refusal(ErrNotFound, "%v", err)
		}
		return nil
	})
	return runs, err
}

// MaxChunk is the most bytes that one call of Log returns.
const MaxChunk = 1 << 20

// Log returns a stretch of a run's log. A negative offset counts from its end.
func (r *Reader) Log(ctx context.Context, run *job.Run, offset int64, limit int) (chunk runlog.Chunk, err error) {
	if limit = min(limit, MaxChunk); !r.Place.Fleet {
		return r.Setup.Logs.Read(run.ID, offset, limit)
	}
	err = r.Store.Read(ctx, func(tx *store.Tx) error { chunk = tx.Log(run.ID, offset, limit); return nil })
	return chunk, err
}
