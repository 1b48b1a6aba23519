package core

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/retain"
	"example.com/orchestrator/core/service"
	"example.com/orchestrator/core/store"
)

// chores is the work that no slot should wait for. The loop starts it after a
// pass, so an idle daemon wakes only on the timer's heartbeat.
type chores struct {
	mu sync.Mutex
	// quick runs about every second while there are passes, slow every hour.
	quick, slow chore
	closed      bool
	group       sync.WaitGroup
	// written is what runs have put on disk since the history was last pruned.
	written atomic.Int64
}

type chore struct {
	busy bool
	// hurry asks for another round at once.
	hurry bool
	last  time.Time
}

func (c *chores) start(ch *chore, every time.Duration, do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ch.busy || c.closed || !ch.hurry && time.Since(ch.last) < every {
		return
	}
	ch.busy = true
	c.group.Go(func() {
		for again := true; again; {
			c.mu.Lock()
			ch.hurry, ch.last = false, time.Now()
			c.mu.Unlock()
			do()
			c.mu.Lock()
			again = ch.hurry && !c.closed
			ch.busy = again
			c.mu.Unlock()
		}
	})
}

func (c *chores) hasten(ch *chore) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ch.hurry = true
}

func (e *Engine) startChores() {
	if !e.serving() {
		e.chores.start(&e.chores.quick, pollEvery/2, e.quickChores)
		return
	}
	e.chores.start(&e.chores.quick, time.Second, e.quickChores)
	if limit := e.file().RetainSize; limit > 0 && e.chores.written.Load() > limit/20 {
		e.chores.written.Store(0)
		e.chores.hasten(&e.chores.slow)
	}
	e.chores.start(&e.chores.slow, time.Hour, e.slowChores)
}

func (e *Engine) hurryChores() {
	e.chores.hasten(&e.chores.quick)
	e.kick()
}

func (e *Engine) stopChores() {
	e.chores.mu.Lock()
	e.chores.closed = true
	e.chores.mu.Unlock()
	e.chores.group.Wait()
}

func (e *Engine) quickChores() {
	if e.serving() && service.TakeStopFile(e.StateDir()) {
		e.log.Info("Found the stop file")
		e.Stop(false)
	}
	if !e.leased() || e.lease.failing.Load() {
		return
	}
	if e.unplanned.Swap(false) {
		e.replan()
	}
	e.obeyStops()
	abandoned, err := e.abandonDead()
	if err != nil && e.life.Err() == nil {
		e.log.WithError(err).Error("Cannot look for interrupted runs")
	}
	if abandoned {
		e.chores.hasten(&e.chores.slow)
		e.kick()
	}
	e.deliver()
}

// deliver waits for a lease, without which no plugin starts.
func (e *Engine) deliver() {
	if e.leased() {
		e.outbox.Deliver(e.life, e.file())
	}
}

func (e *Engine) slowChores() {
	err := errors.Join(e.recordKept(), e.reserve().Fill())
	e.cleanUpLeftovers(e.life)
	if e.fleet != nil {
		err = errors.Join(err, e.shipLeftovers(e.life))
	}
	// A run's files and transcripts are on its machine, so that is the one to prune it.
	err = errors.Join(err, e.prune(e.life, func(r *store.Record) bool { return e.fleet == nil || r.Machine == e.place.Machine }))
	if err != nil && e.life.Err() == nil {
		e.log.WithError(err).Error("Cannot tidy the history")
	}
	e.alertOfToken()
	e.alertOfBrokenFile()
}

func (e *Engine) prune(ctx context.Context, ours func(*store.Record) bool) error {
	removed, err := retain.Prune(ctx, e.store, e.setup.Runner, e.file(), ours)
	if removed > 0 {
		e.log.WithField("runs", removed).Debug("Pruned the history")
	}
	return err
}

// tidyFleet does the chores that are no one machine's.
func (e *Engine) tidyFleet(ctx context.Context) error {
	present := map[string]bool{}
	_, err := e.apply(false, func(q *queue.Queue) error {
		for _, n := range q.Tx().Nodes() {
			if q.Tx().Now.Sub(n.Expires) > forgetAfter {
				q.Tx().DeleteNode(n.ID)
			} else if n.Role != store.Guest {
				present[n.Machine] = true
			}
		}
		cancelUnknown(q)
		return nil
	})
	if err != nil {
		return err
	}
	return e.prune(ctx, func(r *store.Record) bool { return !present[r.Machine] })
}
