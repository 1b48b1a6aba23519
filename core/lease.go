package core

import (
	"errors"
	"fmt"
	"slices"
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

// enlist makes a node that has joined one of the fleet's daemons.
func (e *Engine) enlist() error {
	e.lease.mu.Lock()
	if e.lease.role = store.Scheduler; e.options.Worker {
		e.lease.role = store.Worker
	}
	e.lease.mu.Unlock()
	if err := e.fleet.Listen(e.life, e.lease.id, e.woken, e.tidyFleet); err != nil {
		return err
	}
	return e.renew()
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
		if !anew && !holds(tx, place.Owner) {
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

func (e *Engine) node(owner string) *store.Node {
	n := &store.Node{
		ID: e.lease.id, Owner: owner, Machine: e.place.Machine, Labels: e.place.Labels, Zone: zoneOf(e.file()),
		Boot: process.BootID(), PID: e.self.PID, Start: e.self.Start,
	}
	e.mu.Lock()
	n.Stopping = e.stopping
	e.mu.Unlock()
	e.lease.mu.Lock()
	n.Role = e.lease.role
	e.lease.mu.Unlock()
	return n
}

// greet refuses a first lease to a node that would read the schedules in another
// time zone, and forgets the daemons that this one takes over from.
func (e *Engine) greet(tx *store.Tx, node *store.Node) error {
	for _, other := range tx.Nodes() {
		switch {
		case other.ID == node.ID:
		case other.Machine == node.Machine:
			if node.Role != store.Guest && other.Role != store.Guest && !e.alive(tx, other.Owner) {
				tx.DeleteNode(other.ID)
			}
		case e.lease.published == "" && other.Live(tx.Now) && other.Zone != "" && node.Zone != "" && other.Zone != node.Zone:
			return invalid("this machine's time zone (%s) is not that of %s (%s), so their slots and budget days would differ; "+
				`name one at the top of every copy of the file, as in: timezone = "Europe/Berlin"`, node.Zone, other.Machine, other.Zone)
		}
	}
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
	for _, a := range e.active {
		if a != nil {
			a.stop(process.Lapsed().Err())
		}
	}
}

// nodeOf finds a node by its id, or by the owner of its present lease.
func nodeOf(tx *store.Tx, owner string) *store.Node {
	nodes := tx.Nodes()
	if i := slices.IndexFunc(nodes, func(n *store.Node) bool { return n.Owner == owner || n.ID == owner }); i >= 0 {
		return nodes[i]
	}
	return nil
}

// holds reports whether the database grants an owner its lease.
func holds(tx *store.Tx, owner string) bool {
	n := nodeOf(tx, owner)
	return n != nil && n.Live(tx.Now)
}

// aliveInFleet is alive where owners may be on other machines.
func (e *Engine) aliveInFleet(tx *store.Tx, owner string) bool {
	switch n := nodeOf(tx, owner); {
	case n == nil || n.Left:
		return false
	case n.ID == e.lease.id:
		return true
	case n.Machine == e.place.Machine && n.Boot == process.BootID():
		// A daemon that is restarted need not wait for its old lease.
		if !(process.Identity{PID: n.PID, Start: n.Start}).Alive() {
			return false
		}
	}
	return holds(tx, owner) || e.lease.unsteady() || tx.Now.Sub(tx.Started()) < leaseGrace
}

// dismiss ends a node's membership, so that it cannot renew its lease.
func dismiss(tx *store.Tx, owner string) {
	switch n := nodeOf(tx, owner); {
	case n == nil:
	case n.Role == store.Guest:
		tx.DeleteNode(n.ID)
	case !n.Left:
		if n.Left = true; n.Expires.After(tx.Now) {
			n.Expires = tx.Now
		}
		tx.SetNode(n)
	}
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
