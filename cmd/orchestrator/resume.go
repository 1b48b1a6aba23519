package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/job"
)

func (a *app) resumeCommand() *cobra.Command {
	var message string
	cmd := a.command("resume RUN|JOB", "Go on with an agent's conversation, under the job's present definition", func(cmd *cobra.Command, args []string) error {
		return a.attend(cmd.Context(), func(ctx context.Context, client *api.Client) (*job.Run, error) {
			return client.Resume(ctx, args[0], message)
		})
	})
	cmd.Long = cmd.Short + `.

This makes a new run with a whole new budget_usd, so first mend what stopped the
old one. A job's name stands for its latest run that started.`
	cmd.Flags().StringVarP(&message, "message", "m", "", "what to tell the agent (default: to go on where it stopped)")
	return cmd
}
