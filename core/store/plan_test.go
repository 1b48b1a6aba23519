package store

import (
	"path/filepath"
	"strings"
	"testing"

	"example.com/orchestrator/core/job"
)

// What admission and the history cost must not grow with the history.
func TestQueriesUseTheirIndexes(t *testing.T) {
	s, err := OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "history.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close() //nolint:errcheck // The test is over.
	var asked string
	s.dialect.Rebind = func(query string) string { asked = query; return query }
	history := func(f Filter) func(*Tx) { return func(tx *Tx) { tx.History(f) } }
	for _, c := range []struct {
		ask  func(*Tx)
		want string
		// sorts is allowed where only live runs are sorted.
		sorts bool
	}{
		{ask: history(Filter{Before: 5}), want: "PRIMARY KEY (rowid<?)"},
		{ask: history(Filter{Job: "j", Before: 5}), want: "runs_job (job=? AND seq<?)"},
		{ask: history(Filter{Status: job.Failed}), want: "runs_ended (status=?)"},
		{ask: history(Filter{Job: "j", Status: job.Failed}), want: "runs_ended_job (job=? AND status=?)"},
		{ask: history(Filter{Job: "j", Status: job.Succeeded}), want: "runs_ended_job (job=? AND status=?)"},
		{ask: history(Filter{Status: job.Running}), want: "runs_live", sorts: true},
		{ask: history(Filter{Job: "j", Status: job.Running}), want: "runs_live_job (job=? AND status=?)"},
		{ask: history(Filter{Job: "j", Task: "t"}), want: "runs_task (job=? AND task=?)"},
		{ask: func(tx *Tx) { tx.WithPrefix("a", 2) }, want: "(id>? AND id<?)"},
		{ask: func(tx *Tx) { tx.Claimed("j", "c") }, want: "runs_claim (job=? AND claim=?)"},
		{ask: func(tx *Tx) { tx.Line(job.KindCommand, 0, 1) }, want: "runs_live (status=? AND kind=? AND seq>?)"},
		{ask: func(tx *Tx) { tx.CountRunning(job.KindCommand, "m") }, want: "runs_live (status=? AND kind=?)"},
		{ask: func(tx *Tx) { tx.CountLive("j") }, want: "runs_live_job"},
		{ask: func(tx *Tx) { tx.LiveOf("j") }, want: "runs_live_job"},
		{ask: func(tx *Tx) { tx.Live() }, want: "runs_live"},
		{ask: func(tx *Tx) { tx.Owners() }, want: "runs_live", sorts: true},
		{ask: func(tx *Tx) { tx.Stops("o") }, want: "runs_live"},
		{ask: func(tx *Tx) { tx.Spent("j", tx.Now) }, want: "ledger_scope (scope=? AND at>?)"},
	} {
		var query, plan, step string
		err := s.Read(t.Context(), func(tx *Tx) error {
			c.ask(tx)
			query = asked
			tx.each("EXPLAIN QUERY PLAN "+query, make(args, strings.Count(query, "?")), func() { plan += step + "\n" }, new(int), new(int), new(int), &step)
			return nil
		})
		if err != nil || !strings.Contains(plan, c.want) || !c.sorts && strings.Contains(plan, "TEMP B-TREE") {
			t.Errorf("%s\nwants %s, and has (%v):\n%s", query, c.want, err, plan)
		}
	}
}
