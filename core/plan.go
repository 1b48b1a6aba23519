package core

import (
	"container/heap"
	"context"
	"slices"
	"time"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
)

// plan is a heap of each scheduled job's next slot. It only says when to look:
// what is due is decided from the stored cursor, so it may be early or stale.
type plan []planned

type planned struct {
	// at is in Unix milliseconds.
	at  int64
	job *job.Job
}

func (p plan) Len() int           { return len(p) }
func (p plan) Less(i, j int) bool { return p[i].at < p[j].at }
func (p plan) Swap(i, j int)      { p[i], p[j] = p[j], p[i] }
func (p *plan) Push(x any)        { *p = append(*p, x.(planned)) }

func (p *plan) Pop() any {
	last := (*p)[len(*p)-1]
	*p = (*p)[:len(*p)-1]
	return last
}

func (p *plan) add(j *job.Job, next time.Time) {
	if !next.IsZero() {
		heap.Push(p, planned{next.UnixMilli(), j})
	}
}

// due removes and returns up to limit jobs whose time has come.
func (p *plan) due(now time.Time, limit int) (jobs []*job.Job) {
	for len(*p) > 0 && len(jobs) < limit && (*p)[0].at <= now.UnixMilli() {
		jobs = append(jobs, heap.Pop(p).(planned).job)
	}
	return jobs
}

// next returns the earliest slot and how many jobs share it.
func (p plan) next() (at time.Time, jobs int) {
	if len(p) == 0 {
		return at, 0
	}
	return time.UnixMilli(p[0].at), p.sharing(0)
}

func (p plan) sharing(i int) int {
	if i >= len(p) || p[i].at != p[0].at {
		return 0
	}
	return 1 + p.sharing(2*i+1) + p.sharing(2*i+2)
}

// reset makes every job due for a look.
func (p plan) reset() {
	for i := range p {
		p[i].at = 0
	}
}

// adoptAtOnce keeps each transaction of a large reload too short to delay a slot.
const adoptAtOnce = 100

// newPlan makes the cursors follow the file and finds each job's next slot.
func (e *Engine) newPlan(file *config.File) (*plan, error) {
	var cursors map[string]store.Cursor
	var upheld func(*job.Job, store.Cursor) bool
	if err := e.store.Read(context.Background(), func(tx *store.Tx) error {
		cursors, upheld = tx.Cursors(), e.upheld(tx, file)
		return nil
	}); err != nil {
		return nil, err
	}
	var changed []*job.Job
	for name := range cursors {
		if j := file.Lookup(name); j == nil || j.Name != name {
			changed = append(changed, &job.Job{Name: name})
		}
	}
	for _, j := range file.Jobs {
		if cursors[j.Name].Schedule != queue.Rhythm(j) {
			changed = append(changed, j)
		}
	}
	changed = slices.DeleteFunc(changed, func(j *job.Job) bool { return upheld(j, cursors[j.Name]) })
	for jobs := range slices.Chunk(changed, adoptAtOnce) {
		_, err := e.applyTo(file, true, func(q *queue.Queue) error {
			for _, j := range jobs {
				cursors[j.Name] = q.Adopt(j)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}

	p, now := &plan{}, e.clock.now()
	for _, j := range file.Jobs {
		switch cursor := cursors[j.Name]; {
		case cursor.Schedule == "" || cursor.Schedule != queue.Rhythm(j):
		case cursor.Handled.After(now):
			p.add(j, now) // The clock was set back, which Claim deals with.
		default:
			p.add(j, file.Schedule(j).Next(cursor.Handled, cursor.Anchor))
		}
	}
	return p, nil
}
