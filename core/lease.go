package core

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/store"
)

const (
	renewEvery = 2 * time.Second
	// leaseTime is how long after its last renewal the fleet takes a node for
	// dead. The node's keepers kill its runs a margin earlier, counting from
	// before it asked, so no run is alive by then.
	leaseTime, leaseMargin = 22 * time.Second, 2 * time.Second
	// leaseGrace is how long after an outage nobody is taken for dead, so that
	// every node can first record the verdicts that it has reached.
	leaseGrace = 12 * time.Second
	// forgetAfter is how long the fleet remembers a daemon that has gone.
	forgetAfter = 24 * time.Hour
)

// lease is this process's right to run a fleet's jobs.
type lease struct {
	// id is the node's. Each lease that it takes has an owner of its own, id#term.
	id string
	// failing means that the last renewal did not reach the database.
	failing atomic.Bool
	// renewing serialises renewals, and guards the rest of this group.
	renewing  sync.Mutex
	term      int
	published string
	joined    time.Time

	mu   sync.Mutex
	role store.Role
	// until is when the lease runs out, and zero once that has been dealt with.
	until time.Time
	alarm *time.Timer
	// renewed is the last renewal, and regained the last that followed a silence.
	renewed, regained time.Time
}

func (l *lease) held() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Now().Before(l.until)
}

// unsteady reports whether this node has lately been unable to reach the
// database, so that others may have been too.
func (l *lease) unsteady() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.renewed.IsZero() && time.Since(l.renewed) > 3*renewEvery || time.Since(l.regained) < leaseGrace
}

// leased reports whether this engine may start anything.
func (e *Engine) leased() bool { return e.fleet == nil || e.lease.held() }

var errLapsed = errors.New("this node's lease has run out")

// join takes the first lease, and keeps it until the engine is closed.
func (e *Engine) join() error {
	if err := e.renew(); err != nil {
		return err
	}
	e.background.Go(func() {
		failing := &e.lease.failing
		for wait, round := renewEvery, 1; ; round++ {
			select {
			case <-e.life.Done():
				return
			case <-time.After(wait):
			}
			switch err := e.renew(); {
			case errors.Is(err, errLapsed) || e.life.Err() != nil:
			case err != nil && !failing.Swap(true):
				e.log.WithError(err).Error("Cannot reach the fleet's database; nothing starts until it is back")
			case err == nil && failing.Swap(false):
				e.log.Info("The fleet's database is back")
			}
			if wait = renewEvery; failing.Load() || !e.leased() {
				wait = renewEvery / 4
			}
			// A wake-up may have been lost. Inboxes cost more to look at than the queue.
			if e.kick(); round%15 == 0 && !failing.Load() {
				e.woken()
			}
		}
	})
	return nil
}

// renew extends the lease. If that has run out it takes a new one, as a new
// owner, but not before the old owner's runs have ended: the keepers refuse
// their every step for as long as there is no lease.
func (e *Engine) renew() error {
	l := &e.lease
	l.renewing.Lock()
	defer l.renewing.Unlock()
	if err := e.life.Err(); err != nil {
		return err
	}
	anew, place := !l.held(), *e.here()
	if anew {
		if e.lapse(); e.underWay() > 0 {
			return errLapsed
		}
		l.term++
		place.Owner = fmt.Sprintf("%s#%d", l.id, l.term)
	}
	file, sent, node := e.file(), time.Now(), e.node(place.Owner)
	var copies string
	err := e.store.Write(func(tx *store.Tx) error {
		if e.clock.observe(tx, sent); l.joined.IsZero() {
			l.joined = tx.Now
		}
		if !anew && !granted(tx, place.Owner) {
			return errLapsed
		}
		if err := e.greet(tx, node); err != nil {
			return err
		}
		if copies = e.otherCopies(tx); anew || l.published != file.Digest {
			tx.SaveDefinition(file.Digest, rhythms(file))
		}
		node.File, node.Since, node.Expires = file.Digest, l.joined, tx.Now.Add(leaseTime)
		tx.SetNode(node)
		return nil
	})
	if errors.Is(err, errLapsed) {
		e.lapse()
	}
	if err != nil {
		return err
	}
	l.published = file.Digest
	if anew {
		e.current.Store(&place)
	}
	if e.extend(sent, anew) && anew && l.term > 1 {
		e.log.Info("Joined the fleet again")
		e.chores.hasten(&e.chores.slow)
	}
	e.followCopies(copies)
	return nil
}

// extend passes a renewal that was asked for at sent on to the keepers, unless it came too late.
func (e *Engine) extend(sent time.Time, anew bool) bool {
	l, now := &e.lease, time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.renewed.IsZero() && (anew || now.Sub(l.renewed) > 3*renewEvery) {
		l.regained = now
	}
	if l.renewed = now; !anew && !now.Before(l.until) {
		return false
	}
	l.until = sent.Add(leaseTime - leaseMargin)
	e.setup.Pool.Lease(time.Until(l.until))
	if l.alarm != nil {
		l.alarm.Stop()
	}
	l.alarm = time.AfterFunc(time.Until(l.until), func() {
		if !l.held() {
			e.lapse()
		}
	})
	return true
}

// lapse ends the lease, and the runs that were started under it.
func (e *Engine) lapse() {
	l := &e.lease
	l.mu.Lock()
	held := !l.until.IsZero()
	if l.until = (time.Time{}); held {
		e.setup.Pool.Lease(0)
	}
	l.mu.Unlock()
	if !held || e.life.Err() != nil {
		return
	}
	e.log.Warn("This node's lease has run out, so its runs are stopped")
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stopAll(process.Lapsed().Err())
}

// resign ends the engine's life, and with it the lease. If the fleet cannot be
// told, the lease runs out.
func (e *Engine) resign() {
	e.lease.renewing.Lock()
	defer e.lease.renewing.Unlock()
	if e.end(); e.lease.held() {
		_ = e.store.Write(func(tx *store.Tx) error { dismiss(tx, e.lease.id); return nil })
	}
}
