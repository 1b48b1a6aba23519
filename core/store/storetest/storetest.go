// Package storetest is the suite that every database behind core/store must pass.
package storetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// Database is one that begins empty.
type Database struct {
	// Open opens it, as often as it is called. The suite's caller closes the stores.
	Open func() (*store.Store, error)
	// Exec runs a statement in it, around the store.
	Exec func(statement string) error
}

// world is one test with its database.
type world struct {
	*testing.T
	Database
	store *store.Store
}

// Run runs the suite, each test in a database of its own.
func Run(t *testing.T, create func(t *testing.T) Database) {
	for name, test := range map[string]func(*world){
		"a run is kept whole":           runIsKeptWhole,
		"any text stays as it is":       anyText,
		"a claim is taken once":         claimOnce,
		"a verdict is final":            verdictIsFinal,
		"live runs":                     liveRuns,
		"history":                       history,
		"jobs":                          jobs,
		"ledger":                        ledger,
		"deliveries":                    deliveries,
		"nodes":                         nodes,
		"logs":                          logs,
		"import":                        importing,
		"writers exclude each other":    writersExclude,
		"a failing write fails alone":   failingWrite,
		"a read sees one moment":        readIsConsistent,
		"a newer schema is left as is":  newerSchema,
		"a closed store refuses writes": closed,
	} {
		t.Run(name, func(t *testing.T) {
			w := &world{T: t, Database: create(t)}
			w.store = w.open()
			test(w)
		})
	}
	t.Run("processes may open it together", func(t *testing.T) {
		database := create(t)
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				if _, err := database.Open(); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
	})
}

func (w *world) open() *store.Store {
	s, err := w.Open()
	w.must(err)
	return s
}

func (w *world) must(err error) {
	if w.Helper(); err != nil {
		w.Fatal(err)
	}
}

func (w *world) write(do func(tx *store.Tx)) {
	w.Helper()
	w.must(w.store.Write(func(tx *store.Tx) error { do(tx); return nil }))
}

func (w *world) read(do func(tx *store.Tx)) {
	w.Helper()
	w.must(w.store.Read(w.Context(), func(tx *store.Tx) error { do(tx); return nil }))
}

// same compares by JSON, in which equal instants are equal.
func same[T any](w *world, what string, got, want T) {
	w.Helper()
	a, _ := json.Marshal(got)
	b, _ := json.Marshal(want)
	if string(a) != string(b) {
		w.Errorf("%s:\n got %.2000s\nwant %.2000s", what, a, b)
	}
}

func at(seconds int) time.Time { return time.UnixMilli(1_800_000_000_123 + int64(seconds)*1000) }

func record(id, jobName string, status job.Status) *store.Record {
	r := &store.Record{Run: job.Run{ID: id, Job: jobName, Kind: job.KindCommand, Trigger: job.TriggerSchedule, Slot: at(0), Verdict: job.Verdict{Status: status}}}
	if status != job.Queued {
		r.StartedAt = new(at(1))
	}
	if status.Ended() {
		r.EndedAt = new(at(2))
	}
	return r
}

func ids(records []*store.Record) string {
	var all []string
	for _, r := range records {
		all = append(all, r.ID)
	}
	return strings.Join(all, " ")
}

func writersExclude(w *world) {
	var group sync.WaitGroup
	for _, s := range []*store.Store{w.store, w.open(), w.open()} {
		for i := range 30 {
			group.Go(func() {
				write := []func(func(*store.Tx) error) error{s.Write, s.WriteSoon}[i%2]
				if err := write(func(tx *store.Tx) error {
					tx.SetStanding("j", store.Standing{Streak: tx.Standing("j").Streak + 1})
					return nil
				}); err != nil {
					w.Error(err)
				}
			})
		}
	}
	group.Wait()
	w.read(func(tx *store.Tx) { same(w, "increments", tx.Standing("j").Streak, 90) })
}

func failingWrite(w *world) {
	w.write(func(tx *store.Tx) { tx.Insert(record("taken", "j", job.Queued)) })
	refused := errors.New("refused")
	// A failure costs the writes before it in its group a second run, which is
	// how a round shows that it was grouped.
	for round, grouped := 0, false; !grouped; round++ {
		if round == 50 {
			w.Fatal("writes never shared a commit")
		}
		var group sync.WaitGroup
		const writes = 24
		var errs [writes]error
		var runs [writes]int
		for i := range writes {
			group.Go(func() {
				errs[i] = w.store.WriteSoon(func(tx *store.Tx) error {
					runs[i]++
					tx.Charge(fmt.Sprint(round, "-", i), 1)
					switch i % 6 {
					case 2:
						return refused
					case 5:
						tx.Insert(record("taken", "j", job.Queued))
					}
					return nil
				})
			})
		}
		group.Wait()
		w.read(func(tx *store.Tx) {
			for i, err := range errs {
				fails, charged := i%3 == 2, tx.Spent(fmt.Sprint(round, "-", i), time.Time{})
				if grouped = grouped || runs[i] > 1; fails != (err != nil) || (i%6 == 2) != errors.Is(err, refused) || fails != (charged == 0) || charged > 1 {
					w.Errorf("write %d ended with %v, and its charge was kept %d times", i, err, charged)
				}
			}
		})
	}
}

func readIsConsistent(w *world) {
	w.read(func(tx *store.Tx) {
		before := tx.Paused("j")
		w.write(func(tx *store.Tx) { tx.SetPaused("j", "now") })
		same(w, "the second look", tx.Paused("j"), before)
	})
	w.read(func(tx *store.Tx) { same(w, "a later read", tx.Paused("j"), "now") })
}

func newerSchema(w *world) {
	w.write(func(tx *store.Tx) { tx.SetPaused("j", "kept") })
	w.must(w.Exec("UPDATE goose_db_version SET version_id = 999 WHERE version_id > 0"))
	w.must(w.Exec("DROP TABLE marks"))
	if _, err := w.Open(); err == nil || !strings.Contains(err.Error(), "upgrade orchestrator") {
		w.Errorf("opening a newer schema: %v", err)
	}
	if w.Exec("DELETE FROM marks") == nil {
		w.Error("a table that the newer schema had dropped was made again")
	}
	w.read(func(tx *store.Tx) { same(w, "its rows", tx.Paused("j"), "kept") })
}

func closed(w *world) {
	w.must(w.store.Close())
	if err := w.store.Write(func(*store.Tx) error { return nil }); !errors.Is(err, store.ErrClosed) {
		w.Errorf("a write after Close: %v", err)
	}
}
