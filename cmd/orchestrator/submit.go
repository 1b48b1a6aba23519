package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core"
	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/control"
	"example.com/orchestrator/core/inbox"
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
		name, content, err := a.readTask(args[1])
		if err != nil {
			return usagef("cannot read the task: %v", err)
		}

		s := &submission{app: a, client: client}
		if j.Inbox == "" {
			s.run, err = client.Submit(ctx, j.Name, content)
		} else {
			s.task, err = client.Drop(ctx, j.Name, name, content)
			s.path = filepath.Join(j.Inbox, s.task.Task)
		}
		if err != nil {
			return err
		}
		if a.engine != nil {
			a.err.Say(screen.Yellow, "No daemon is running here, so the task waits for one: orchestrator serve")
		} else if j.Paused != "" && !wait {
			a.err.Say(screen.Yellow, "%s is paused, so the task waits. %s", j.Name, j.Paused)
		}
		switch {
		case wait:
			return s.await(ctx)
		case s.run != nil:
			return show(a, s.run, func() { a.out.Say(screen.Plain, "Queued run %s.", s.run.ID) })
		}
		return show(a, s.task, func() { a.out.Say(screen.Plain, "Queued %s.", s.path) })
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the run, and print its answer")
	return cmd
}

// readTask leaves the bytes as they are: whether they must be text depends on the job.
func (a *app) readTask(path string) (name, content string, err error) {
	file := os.Stdin
	if path != "" && path != "-" {
		if file, err = os.Open(path); err != nil {
			return "", "", err
		}
		defer file.Close()
		name = filepath.Base(path)
	} else if stdinIsTerminal() {
		a.err.Say(screen.Dim, "Type the task, then Ctrl-D (on Windows, Ctrl-Z and Enter).")
	}
	content, err = inbox.ReadAll(file)
	return name, content, err
}

// submission is a task that is waited for: a run, or a file in an inbox that will get one.
type submission struct {
	app    *app
	client *api.Client
	run    *job.Run
	task   api.Task
	path   string
}

// await waits for the task's last run, through any that a hold cuts short.
func (s *submission) await(ctx context.Context) error {
	a := s.app
	for {
		if s.run == nil {
			if err := s.findRun(ctx); err != nil {
				return err
			}
		}
		w := a.watch(s.client, s.run, a.err)
		err := w.follow(ctx)
		if s.client, s.run = w.client, nil; errors.Is(err, core.ErrNotFound) && s.path != "" {
			continue // A task that comes before it has taken its place in the queue.
		} else if err != nil {
			return err
		}
		if a.err.Verdict(w.run); w.run.Continued == "" {
			return errors.Join(a.showAnswer(w.run), exitFor(w.run))
		}
		if s.run, err = s.client.Run(ctx, w.run.Continued, 0); err != nil {
			return err
		}
	}
}

func (s *submission) findRun(ctx context.Context) error {
	for pause := refresh / 15; ; pause = min(2*pause, 2*refresh) {
		// A run is recorded before its file moves, so the file is looked at first.
		_, missing := os.Lstat(s.path)
		runs, err := s.client.History(ctx, report.Query{Job: s.task.Job, Task: s.task.Task, Limit: 1})
		if errors.Is(err, control.ErrDown) {
			s.client, err = s.app.connect(ctx, reading)
		} else if err == nil && len(runs) == 0 && errors.Is(missing, fs.ErrNotExist) {
			err = fmt.Errorf("%s was removed before its turn came", s.path)
		}
		if err != nil {
			return err
		}
		if len(runs) > 0 {
			s.run = runs[0]
			return nil
		}
		time.Sleep(pause)
	}
}
