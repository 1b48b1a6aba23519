// Package steps_test measures what a plugin step adds to a run, with the real
// engine, history and sidecar.
package steps_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/plugins/sdk"
)

func init() {
	nothing := func(context.Context, *sdk.Step, struct{}) (sdk.Result, error) { return sdk.Result{}, nil }
	sdk.Bundle(sdk.Plugin{Name: "idle", Actions: []sdk.Action{sdk.Before[struct{}]{Name: "step", Doc: "Does nothing", Run: nothing}}})
}

// BenchmarkWarmStep runs a job with ten steps and one with none, in turn, and
// reports a tenth of the median difference.
func BenchmarkWarmStep(b *testing.B) {
	const steps = 10
	dir := b.TempDir()
	b.Setenv("XDG_CACHE_HOME", dir)
	path := filepath.Join(dir, "schedules.toml")
	source := fmt.Sprintf("[jobs.bare]\ncommand = \"exit 0\"\n[jobs.steps]\ncommand = \"exit 0\"\nbefore = [%s]\n", strings.Repeat(`{ use = "idle.step" },`, steps))
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		b.Fatal(err)
	}
	engine, err := core.Open(core.Options{Config: path, StateDir: filepath.Join(dir, "state")})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = engine.Close() })
	took := func(name string) time.Duration {
		start := time.Now()
		if run, err := engine.Run(b.Context(), name); err != nil || run.Status != job.Succeeded {
			b.Fatal(run, err)
		}
		return time.Since(start)
	}
	took("steps")
	var added []time.Duration
	for b.Loop() {
		added = append(added, took("steps")-took("bare"))
	}
	slices.Sort(added)
	b.ReportMetric(added[len(added)/2].Seconds()*1000/steps, "ms/step")
}
