package core

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/queue"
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
				runIDs = append(runIDs, r.ID)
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
	_, err = e.apply(true, func(q *queue.Queue) error {
		for _, owner := range dead {
			q.Abandon(owner)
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
	lock := flock.New(filepath.Join(e.StateDir(), "cleanup.lock"))
	if _, err := lock.TryLockContext(ctx, pollEvery); err != nil {
		return err
	}
	defer lock.Close() //nolint:errcheck // Exiting releases it too.
	var r *store.Record
	if err := e.store.Read(ctx, func(tx *store.Tx) error { r = tx.Run(id); return nil }); err != nil {
		return err
	}
	if r == nil {
		r = &store.Record{Run: job.Run{ID: id, Verdict: job.Verdict{Status: job.Canceled}}}
	}
	if !r.Status.Ended() {
		return nil
	}
	failure := e.setup.Recover(ctx, r, e.file().Zone)
	if err := e.store.Write(func(tx *store.Tx) error { tx.Update(r, r.Status); return nil }); err != nil {
		return err
	}
	return failure
}
