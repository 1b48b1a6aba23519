package core

import (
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
	"time"

	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/redact"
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
		err = json.Unmarshal(last, &database)
		return database, err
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
	_, err = os.Stat(e.fleetPath("home"))
	joinedBefore := err == nil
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
	if joinedBefore {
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

// share makes a copy of a record that the runner has filled in fit for a
// fleet's database: without commands, and with times by the database's clock.
func (e *Engine) share(j *job.Job, r store.Record) store.Record {
	if e.fleet == nil {
		return r
	}
	redact.Steps(j, &r.Run).Run(&r.Run)
	ahead := e.clock.offset().Truncate(time.Millisecond)
	shift := func(t *time.Time) *time.Time {
		if t == nil {
			return nil
		}
		return new(slices.MaxFunc([]time.Time{t.Add(ahead), *r.StartedAt}, time.Time.Compare))
	}
	r.EndedAt = shift(r.EndedAt)
	for i, a := range r.Attempts {
		r.Attempts[i].StartedAt, r.Attempts[i].EndedAt = *shift(&a.StartedAt), shift(a.EndedAt)
	}
	for i, s := range r.Steps {
		r.Steps[i].StartedAt, r.Steps[i].EndedAt = *shift(&s.StartedAt), shift(s.EndedAt)
	}
	return r
}
