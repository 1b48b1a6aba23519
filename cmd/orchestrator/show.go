package main

import "github.com/spf13/cobra"

func (a *app) showCommand() *cobra.Command {
	return a.command("show RUN|JOB", "Show a run's verdict, steps, cost and answer", func(cmd *cobra.Command, args []string) error {
		client, err := a.connect(cmd.Context(), reading)
		if err != nil {
			return err
		}
		run, err := client.Run(cmd.Context(), args[0], 0)
		if err != nil {
			return err
		}
		return show(a, run, func() { a.out.Run(run) })
	})
}
