package core_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/job"
)

// A program runs a job by hand, and then serves the schedules until a job fires.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // It is temporary.
	config := filepath.Join(dir, "schedules.toml")
	if err := os.WriteFile(config, []byte("[jobs.greet]\nschedule = '@every 1s'\ncommand = 'echo hello'\n"), 0o600); err != nil {
		log.Fatal(err)
	}

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	engine, err := core.Open(core.Options{Config: config, StateDir: filepath.Join(dir, "state"), Ended: func(run *job.Run) {
		if run.Trigger == job.TriggerSchedule && run.OK() && ctx.Err() == nil {
			fmt.Println("on schedule:", run.Status)
			stop()
		}
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close() //nolint:errcheck // Nothing is left to record.

	run, err := engine.Run(ctx, "greet")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("by hand:", run.Status, strings.TrimSpace(run.Result))

	if err := engine.Serve(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// by hand: succeeded hello
	// on schedule: succeeded
}
