package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/orchestrator/core"
	"example.com/orchestrator/plugins/sdk"
)

func init() {
	nothing := func(context.Context, *sdk.Step, struct{}) (sdk.Result, error) { return sdk.Result{}, nil }
	sdk.Bundle(sdk.Plugin{Name: "idle", Actions: []sdk.Action{sdk.Before[struct{}]{Name: "step", Doc: "Does nothing", Run: nothing}}})
}

// step runs a job with ten steps and one with none, in turn, with the real
// engine, history and sidecar. A tenth of the difference is one step.
func (b *bench) step() {
	const steps = 10
	dir := must(os.MkdirTemp(b.dir, "step"))
	check(os.Setenv("XDG_CACHE_HOME", dir))
	config := write(dir, "schedules.toml", fmt.Sprintf("[defaults]\ncommand = 'exit 0'\n[jobs.bare]\n[jobs.steps]\nbefore = [%s]\n",
		strings.Repeat(`{ use = "idle.step" },`, steps)))
	engine := must(core.Open(core.Options{Config: config, StateDir: filepath.Join(dir, "state")}))
	defer func() { check(engine.Close()) }()
	run := func(name string) float64 {
		start := time.Now()
		if r := must(engine.Run(b.ctx, name)); !r.OK() {
			check(r.Err())
		}
		return millis(time.Since(start))
	}
	t := newTable("Plugins")
	run("steps")
	for range 50 * b.rounds {
		t.add("a warm step adds, ms", ours, (run("steps")-run("bare"))/steps)
	}
	t.print()
}
