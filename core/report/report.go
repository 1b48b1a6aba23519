// Package report answers questions about what has happened and what will. It
// only reads, so it works with the daemon down. Its JSON is a documented contract.
package report

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/store"
)

// Reader answers for one moment's file. Get a new one for each question.
type Reader struct {
	Store *store.Store
	Setup *setup.Setup
	File  *config.File
	// Broken is what is wrong with the file on disk, if anything is.
	Broken error
	// Daemon is nil unless this process is the daemon.
	Daemon *Daemon
	Place  *queue.Place
	Alive  func(tx *store.Tx, owner string) bool

	// copies has the jobs of the other copies of a fleet's file, by digest.
	copies map[string]map[string]string
}

// ErrNotFound is a job or a run that does not exist.
var ErrNotFound = errors.New("not found")

type refusal struct {
	kind    error
	message string
}

func (r *refusal) Error() string { return r.message }
func (r *refusal) Unwrap() error { return r.kind }

// Refusal is an error of a kind whose text is only the message.
func Refusal(kind error, format string, args ...any) error {
	return &refusal{kind, fmt.Sprintf(format, args...)}
}

// current shows a run whose owner has died as it will be recorded, so that
// nothing reads as running when it is not.
func (r *Reader) current(tx *store.Tx, record *store.Record) *job.Run {
	if record.Status == job.Running && !r.Alive(tx, record.Owner) {
		queue.MarkAbandoned(record, tx.Now)
	}
	if record.Status == job.Queued && record.Owner != "" && queue.Attended(record.Trigger) && !r.Alive(tx, record.Owner) {
		record.Verdict = job.Verdict{Status: job.Canceled, Message: queue.Forsaken}
		record.EndedAt = new(tx.Now)
	}
	if j := r.File.Lookup(record.Job); j != nil && record.Status == job.Queued && record.Owner == "" {
		if why, remedy := r.Stranded(tx, j, record); why != "" {
			record.Message, record.Remedy = why, remedy
		}
	}
	return &record.Run
}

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

// jobName spells a name as the file does. A job that has left the file keeps its history.
func (r *Reader) jobName(name string) (string, *job.Job) {
	if j := r.File.Lookup(name); j != nil {
		return j.Name, j
	}
	return name, nil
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
