package core

import (
	"context"
	"slices"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/redact"
	"example.com/orchestrator/core/store"
)

// abandonDead settles the runs whose owner has died, and reports whether there
// were any. Their processes are killed first, in case their keepers died too:
// once a run has its verdict, the next may start.
func (e *Engine) abandonDead() (found bool, err error) {
	var dead, runIDs []string
	err = e.store.Read(e.life, func(tx *store.Tx) error {
		dead = slices.DeleteFunc(tx.Owners(), func(owner string) bool { return e.alive(tx, owner) })
		for _, owner := range dead {
			for _, r := range tx.Owned(owner) {
				if e.fleet == nil || r.Machine == e.place.Machine {
					runIDs = append(runIDs, r.ID)
				}
			}
		}
		return nil
	})
	if err != nil || len(dead) == 0 {
		return false, err
	}
	if killed := process.Sweep(runIDs); killed > 0 {
		e.log.WithField("processes", killed).Warn("Killed what interrupted runs had left running")
	}
	if err := e.recordKept(); err != nil {
		return true, err
	}
	_, err = e.apply(true, func(q *queue.Queue) error {
		for _, owner := range dead {
			// In a fleet it may have renewed its lease since.
			if !e.alive(q.Tx(), owner) {
				q.Abandon(owner)
				dismiss(q.Tx(), owner)
			}
		}
		return nil
	})
	return true, err
}

// cleanUpLeftovers does the clean-up that ended runs are still owed.
func (e *Engine) cleanUpLeftovers(ctx context.Context) {
	for _, id := range e.setup.Leftovers() {
		if err := e.cleanUp(ctx, id); err != nil && ctx.Err() == nil {
			e.log.WithError(err).WithField("run", id).Error("Cannot clean up after a run")
		}
	}
}

func (e *Engine) cleanUp(ctx context.Context, id string) error {
	// A resume, the chores and other processes must not clean up the same run at once.
	unlock, err := e.lock(ctx, "cleanup.lock")
	if err != nil {
		return err
	}
	defer unlock()
	r, err := e.lookUp(ctx, id)
	if err != nil {
		return err
	}
	if r == nil {
		r = &store.Record{Run: job.Run{ID: id, Verdict: job.Verdict{Status: job.Canceled}}}
	}
	if !r.Status.Ended() || e.fleet != nil && (e.carries(id) || !e.leased()) {
		return nil
	}
	failure := e.setup.Recover(ctx, r, e.file().Zone)
	if e.fleet != nil {
		redact.Steps(e.file().Lookup(r.Job), &r.Run).Run(&r.Run)
	}
	if err := e.store.Write(func(tx *store.Tx) error { tx.Update(r, r.Status); return nil }); err != nil {
		return err
	}
	return failure
}
