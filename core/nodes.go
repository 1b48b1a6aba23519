package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
)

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

// zoneOf describes the machine's time zone, if the file leaves it to the machine.
func zoneOf(file *config.File) string {
	if file.Timezone != "" {
		return ""
	}
	offset := func(month time.Month) string {
		return time.Date(time.Now().Year(), month, 15, 0, 0, 0, 0, cmp.Or(file.Zone, time.Local)).Format("UTC-07:00")
	}
	if winter, summer := offset(time.January), offset(time.July); winter != summer {
		return fmt.Sprintf("%s and %s", winter, summer)
	}
	return offset(time.January)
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

// nodeOf finds a node by its id, or by the owner of its present lease.
func nodeOf(tx *store.Tx, owner string) *store.Node {
	nodes := tx.Nodes()
	if i := slices.IndexFunc(nodes, func(n *store.Node) bool { return n.Owner == owner || n.ID == owner }); i >= 0 {
		return nodes[i]
	}
	return nil
}

// granted reports whether the database grants an owner its lease.
func granted(tx *store.Tx, owner string) bool {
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
	return granted(tx, owner) || e.lease.unsteady() || tx.Now.Sub(tx.Started()) < leaseGrace
}

// alone reports whether no other daemon is at work.
func (e *Engine) alone(tx *store.Tx) bool {
	return e.fleet == nil || !slices.ContainsFunc(tx.Nodes(), func(n *store.Node) bool {
		return n.Role != store.Guest && n.Machine != e.place.Machine && n.Live(tx.Now)
	})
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

// toWake returns the other daemons, if what a transaction did may concern them.
func (e *Engine) toWake(q *queue.Queue) (nodes []string) {
	// A command that ends frees only what this machine will use, if it is serving.
	freed := slices.ContainsFunc(q.Ended, func(r *store.Record) bool {
		return r.StartedAt != nil && (r.Kind == job.KindAgent || !q.Serving)
	})
	// A task that was canceled here may have held up another machine's inbox.
	foreign := slices.ContainsFunc(q.Ended, func(r *store.Record) bool { return r.Task != "" && (r.Machine != e.place.Machine || !q.Serving) })
	if e.fleet == nil || !q.Stopping && !foreign && (q.Queued == 0 && !freed || !q.Tx().AnyQueued()) {
		return nil
	}
	for _, n := range q.Tx().Nodes() {
		if n.Role != store.Guest && n.Live(q.Tx().Now) && n.ID != e.lease.id {
			nodes = append(nodes, n.ID)
		}
	}
	return nodes
}

func (e *Engine) woken() {
	e.kick()
	e.obeyStops()
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, f := range e.inboxes {
		signal(f.wake)
	}
}
