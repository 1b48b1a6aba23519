package main

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/control"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
)

func (a *app) submitCommand() *cobra.Command {
	var wait bool
	cmd := a.command("submit JOB [FILE]", "Queue a task for a job, from a file or stdin", func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		client, err := a.connect(ctx, reading)
		if err != nil {
			return err
		}
		j, err := client.Job(ctx, args[0])
		if err != nil {
			return err
		}
		content, err := a.readInput(args[1], "the task", api.MaxBody)
		if err != nil {
			return err
		}

		var run *job.Run
		var task api.Task
		if j.Inbox == "" {
			run, err = client.Submit(ctx, j.Name, content)
		} else if name := filepath.Base(args[1]); args[1] == "" || args[1] == "-" {
			task, err = client.Drop(ctx, j.Name, "", content)
		} else {
			task, err = client.Drop(ctx, j.Name, name, content)
		}
		if err != nil {
			return err
		}
		if a.engine != nil {
			a.err.Say(screen.Yellow, "No daemon is running here, so the task waits for one: orchestrator serve")
		}
		switch {
		case wait:
			return a.awaitTask(ctx, client, run, task)
		case run != nil:
			return show(a, run, func() { a.out.Say(screen.Plain, "Queued run %s.", run.ID) })
		}
		return show(a, task, func() { a.out.Say(screen.Plain, "Queued %s.", filepath.Join(j.Inbox, task.Task)) })
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the run, and print its answer")
	return cmd
}

// awaitTask waits for the last run of a task, through any that a hold cuts short.
func (a *app) awaitTask(ctx context.Context, client *api.Client, run *job.Run, task api.Task) error {
	for {
		if run != nil {
			w := a.watch(client, run, a.err)
			if err := w.follow(ctx); err != nil {
				return err
			}
			client, run = w.client, w.run
			if a.err.Verdict(run); run.Continued == "" {
				return errors.Join(a.showAnswer(run, false), exitFor(run))
			}
			next, err := client.Run(ctx, run.Continued, 0)
			if run = next; err != nil {
				return err
			}
			continue
		}
		runs, err := client.History(ctx, report.Query{Job: task.Job, Task: task.Task, Limit: 1})
		if errors.Is(err, control.ErrDown) {
			client, err = a.connect(ctx, reading)
		}
		switch {
		case err != nil:
			return err
		case len(runs) > 0:
			run = runs[0]
		default:
			time.Sleep(refresh / 5)
		}
	}
}
