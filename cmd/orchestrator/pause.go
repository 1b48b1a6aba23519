package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
)

func (a *app) pauseCommand() *cobra.Command {
	return a.command("pause [JOB]", "Keep a job, or every job, from starting by itself", a.setPaused(true))
}

func (a *app) unpauseCommand() *cobra.Command {
	return a.command("unpause [JOB]", "Lift a job's pause and the hold on its credential, or all of them", a.setPaused(false))
}

func (a *app) setPaused(paused bool) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, name := cmd.Context(), args[0]
		if cmd.Flags().NArg() > 0 && name == "" {
			return usagef("the job's name is empty; leave it out to mean every job")
		}
		client, err := a.connect(ctx, reading)
		if err == nil {
			err = client.SetPaused(ctx, name, paused)
		}
		if err != nil {
			return err
		}
		if name != "" && !paused {
			if j, err := client.Job(ctx, name); err == nil && j.Paused != "" {
				a.err.Say(screen.Yellow, "%s has no pause of its own now, but every job is paused. Lift that with: orchestrator unpause", j.Name)
				return exit(exitFailed)
			}
		}
		return show(a, map[string]bool{"paused": paused}, func() {
			if paused {
				a.out.Say(screen.Plain, "Paused %s. Runs under way go on.", cmp.Or(name, "every job"))
			} else {
				a.out.Say(screen.Plain, "Unpaused %s.", cmp.Or(name, "every job"))
			}
		})
	}
}
