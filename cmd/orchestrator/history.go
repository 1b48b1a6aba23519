package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/text"
)

func (a *app) historyCommand() *cobra.Command {
	var query report.Query
	cmd := a.command("history [JOB]", "List runs, newest first", func(cmd *cobra.Command, args []string) error {
		if query.Job = args[0]; query.Limit < 1 {
			return usagef("-n must be 1 or more")
		}
		client, err := a.connect(cmd.Context(), reading)
		if err != nil {
			return err
		}
		runs, err := client.History(cmd.Context(), query)
		if err != nil {
			return err
		}
		return show(a, runs, func() {
			if len(runs) == 0 {
				a.err.Say(screen.Plain, "No runs.")
				return
			}
			var rows [][]screen.Cell
			for _, r := range runs {
				took := ""
				if r.StartedAt != nil {
					took = text.Duration(r.Duration())
				}
				rows = append(rows, append(
					append(screen.Cells(r.ID, r.Job, screen.Clock(r.Slot.Truncate(time.Second), time.Now())), screen.VerdictCell(r.Verdict)),
					screen.Cells(took, screen.Cost(r), text.Line(cmp.Or(r.Message, screen.Answer(r)), 200))...))
			}
			a.out.Table([]string{"RUN", "JOB", "SLOT", "VERDICT", "TOOK", "COST", ""}, rows)
		})
	})
	cmd.Flags().IntVarP(&query.Limit, "count", "n", 20, "how many runs")
	cmd.Flags().StringVar((*string)(&query.Status), "status", "", "only runs with this `status`, such as failed")
	return cmd
}
