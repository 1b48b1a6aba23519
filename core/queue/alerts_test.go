package queue

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

func TestAlertRules(t *testing.T) {
	const source = `
[jobs.j]
dir = "."
prompt = "Review."
pause_after = 4
[jobs.other]
command = "x"
[notify.usual]
url = "https://example.com/1"
[notify.successes]
url = "https://example.com/2"
on = ["success", "failure"]
[notify.elsewhere]
url = "https://example.com/3"
jobs = ["other"]
`
	dir := t.TempDir()
	file, err := config.Parse(filepath.Join(dir, "schedules.toml"), source, config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	db, err := store.OpenSQLite(t.Context(), filepath.Join(dir, "history.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	now := time.Date(2027, 1, 4, 2, 0, 0, 0, time.UTC)
	db.Now = func() time.Time { return now }

	timeout, refused := job.Fail(job.ReasonTimeout, "Late."), job.Fail(job.ReasonPermissionDenied, "No.")
	for i, c := range []struct {
		later   time.Duration
		verdict job.Verdict
		answer  string
		// The kinds that each notifier gets.
		usual, successes string
	}{
		{0, job.Success(), "A bug.", "report", "success"},
		{0, job.Success(), "`" + job.NothingToReport + "`.\n", "", "success"},
		{0, job.Success(), job.NothingToReport + ", but for a bug.", "report", "success"},
		{0, job.Skip(job.ReasonNothingToDo, "Quiet."), "", "", ""},
		{0, timeout, "", "failure", "failure"},
		{23 * time.Hour, timeout, "", "", ""},
		{0, job.Skip(job.ReasonOverlap, "Busy."), "", "", ""},
		{0, job.Verdict{Status: job.Canceled}, "", "", ""},
		{time.Hour, timeout, "", "failure", "failure"},
		{0, refused, "", "failure", "failure"},
		{0, job.Success(), "A bug.", "report recovery", "success"},
		{0, refused, "", "failure", "failure"},
		{0, refused, "", "", ""},
		{0, refused, "", "", ""},
		{0, refused, "", "attention", "failure"},
		{0, job.Skip(job.ReasonNothingToDo, "Quiet."), "", "recovery", ""},
	} {
		now = now.Add(c.later)
		got := map[string][]string{}
		err := db.Write(func(tx *store.Tx) error {
			r := newRecord(file.Jobs[0], job.TriggerSchedule, now)
			r.Verdict, r.Result, r.EndedAt = c.verdict, c.answer, &now
			In(tx, file, &Place{}).conclude(r, nil)
			for _, n := range file.Notifiers {
				for d := tx.NextDelivery(n.Name); d != nil; d = tx.NextDelivery(n.Name) {
					got[n.Name] = append(got[n.Name], string(d.Event.Kind))
					tx.Delivered(d)
				}
			}
			return nil
		})
		if err != nil || strings.Join(got["usual"], " ") != c.usual || strings.Join(got["successes"], " ") != c.successes || got["elsewhere"] != nil {
			t.Errorf("run %d, %s: got %v, want %q and %q: %v", i, c.verdict.Label(), got, c.usual, c.successes, err)
		}
	}
}

func TestAnEventIsBoundedWhateverTheAgentWrote(t *testing.T) {
	huge := "x" + strings.Repeat("é", 1<<20)
	quoted, _ := json.Marshal(huge)
	run := job.Run{ID: "7k2f", Result: huge, Output: quoted}
	for range 100 {
		run.Denials = append(run.Denials, job.Denial{Tool: "Write", Input: quoted})
	}
	short := abridged(run)
	encoded, err := json.Marshal(short)
	if err != nil || len(encoded) > 300<<10 || !strings.HasSuffix(short.Result, "é…\nShortened. For the rest: orchestrator show 7k2f") {
		t.Errorf("%d bytes, ending in %q: %v", len(encoded), short.Result[len(short.Result)-60:], err)
	}
	if run.Denials[0].Input == nil {
		t.Error("the run itself was changed")
	}
}
