package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/runlog"
)

func (a *app) logsCommand() *cobra.Command {
	var follow, full, raw bool
	cmd := a.command("logs RUN|JOB", "Show a command's output or an agent's work", func(cmd *cobra.Command, args []string) error {
		if raw && (a.json || a.out.Live) {
			return usagef("--raw is for a pipe or a file, without --json")
		}
		ctx := cmd.Context()
		client, err := a.connect(ctx, reading)
		if err != nil {
			return err
		}
		run, err := client.Started(ctx, args[0])
		if err == nil && follow && run.Status.Ended() && strings.EqualFold(args[0], run.Job) {
			run, err = nextInLine(ctx, client, run)
		}
		if err != nil {
			return err
		}
		w := a.watch(client, run, a.out)
		w.log.Full = full
		var entries job.List[job.Entry]
		if raw {
			w.take = func(chunk runlog.Chunk) error {
				_, err := a.out.Write(chunk.Data)
				return err
			}
		} else if a.json {
			w.log.Screen = a.err
			w.take = func(chunk runlog.Chunk) error {
				entries = append(entries, w.decoder.Decode(chunk)...)
				return nil
			}
		}

		if follow {
			if err = w.follow(ctx); err == nil {
				a.err.Verdict(w.run)
			}
		} else if err = w.catchUp(ctx); err == nil && w.offset == 0 {
			a.err.Say(screen.Dim, "Run %s (%s) has no output.", run.ID, run.Label())
		}
		w.log.End()
		return errors.Join(err, show(a, entries, func() {}))
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the run has its verdict")
	cmd.Flags().BoolVar(&full, "full", false, "also show an agent's prompt, thinking and whole tool results")
	cmd.Flags().BoolVar(&raw, "raw", false, "write the log byte for byte, control characters included")
	return cmd
}

// nextInLine returns the job's run that has waited longest, or if none waits, last.
func nextInLine(ctx context.Context, client *api.Client, last *job.Run) (*job.Run, error) {
	queued, err := client.History(ctx, report.Query{Job: last.Job, Status: job.Queued, Limit: queue.MaxWaiting})
	if len(queued) == 0 {
		return last, err
	}
	return queued[len(queued)-1], nil
}
