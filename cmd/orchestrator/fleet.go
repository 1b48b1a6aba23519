package main

import (
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core"
	"example.com/orchestrator/core/text"
)

func (a *app) fleetCommand() *cobra.Command {
	return parent("fleet", "Share jobs among machines", a.fleetImportCommand())
}

func (a *app) fleetImportCommand() *cobra.Command {
	cmd := a.command("import [STATE_DIR]", "Carry this machine's history and spend into the fleet", func(cmd *cobra.Command, args []string) (err error) {
		if a.engine, err = a.open(core.Options{Log: a.quietLog(), Reading: true}); err != nil {
			return err
		}
		ctx, release := interruptible(cmd.Context())
		defer release()
		got, err := a.engine.Import(ctx, args[0])
		if err != nil {
			return err
		}
		return show(a, got, func() {
			if *got == (core.Imported{}) {
				a.out.Say(screen.Plain, "The fleet has all of this history already.")
				return
			}
			a.out.Say(screen.Plain, "Imported %s with %s of logs, %s of spend that budgets count, and %s.", text.Count(got.Runs, "run"),
				humanize.IBytes(uint64(got.LogBytes)), got.Spent, text.Count(got.Notifications, "undelivered notification"))
		})
	})
	cmd.Long = cmd.Short + ".\n\nIt leaves the old history as it is and adds nothing twice, so it can be run again."
	return cmd
}
