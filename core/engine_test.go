package core_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/e2e/rig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T, dir, config string, o core.Options) *core.Engine {
	t.Helper()
	o.Config, o.StateDir = claudetest.Write(t, dir, "schedules.toml", config), filepath.Join(dir, "state")
	o.Env = claudetest.Env(t, "http://127.0.0.1:1")
	e, err := core.Open(o)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func closeEngine(t *testing.T, e *core.Engine) {
	if err := e.Close(); err != nil {
		t.Error(err)
	}
}

var hangs = "[jobs.j]\ngrace = '100ms'\ncommand = " + rig.Act("hang")

func TestRunIsCanceledWithItsContext(t *testing.T) {
	e := open(t, t.TempDir(), hangs, core.Options{})
	defer closeEngine(t, e)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if run, err := e.Run(ctx, "j"); err != nil || run.Status != job.Canceled {
		t.Errorf("got %+v, %v", run, err)
	}
	if _, err := e.Run(t.Context(), "nobody"); !errors.Is(err, core.ErrNotFound) {
		t.Errorf("an unknown job gave %v", err)
	}
}

func TestCloseLeavesNoRunWithoutAVerdict(t *testing.T) {
	dir := t.TempDir()
	config := "max_commands = 1\n" + hangs + "\noverlap = 'allow'"
	e := open(t, dir, config, core.Options{})
	for range 3 {
		if _, err := e.Start("j"); err != nil {
			t.Fatal(err)
		}
	}
	closeEngine(t, e)

	e = open(t, dir, config, core.Options{Reading: true})
	defer closeEngine(t, e)
	runs, err := e.Report().History(t.Context(), report.Query{Limit: 10})
	if err != nil || len(runs) != 3 {
		t.Fatalf("%d runs, %v", len(runs), err)
	}
	for _, run := range runs {
		if run.Status != job.Canceled && run.Reason != job.ReasonInterrupted {
			t.Errorf("a run is %s", run.Label())
		}
	}
}

func TestABurstLargerThanTheLimitsRunsEveryJobOnce(t *testing.T) {
	const jobs = 120
	var config strings.Builder
	config.WriteString("max_commands = 7\n[defaults]\nschedule = '@reboot'\ncommand = 'exit 0'\n")
	for i := range jobs {
		config.WriteString("[jobs.j" + string(rune('a'+i/26)) + string(rune('a'+i%26)) + "]\n")
	}
	ended := make(chan *job.Run, 2*jobs)
	e := open(t, t.TempDir(), config.String(), core.Options{Ended: func(r *job.Run) { ended <- r }})
	defer closeEngine(t, e)
	served := make(chan error)
	go func() { served <- e.Serve(t.Context()) }()

	var runs []*job.Run
	seen := map[string]bool{}
	for range jobs {
		run := <-ended
		if runs = append(runs, run); !run.OK() || seen[run.Job] {
			t.Fatalf("%s: %s (%s), seen before: %v", run.Job, run.Label(), run.Message, seen[run.Job])
		}
		seen[run.Job] = true
	}
	for _, run := range runs {
		beside := 0
		for _, other := range runs {
			if !other.StartedAt.After(*run.StartedAt) && other.EndedAt.After(*run.StartedAt) {
				beside++
			}
		}
		if beside > 7 {
			t.Fatalf("%d runs were under way at once", beside)
		}
	}
	e.Stop(false)
	if err := <-served; err != nil {
		t.Error(err)
	}
}

func TestOpenChangesNothingForABrokenFile(t *testing.T) {
	dir := t.TempDir()
	_, err := core.Open(core.Options{Config: claudetest.Write(t, dir, "schedules.toml", "[jobs.j]\n"), StateDir: filepath.Join(dir, "state")})
	if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 1 {
		t.Errorf("got %v and %d files", err, len(entries))
	}
}
