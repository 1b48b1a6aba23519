package queue_test

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
)

// monday is when every world begins.
var monday = time.Date(2030, time.March, 4, 12, 0, 0, 0, time.UTC)

// failer is what a world needs of testing.TB and of rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world is a real database under the rules, with a clock that the test moves.
type world struct {
	t     failer
	dir   string
	store *store.Store
	file  *config.File
	place queue.Place
	now   time.Time
	// serving is whether the rules are applied by a daemon, as they are at first.
	serving bool
	// needs overrides, by job, an API key that all agents share.
	needs map[string]queue.Needs
}

// newWorld begins on monday. The file's zone is UTC unless it names one.
func newWorld(t testing.TB, source string) *world {
	t.Helper()
	w := openWorld(t, t.TempDir(), source)
	t.Cleanup(func() { _ = w.store.Close() })
	return w
}

func openWorld(t failer, dir, source string) *world {
	t.Helper()
	w := &world{t: t, dir: dir, now: monday, serving: true, needs: map[string]queue.Needs{}}
	w.place = queue.Place{
		Owner: "daemon", Machine: "here", Unfit: func() string { return "" },
		Definition: func(*store.Tx, *job.Job) string { return "" },
		Needs: func(_ *config.File, j *job.Job, pinned job.Billing) queue.Needs {
			needs := w.needs[j.Name]
			needs.Billing = cmp.Or(j.Agent.Billing, pinned, needs.Billing, job.BillingAPIKey)
			needs.Credential = cmp.Or(needs.Credential, string(needs.Billing))
			return needs
		},
	}
	w.load(source)
	var err error
	if w.store, err = store.OpenSQLite(context.Background(), filepath.Join(dir, "history.db")); err != nil {
		t.Fatalf("%v", err)
	}
	w.store.Now = func() time.Time { return w.now }
	return w
}

// load puts another file in force.
func (w *world) load(source string) {
	w.t.Helper()
	if !strings.HasPrefix(strings.TrimSpace(source), "timezone") {
		source = "timezone = \"UTC\"\n" + source
	}
	file, err := config.Parse(filepath.Join(w.dir, "schedules.toml"), source, config.Options{})
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	w.file = file
}

func (w *world) pass(d time.Duration) { w.now = w.now.Add(d) }

// do applies rules in one transaction.
func (w *world) do(rules func(q *queue.Queue)) (effects queue.Effects) {
	w.t.Helper()
	err := w.store.Write(func(tx *store.Tx) error {
		q := queue.In(tx, w.file, &w.place)
		q.Serving = w.serving
		rules(q)
		effects = q.Effects
		return nil
	})
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	return effects
}

// submit queues a run and returns its id.
func (w *world) submit(jobName string, trigger job.Trigger) (id string) {
	w.t.Helper()
	var r *store.Record
	var err error
	w.do(func(q *queue.Queue) { r, err = q.Submit(w.file.Lookup(jobName), queue.Request{Trigger: trigger}) })
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	return r.ID
}

// admit makes one pass of admission.
func (w *world) admit() queue.Effects { return w.do(func(q *queue.Queue) { q.Admit(1000) }) }

// start submits a run that must start at once, and returns its id.
func (w *world) start(jobName string, trigger job.Trigger) string {
	w.t.Helper()
	id := w.submit(jobName, trigger)
	w.admit()
	w.is(id, "running")
	return id
}

// end settles a running run. If it cost anything, it has a conversation named after it.
func (w *world) end(id string, v job.Verdict, cost job.Money) *store.Record {
	w.t.Helper()
	return w.endWith(id, v, cost, queue.Ending{})
}

func (w *world) endWith(id string, v job.Verdict, cost job.Money, ending queue.Ending) *store.Record {
	w.t.Helper()
	r := w.is(id, "running")
	if r.Verdict, r.Cost = v, cost; cost > 0 {
		r.SessionID, r.Turns = "session-"+id, 1
	}
	w.do(func(q *queue.Queue) { q.Settle(w.file.Lookup(r.Job), r, ending) })
	return w.run(id)
}

func (w *world) run(id string) (r *store.Record) {
	w.t.Helper()
	if w.do(func(q *queue.Queue) { r = q.Tx().Run(id) }); r == nil {
		w.t.Fatalf("there is no run %q", id)
	}
	return r
}

// is requires a verdict, as in "skipped: budget", and parts of the message.
func (w *world) is(id, label string, parts ...string) *store.Record {
	w.t.Helper()
	r := w.run(id)
	if r.Label() != label {
		w.t.Fatalf("the run of %s is %s, want %s. %s", r.Job, r.Label(), label, r.Message)
	}
	for _, part := range parts {
		if !strings.Contains(r.Message, part) {
			w.t.Fatalf("%q is missing from: %s", part, r.Message)
		}
	}
	return r
}

// history returns a job's runs, or with "" all, newest first.
func (w *world) history(jobName string) (runs []*store.Record) {
	w.do(func(q *queue.Queue) { runs = q.Tx().History(store.Filter{Job: jobName, Limit: 1_000_000}) })
	return runs
}

func equal[T comparable](t failer, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
