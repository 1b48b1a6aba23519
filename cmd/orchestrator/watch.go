package main

import (
	"context"
	"errors"
	"time"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core"
	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/control"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/runlog"
)

// refresh is how often a running run's log is looked at. Its verdict comes at once.
const refresh = 150 * time.Millisecond

// watcher reads a run's log in order.
type watcher struct {
	app    *app
	client *api.Client
	run    *job.Run
	log    *screen.Log
	// take is given each stretch of the log.
	take    func(runlog.Chunk) error
	decoder runlog.Decoder
	offset  int64
	waiting string
}

func (a *app) watch(client *api.Client, run *job.Run, on *screen.Screen) *watcher {
	w := &watcher{app: a, client: client, run: run, log: &screen.Log{Screen: on}, decoder: runlog.Decoder{Kind: run.Kind}}
	w.take = func(chunk runlog.Chunk) error {
		for _, entry := range w.decoder.Decode(chunk) {
			w.log.Entry(entry)
		}
		return nil
	}
	return w
}

// catchUp reads the log to where it ends now.
func (w *watcher) catchUp(ctx context.Context) error {
	if w.run.StartedAt == nil {
		return nil
	}
	w.log.Start = *w.run.StartedAt
	for end := int64(-1); w.offset < end || end < 0; {
		chunk, err := patiently(ctx, func() (runlog.Chunk, error) { return w.client.Log(ctx, w.run.ID, w.offset) })
		if err != nil || len(chunk.Data) == 0 {
			return err
		}
		if w.offset = chunk.Next(); end < 0 {
			end = chunk.Size
		}
		if err := w.take(chunk); err != nil {
			return err
		}
	}
	return nil
}

// follow reads the log until the run has its verdict.
func (w *watcher) follow(ctx context.Context) error {
	defer w.log.End()
	for {
		err := w.catchUp(ctx)
		if err == nil && w.run.Status.Ended() {
			return nil
		}
		if w.run.Status == job.Queued && w.run.Message != w.waiting {
			w.log.End()
			w.waiting = w.run.Message
			w.app.err.Indent(screen.Dim, "", w.waiting)
		}
		if err == nil {
			w.log.Progress(w.run)
			var run *job.Run
			if run, err = patiently(ctx, func() (*job.Run, error) { return w.client.Run(ctx, w.run.ID, refresh) }); err == nil {
				w.run = run
			}
		}
		if errors.Is(err, control.ErrDown) && w.app.engine == nil {
			// The daemon has gone, but the history says how the run ended.
			w.client, err = w.app.connect(ctx, reading)
		}
		if err != nil {
			return err
		}
	}
}

// patiently repeats a read for as long as a run can outlast its fleet's database.
func patiently[T any](ctx context.Context, read func() (T, error)) (T, error) {
	for start := time.Now(); ; time.Sleep(refresh) {
		value, err := read()
		if err == nil || ctx.Err() != nil || errors.Is(err, control.ErrDown) || errors.Is(err, core.ErrNotFound) || time.Since(start) > 25*time.Second {
			return value, err
		}
	}
}
