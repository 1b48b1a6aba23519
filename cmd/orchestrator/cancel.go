package main

import (
	"time"

	"github.com/spf13/cobra"
)

func (a *app) cancelCommand() *cobra.Command {
	return a.command("cancel RUN|JOB", "Stop a run, or all of a job's runs, and wait until they have ended", func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		client, err := a.connect(ctx, reading)
		if err != nil {
			return err
		}
		runs, err := client.Cancel(ctx, args[0])
		for i := range runs {
			for err == nil && !runs[i].Status.Ended() {
				runs[i], err = client.Run(ctx, runs[i].ID, time.Minute)
			}
		}
		if err != nil {
			return err
		}
		return show(a, runs, func() {
			for _, run := range runs {
				a.out.Verdict(run)
			}
		})
	})
}
