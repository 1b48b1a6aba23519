// Package report answers questions about what has happened and what will. It
// only reads, so it works with the daemon down. Its JSON is a documented contract.
package report

import (
	"errors"
	"fmt"
	"time"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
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

// jobName spells a name as the file does. A job that has left the file keeps its history.
func (r *Reader) jobName(name string) (string, *job.Job) {
	if j := r.File.Lookup(name); j != nil {
		return j.Name, j
	}
	return name, nil
}

// when writes an instant for a message.
func (r *Reader) when(t time.Time) string { return text.Instant(t, r.File.Zone) }

// table is the header of a job's table in the file.
func table(name string) string { return "[jobs." + text.TOMLKey(name) + "]" }
