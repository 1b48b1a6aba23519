package history

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestHistoryAgreesWithItsFileAndItsSpend(t *testing.T) {
	dir := t.TempDir()
	config, err := Fill(filepath.Join(dir, "state"), 20, 900)
	check(t, err)
	path := filepath.Join(dir, "schedules.toml")
	check(t, os.WriteFile(path, []byte(config), 0o600))
	e, err := core.Open(core.Options{Config: path})
	check(t, err)
	defer func() { check(t, e.Close()) }()
	reader := e.Report()
	runs, err := reader.History(t.Context(), report.Query{Limit: 1000})
	check(t, err)
	cost, err := reader.Cost(t.Context(), 30, false)
	check(t, err)

	var spent job.Money
	statuses := map[job.Status]bool{}
	for _, r := range runs {
		spent, statuses[r.Status] = spent+r.Cost, true
		if next := reader.File.Schedule(reader.File.Lookup(r.Job)).Next(r.Slot.Add(-time.Second), r.Slot); !next.Equal(r.Slot) {
			t.Fatalf("%s ran at %v, which is no slot of its schedule", r.Job, r.Slot)
		}
	}
	if len(runs) != 900 || len(statuses) != 4 || spent == 0 || spent != cost.Total.Amount {
		t.Errorf("%d runs with %v cost %s, and the report says %s", len(runs), statuses, spent, cost.Total.Amount)
	}
}
