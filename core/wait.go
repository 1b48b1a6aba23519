package core

import (
	"context"
	"slices"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// Wait returns a run once it has its verdict, whichever process runs it.
func (e *Engine) Wait(ctx context.Context, runID string) (*job.Run, error) {
	ended := make(chan struct{}, 1)
	e.mu.Lock()
	e.waiters[runID] = append(e.waiters[runID], ended)
	e.mu.Unlock()
	defer func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.waiters[runID] = slices.DeleteFunc(e.waiters[runID], func(c chan struct{}) bool { return c == ended }); len(e.waiters[runID]) == 0 {
			delete(e.waiters, runID)
		}
	}()
	for {
		if run, err := e.Report().Run(ctx, runID); err != nil || run.Status.Ended() {
			return run, err
		}
		select {
		case <-ended:
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// WaitForFollowers returns when the runs that this engine has taken on have all
// ended. Without a daemon, it is this engine that runs the jobs which follow its runs.
func (e *Engine) WaitForFollowers(ctx context.Context) error {
	for {
		var owned []*store.Record
		if err := e.store.Read(ctx, func(tx *store.Tx) error { owned = tx.Owned(e.here().Owner); return nil }); err != nil || len(owned) == 0 {
			return err
		}
		select {
		case <-time.After(pollEvery / 4):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
