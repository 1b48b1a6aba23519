package core

import (
	"errors"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
)

// Note saves the record in the background. Only the newest is written.
func (a *active) Note(r store.Record, allowance *job.Allowance) {
	r = a.engine.share(a.job, r)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.latest, a.allowance = r, allowance; !a.noting {
		a.noting = true
		// What this loses, the next note or the verdict records.
		a.engine.background.Go(func() { _ = a.write(false) })
	}
}

// Save returns once the record is on disk. In a fleet it waits out an outage
// for as long as the lease lasts, so that a restart of the database fails no run.
func (a *active) Save(r store.Record) error {
	r = a.engine.share(a.job, r)
	a.mu.Lock()
	a.latest = r
	a.mu.Unlock()
	for e := a.engine; ; time.Sleep(afterError) {
		if err := a.write(true); err == nil || errors.Is(err, errDisowned) || e.fleet == nil || a.ctx.Err() != nil {
			return err
		}
	}
}

var errDisowned = errors.New("the run has been given up for dead")

func (a *active) write(urgent bool) error {
	saved := false
	_, err := a.engine.apply(urgent, func(q *queue.Queue) error {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.noting, saved = false, q.Progress(&a.latest, a.allowance)
		return nil
	})
	if err != nil {
		a.mu.Lock()
		a.noting = false
		a.mu.Unlock()
		return err
	}
	if !saved {
		return errDisowned
	}
	return nil
}
