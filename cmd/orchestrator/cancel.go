package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

func (a *app) cancelCommand() *cobra.Command {
	return a.command("cancel RUN|JOB", "Stop a run, or all of a job's runs, and wait until they have ended", func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		client, err := a.connect(ctx, reading)
		if err != nil {
			return err
		}
		runs, err := client.Cancel(ctx, args[0])
		if errors.Is(err, core.ErrNotFound) {
			if j, unknown := client.Job(ctx, args[0]); unknown == nil {
				err = usagef("there is nothing to cancel: %s has not run yet", j.Name)
			}
		}
		// A run may end at any moment, so finding it ended is no fault of the caller's.
		if errors.Is(err, core.ErrInvalid) {
			a.err.Say(screen.Plain, "%s", text.Sentence(err))
			err = nil
		}
		for i := range runs {
			for err == nil && !runs[i].Status.Ended() {
				runs[i], err = client.Run(ctx, runs[i].ID, time.Minute)
			}
		}
		if err != nil {
			return err
		}
		return show(a, job.List[*job.Run](runs), func() {
			for _, run := range runs {
				a.out.Verdict(run)
			}
		})
	})
}
