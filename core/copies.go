package core

import (
	"fmt"
	"slices"
	"strings"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
)

// A fleet's copies of the file differ at least while an edit is being spread.
// A job's schedule then stays in force for as long as any scheduler has it, so
// no two copies take turns at a cursor.

// rhythms is what the fleet is told of a copy: its jobs' names and schedules.
func rhythms(file *config.File) map[string]string {
	all := make(map[string]string, len(file.Jobs))
	for _, j := range file.Jobs {
		all[j.Name] = queue.Rhythm(j)
	}
	return all
}

// rivals returns the other schedulers whose copy is not this one.
func (e *Engine) rivals(tx *store.Tx, file *config.File) []*store.Node {
	if e.fleet == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(tx.Nodes()), func(n *store.Node) bool {
		return n.Role != store.Scheduler || n.Machine == e.place.Machine || n.File == file.Digest
	})
}

// otherCopies changes whenever a schedule may have lost its last scheduler.
func (e *Engine) otherCopies(tx *store.Tx) string {
	var copies []string
	for _, n := range e.rivals(tx, e.file()) {
		copies = append(copies, fmt.Sprint(n.File, n.Live(tx.Now)))
	}
	slices.Sort(copies)
	return strings.Join(slices.Compact(copies), " ")
}

// followCopies has the next chores plan anew if the other copies have changed.
func (e *Engine) followCopies(copies string) {
	if was := e.copies.Swap(&copies); was != nil && *was != copies {
		e.unplanned.Store(true)
		e.hurryChores()
	}
}

// upheld returns a test of whether another copy keeps a job's cursor as it is.
// A scheduler that is away keeps its jobs from being dropped, so that their
// slots are accounted for when it returns, but not from being changed.
func (e *Engine) upheld(tx *store.Tx, file *config.File) func(j *job.Job, cursor store.Cursor) bool {
	rivals, now, copies := e.rivals(tx, file), tx.Now, map[string]map[string]string{}
	for _, n := range rivals {
		if copies[n.File] == nil {
			copies[n.File] = tx.Definition(n.File)
		}
	}
	return func(j *job.Job, cursor store.Cursor) bool {
		return cursor.Schedule != "" && slices.ContainsFunc(rivals, func(n *store.Node) bool {
			return copies[n.File][j.Name] == cursor.Schedule && (n.Live(now) || file.Lookup(j.Name) == nil)
		})
	}
}

// cancelUnknown cancels the waiting runs of jobs that no copy has any more. It
// gives them a day, in which the copy that queued them may yet be spread.
func cancelUnknown(q *queue.Queue) {
	known := map[string]map[string]string{}
	for _, n := range q.Tx().Nodes() {
		if known[n.File] == nil {
			known[n.File] = q.Tx().Definition(n.File)
		}
	}
	for _, r := range q.Tx().Live() {
		exists := r.Status != job.Queued || q.Tx().Now.Sub(r.Slot) < forgetAfter
		for _, jobs := range known {
			_, has := jobs[r.Job]
			exists = exists || has
		}
		if !exists {
			q.Cancel(r, "Its job was removed from every copy of the file before it started.")
		}
	}
}
