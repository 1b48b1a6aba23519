package core

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/store"
)

// Fleet is a database that machines share, and the means for their nodes to
// call on each other. A call may be lost: the database says what is to be done.
type Fleet interface {
	Store() *store.Store
	// Listen calls woken whenever Wake names the node, and now and then calls
	// tidy on one node of the fleet.
	Listen(ctx context.Context, node string, woken func(), tidy func(context.Context) error) error
	// Wake tells nodes to look at the database. It does not block.
	Wake(nodes []string)
	// Close also closes the store.
	Close() error
}

// fleetPath is a file of the fleet's in the state folder.
func (e *Engine) fleetPath(name string) string { return filepath.Join(e.StateDir(), "fleet", name) }

// fleetDatabase returns where the file says that the fleet's database is. While
// the file is broken it is where it last was, so that the right history is read.
func (e *Engine) fleetDatabase() (database job.Value, err error) {
	path := e.fleetPath("database")
	last, _ := os.ReadFile(path) // There is none outside a fleet.
	if e.loaded.Load().broken != nil && last != nil {
		return database, json.Unmarshal(last, &database)
	}
	if database = e.file().Fleet.Database; !database.IsZero() {
		if now, _ := json.Marshal(database); !slices.Equal(now, last) {
			err = disk.WriteFile(path, now)
		}
	} else if last != nil {
		err = os.Remove(path)
	}
	return database, err
}

// openFleet connects, and returns this machine's name in the fleet.
func (e *Engine) openFleet(database job.Value, host string) (machine string, err error) {
	if e.options.Fleet == nil {
		return "", invalid("the file has a [fleet], and this program has not set Options.Fleet")
	}
	url, err := e.setup.Environ.Resolver(e.file().Dir).Value(e.life, database)
	if err != nil {
		return "", invalid("fleet.database: %v", err)
	}
	if e.fleet, err = e.options.Fleet(e.life, url, e.log); err != nil {
		return "", err
	}
	e.store = e.fleet.Store()
	_, stranger := os.Stat(e.fleetPath("home"))
	home, err := e.home()
	if err != nil {
		return "", err
	}
	home += " " + host // Hosts may share a name, and a cloned disk a folder, but rarely both.
	sent := time.Now()
	err = e.store.Read(e.life, func(tx *store.Tx) error {
		e.clock.observe(tx, sent)
		machine = tx.Machine(home)
		// Logs wait here until the database has them. Each history has a folder of
		// its own, since the files of runs that it does not know are removed.
		folder := fmt.Sprintf("runs-%.4x", sha256.Sum256([]byte(tx.HistoryID())))
		e.setup.Logs, e.setup.SharedLog = runlog.Dir(e.fleetPath(folder)), e.sharedLog
		return nil
	})
	if err != nil || machine != "" {
		return machine, err
	}
	if stranger == nil {
		e.log.Warn("This machine has been in a fleet, and this database does not know it. Unless it was renamed or copied, check database in [fleet]: another database has other slots and budgets")
	}
	err = e.store.Write(func(tx *store.Tx) error { machine = tx.NameMachine(home, host); return nil })
	return machine, err
}

// home identifies the state folder, which holds what belongs to a machine.
func (e *Engine) home() (string, error) {
	path := e.fleetPath("home")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		unlock, err := e.lock(e.life, "fleet.lock")
		if err != nil {
			return "", err
		}
		defer unlock()
		if _, err := os.Stat(path); err != nil {
			if err := disk.WriteFile(path, []byte(rand.Text())); err != nil {
				return "", err
			}
		}
	}
	id, err := os.ReadFile(path)
	return string(id), err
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

func (e *Engine) sharedLog(runID string, offset int64, limit int) (runlog.Chunk, error) {
	return e.Report().Log(e.life, &job.Run{ID: runID}, offset, limit)
}

// clock is how far the database's clock is ahead of this machine's. It stays
// at zero for SQLite, and for machines that keep the same time.
type clock struct {
	mu    sync.Mutex
	ahead time.Duration
}

// observe corrects the clock as little as a transaction allows: the database
// read its own at some moment between sent and now.
func (c *clock) observe(tx *store.Tx, sent time.Time) {
	least, most := time.Until(tx.Now), tx.Now.Sub(sent)+time.Millisecond
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ahead = min(max(c.ahead, least), most)
}

func (c *clock) offset() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ahead
}

func (c *clock) now() time.Time { return time.Now().Round(0).Add(c.offset()) }

// local is when this machine's clock will show what the database's shows at t.
func (c *clock) local(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(-c.offset())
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
