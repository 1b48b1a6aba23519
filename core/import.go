package core

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/redact"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/store"
)

// Imported is what Import added to the fleet.
type Imported struct {
	Runs int `json:"runs"`
	// LogBytes is the size of those runs' logs.
	LogBytes int64 `json:"log_bytes"`
	// Spent is what the fleet's budgets now count besides.
	Spent         job.Money `json:"spent_usd"`
	Notifications int       `json:"notifications"`
}

// importAtOnce keeps each transaction short, for a fleet that is at work.
const importAtOnce = 50

// Import carries the history of a state folder, this engine's if the name is
// empty, into the fleet: runs, logs, spend, pauses, step state and undelivered
// notifications. It leaves the folder's own as it is, and adds nothing twice,
// so it may be repeated, or stopped and run again.
func (e *Engine) Import(ctx context.Context, stateDir string) (*Imported, error) {
	if broken := e.loaded.Load().broken; broken != nil {
		return nil, broken
	}
	if e.fleet == nil {
		return nil, invalid(`the file names no fleet to import into; add to it:  [fleet] database = { secret = "database" }`)
	}
	if stateDir == "" {
		stateDir = e.StateDir()
	}
	path, err := filepath.Abs(filepath.Join(stateDir, setup.Database))
	if _, missing := os.Stat(path); err != nil || missing != nil {
		return nil, invalid("there is no %s in %s; name the state folder that has the history", setup.Database, stateDir)
	}
	source, err := store.OpenSQLite(ctx, path)
	if err != nil {
		return nil, err
	}
	defer source.Close() //nolint:errcheck // Nothing was written.
	if err := e.refuseIfInUse(ctx, source, stateDir); err != nil {
		return nil, err
	}

	imported := &Imported{}
	// One view throughout, so that the ledger is that of exactly these runs.
	err = source.Read(ctx, func(from *store.Tx) error {
		books := from.Books()
		if books.Source == "" {
			return errors.New("the history has no identity")
		}
		for i := range books.Deliveries {
			e.redactDelivery(&books.Deliveries[i])
		}
		// The ledger goes first: until it is there, the caps are too loose.
		err := e.store.Write(func(tx *store.Tx) error {
			imported.Spent, imported.Notifications = tx.Merge(books, e.place.Machine)
			return from.Err()
		})
		if err != nil {
			return err
		}
		return e.importRuns(ctx, from, books.Source, setup.LogsIn(stateDir), imported)
	})
	if err != nil {
		return nil, fmt.Errorf("importing %s: %w; what was carried over stays, and running this again adds the rest", path, err)
	}
	return imported, nil
}

// refuseIfInUse turns away a history that is still being written.
func (e *Engine) refuseIfInUse(ctx context.Context, source *store.Store, stateDir string) error {
	lock, daemon, running := flock.New(filepath.Join(stateDir, daemonLock)), false, false
	if free, err := lock.TryRLock(); err == nil && !free {
		daemon = true
	}
	_ = lock.Close() // It was only a look.
	err := source.Read(ctx, func(tx *store.Tx) error { running = slices.ContainsFunc(tx.Owners(), aliveHere); return nil })
	if own, _ := filepath.Abs(stateDir); err == nil && daemon && own == e.StateDir() {
		// A daemon that has joined the fleet no longer writes there.
		err = e.store.Read(ctx, func(tx *store.Tx) error {
			daemon = !slices.ContainsFunc(tx.Nodes(), func(n *store.Node) bool {
				return n.Machine == e.place.Machine && n.Role != store.Guest && e.alive(tx, n.Owner)
			})
			return nil
		})
	}
	if err == nil && (daemon || running) {
		return report.Refusal(ErrBusy, "the history in %s is still in use; let its runs end and stop its daemon first: orchestrator stop", stateDir)
	}
	return err
}

func (e *Engine) redactDelivery(d *store.Delivery) {
	names := redact.Steps(e.file().Lookup(d.Event.Job), d.Event.Run)
	if d.Error, d.Event.Message, d.Event.Remedy = names.Text(d.Error), names.Text(d.Event.Message), names.Text(d.Event.Remedy); d.Event.Run != nil {
		names.Run(d.Event.Run)
	}
}

func (e *Engine) importRuns(ctx context.Context, from *store.Tx, source string, logs runlog.Dir, imported *Imported) error {
	var after int64
	if err := e.store.Read(ctx, func(tx *store.Tx) error { after = tx.Imported(source, "runs"); return nil }); err != nil {
		return err
	}
	for {
		page, definitions := from.After(after, importAtOnce), map[string]map[string]string{}
		if len(page) == 0 || from.Err() != nil || ctx.Err() != nil {
			return errors.Join(from.Err(), ctx.Err())
		}
		for _, r := range page {
			log := &shipment{store: e.store, logs: logs, runID: r.ID, kind: r.Kind, names: e.adopt(from, r)}
			if _, err := log.ship(ctx, 0); err != nil {
				return err
			}
			if imported.LogBytes += log.offset; r.Definition != "" && definitions[r.Definition] == nil {
				definitions[r.Definition] = redact.Settings(from.Definition(r.Definition))
			}
		}
		added := 0
		after = page[len(page)-1].Seq
		err := e.store.Write(func(tx *store.Tx) error {
			added = 0
			for digest, settings := range definitions {
				tx.SaveDefinition(digest, settings)
			}
			for _, r := range page {
				if tx.InsertImported(*r) {
					added++
				}
			}
			tx.SetImported(source, "runs", after)
			return from.Err()
		})
		if err != nil {
			return err
		}
		imported.Runs += added
	}
}

// adopt makes a run of another history this machine's in the fleet, and returns what hides its commands.
func (e *Engine) adopt(from *store.Tx, r *store.Record) redact.Names {
	names := redact.Steps(e.file().Lookup(r.Job), &r.Run)
	names.Run(&r.Run)
	if r.Machine != "" {
		r.Machine = e.place.Machine
	}
	if strings.HasPrefix(r.Claim, "boot:") {
		r.Claim += " " + e.place.Machine
	}
	if r.Trigger == job.TriggerFollows && len(r.Inputs) > 0 {
		if leader := from.Run(r.Parent); leader != nil {
			r.Inputs[0].Text = redact.Steps(e.file().Lookup(leader.Job), &leader.Run).JSON(r.Inputs[0].Text)
		}
	}
	return names
}

// warnOfHistory says if this machine's own spend is unknown to the fleet.
func (e *Engine) warnOfHistory() {
	path := filepath.Join(e.StateDir(), setup.Database)
	if _, err := os.Stat(path); err != nil {
		return
	}
	source, err := store.OpenSQLite(e.life, path)
	if err != nil {
		return // Import would say what is wrong with it.
	}
	defer source.Close() //nolint:errcheck // Nothing was written.
	_ = source.Read(e.life, func(from *store.Tx) error {
		return e.store.Read(e.life, func(tx *store.Tx) error {
			if len(from.After(tx.Imported(from.HistoryID(), "runs"), 1)) > 0 && tx.Err() == nil {
				e.log.Warn("This machine has a history that the fleet lacks, and whose spend its budgets do not count; carry it over with: orchestrator fleet import")
			}
			return nil
		})
	})
}
