package retain_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/environ"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/retain"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/runner"
	"example.com/orchestrator/core/store"
)

const day = 24 * time.Hour

type history struct {
	*testing.T
	db     *store.Store
	runner *runner.Runner
	claude string
}

func newHistory(t *testing.T) history {
	dir := t.TempDir()
	db, err := store.OpenSQLite(t.Context(), filepath.Join(dir, "history.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	home := filepath.Join(dir, "claude")
	return history{t, db, &runner.Runner{
		StateDir: dir, Logs: runlog.Dir(filepath.Join(dir, "runs")), Environ: environ.New([]string{"CLAUDE_CONFIG_DIR=" + home}, nil, nil),
	}, home}
}

func (h history) write(fn func(tx *store.Tx)) {
	h.Helper()
	if err := h.db.Write(func(tx *store.Tx) error { fn(tx); return nil }); err != nil {
		h.Fatal(err)
	}
}

// add records a run that ended some time ago, with a log and a transcript.
func (h history) add(id string, age time.Duration, bytes int64) (session string) {
	at, session := time.Now().Add(-age), claude.NewSession()
	h.write(func(tx *store.Tx) {
		r := &store.Record{Bytes: bytes, Run: job.Run{
			ID: id, Job: "j", Slot: at, StartedAt: &at, EndedAt: &at, Verdict: job.Success(), SessionID: session, Attempts: []job.Attempt{{SessionID: session}},
		}}
		tx.Insert(r)
		tx.Update(r, job.Succeeded)
	})
	claudetest.Write(h, h.runner.Logs.Folder(id), "log", "output")
	claudetest.Write(h, h.claude, "projects/p/"+session+".jsonl", "{}")
	return session
}

// prune returns the runs that are left, and requires that only they have files.
func (h history) prune(file *config.File) (left string) {
	h.Helper()
	if _, err := retain.Prune(h.Context(), h.db, h.runner, file, func(*store.Record) bool { return true }); err != nil {
		h.Fatal(err)
	}
	var runs []*store.Record
	h.write(func(tx *store.Tx) { runs = tx.History(store.Filter{Limit: 1000}) })
	for _, r := range runs {
		left = r.ID + " " + left
	}
	logs, _ := os.ReadDir(string(h.runner.Logs))
	transcripts, _ := os.ReadDir(filepath.Join(h.claude, "projects", "p"))
	if len(logs) != len(runs) || len(transcripts) != len(runs) {
		h.Errorf("%d runs have %d logs and %d transcripts", len(runs), len(logs), len(transcripts))
	}
	return left
}

func TestOldRunsGoButNotTheirSpend(t *testing.T) {
	h := newHistory(t)
	for i := range 230 {
		h.add(fmt.Sprint("old", i), 3*day, 0)
	}
	h.add("new", time.Hour, 0)
	h.write(func(tx *store.Tx) { tx.Charge("j", job.Dollar) })
	if left := h.prune(&config.File{Retain: 2 * day}); left != "new " {
		t.Errorf("left: %s", left)
	}
	h.write(func(tx *store.Tx) {
		if spent := tx.Spent(store.All, tx.Now.Add(-31*day)); spent != job.Dollar {
			t.Errorf("the ledger has %s", spent)
		}
	})
}

func TestTheOldestGoUntilTheRestFit(t *testing.T) {
	h := newHistory(t)
	for _, id := range []string{"a", "b", "c", "d"} {
		h.add(id, time.Hour, 1_000_000)
	}
	if left := h.prune(&config.File{}); left != "a b c d " {
		t.Errorf("without limits, left: %s", left)
	}
	if left := h.prune(&config.File{Retain: day, RetainSize: 2_500_000}); left != "c d " {
		t.Errorf("left: %s", left)
	}
}

func TestWhatIsStillNeededStays(t *testing.T) {
	h := newHistory(t)
	h.add("plain", 9*day, 0)
	kept := h.add("kept", 9*day, 0)
	h.add("owed", 9*day, 0)
	claudetest.Write(t, h.runner.StateDir, "cleanup/owed.json", "{}")
	h.add("latest", 9*day, 0)
	h.write(func(tx *store.Tx) { tx.SetStanding("j", store.Standing{LastRun: "latest", Session: kept}) })
	if left := h.prune(&config.File{Retain: day}); left != "kept owed latest " {
		t.Errorf("left: %s", left)
	}
}
