package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/control"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/service"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/text"
)

func (a *app) stopCommand() *cobra.Command {
	var now bool
	cmd := a.command("stop", "Stop the daemon once its running jobs have finished", func(cmd *cobra.Command, _ []string) error {
		stopped, err := a.stop(cmd.Context(), now)
		if err != nil {
			return err
		}
		return show(a, map[string]bool{"stopped": stopped}, func() {
			if stopped {
				a.out.Say(screen.Plain, "Stopped.")
			} else {
				a.out.Say(screen.Plain, "The daemon is not running.")
			}
		})
	})
	cmd.Flags().BoolVar(&now, "now", false, "interrupt the running jobs instead of waiting for them")
	return cmd
}

// stop returns when the daemon's process has ended, and reports whether there was one.
func (a *app) stop(ctx context.Context, now bool) (bool, error) {
	client, err := a.dial(ctx)
	if errors.Is(err, control.ErrDown) {
		var s *setup.Setup
		if s, err = a.load(setup.Options{Reading: true}); err != nil {
			return false, err
		}
		if client, err = api.Dial(ctx, s.StateDir); errors.Is(err, control.ErrDown) {
			return service.CancelRestart(s.StateDir)
		}
	}
	if err != nil {
		return false, err
	}
	status, err := client.Status(ctx)
	if err != nil {
		return false, err
	}
	if _, err := client.Stop(ctx, now); err != nil && !errors.Is(err, control.ErrDown) && status.Daemon != nil {
		return false, err
	}
	running := 0
	for _, j := range status.Jobs {
		running += j.Running
	}
	if running > 0 && !now {
		a.err.Say(screen.Plain, "Waiting for %s to finish. To interrupt instead: orchestrator stop --now", text.Count(running, "run"))
	}
	for status.Daemon != nil && (process.Identity{PID: status.Daemon.PID, Start: status.Daemon.Start}).Alive() {
		time.Sleep(10 * time.Millisecond)
	}
	return true, nil
}
