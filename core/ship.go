package core

import (
	"bytes"
	"context"
	"os"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/redact"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/store"
)

const (
	shipEvery = 200 * time.Millisecond
	// withVerdict is the most of a log that shares its verdict's transaction.
	withVerdict = 16 << 10
)

// shipment carries a run's log from its machine into the fleet's database. The
// run itself writes only to disk, so a slow or absent database never holds it up.
type shipment struct {
	store  *store.Store
	logs   runlog.Dir
	runID  string
	kind   job.Kind
	names  redact.Names
	offset int64
}

// resumeShipment goes on from where the database's copy of a log ends.
func (e *Engine) resumeShipment(ctx context.Context, logs runlog.Dir, r *job.Run, names redact.Names) (*shipment, error) {
	s := &shipment{store: e.store, logs: logs, runID: r.ID, kind: r.Kind, names: names}
	return s, e.store.Read(ctx, func(tx *store.Tx) error { s.offset = tx.LogSize(r.ID); return nil })
}

// follow ships the log as it grows, until stop is called.
func (s *shipment) follow() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(shipEvery):
				_, _ = s.ship(context.WithoutCancel(ctx), 0) // What fails is still on disk for the next try.
			}
		}
	}()
	return func() { cancel(); <-done }
}

// ship sends the log as far as it goes now. It returns a last chunk of up to
// spare bytes instead of sending it.
func (s *shipment) ship(ctx context.Context, spare int) (rest runlog.Chunk, err error) {
	for end := int64(-1); end < 0 || s.offset < end; {
		chunk, err := s.logs.Read(s.runID, s.offset, store.MaxLogChunk)
		if err != nil || len(chunk.Data) == 0 {
			return rest, nil // A log that cannot be read must not keep its run from a verdict.
		}
		if end < 0 {
			end = chunk.Size
		}
		if s.kind == job.KindAgent {
			if whole := bytes.LastIndexByte(chunk.Data, '\n') + 1; whole > 0 {
				chunk.Data = chunk.Data[:whole]
			}
			chunk.Data = s.names.Log(chunk.Data)
		}
		if chunk.Next() == chunk.Size && len(chunk.Data) <= spare {
			return chunk, nil
		}
		if err := s.store.WriteApart(ctx, func(tx *store.Tx) error { tx.AppendLog(s.runID, chunk.Offset, chunk.Data); return nil }); err != nil {
			return rest, err
		}
		s.offset = chunk.Next()
	}
	return rest, nil
}

// shipped removes the log of an ended run from this machine, unless its folder is still needed.
func (e *Engine) shipped(r *job.Run) {
	if len(r.Files) == 0 && !e.setup.Owes(r.ID) {
		_ = e.setup.Logs.Remove(r.ID) // shipLeftovers tries again.
	}
}

// shipLeftovers ships the logs that a crash or a late clean-up left on this
// machine, and removes those of runs that the fleet has pruned.
func (e *Engine) shipLeftovers(ctx context.Context) error {
	entries, _ := os.ReadDir(string(e.setup.Logs)) // A missing folder has none.
	for _, entry := range entries {
		r, err := e.lookUp(ctx, entry.Name())
		if err != nil {
			return err
		}
		if r == nil {
			_ = e.setup.Logs.Remove(entry.Name()) // The next round tries again.
		}
		if r == nil || !r.Status.Ended() || e.carries(r.ID) {
			continue
		}
		s, err := e.resumeShipment(ctx, e.setup.Logs, &r.Run, redact.Steps(e.file().Lookup(r.Job), nil))
		if err == nil {
			_, err = s.ship(ctx, 0)
		}
		if err != nil {
			return err
		}
		e.shipped(&r.Run)
	}
	return nil
}

func (e *Engine) sharedLog(runID string, offset int64, limit int) (runlog.Chunk, error) {
	return e.Report().Log(e.life, &job.Run{ID: runID}, offset, limit)
}
