package main

import (
	"encoding/csv"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/text"
)

func (a *app) costCommand() *cobra.Command {
	var days int
	var asCSV bool
	cmd := a.command("cost", "Show spend by day, job and model, against the caps", func(cmd *cobra.Command, _ []string) error {
		if days < 1 || days > report.MaxDays {
			return usagef("--days must be from 1 to %d", report.MaxDays)
		}
		if asCSV && a.json {
			return usagef("give --csv or --json, not both")
		}
		client, err := a.connect(cmd.Context(), reading)
		if err != nil {
			return err
		}
		cost, err := client.Cost(cmd.Context(), days, asCSV)
		if err != nil {
			return err
		}
		if asCSV {
			return a.writeCSV(cost)
		}
		return show(a, cost, func() { a.printCost(cost) })
	})
	cmd.Flags().IntVar(&days, "days", 30, "how many days to cover, today included")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "write a row for each day, job and model")
	return cmd
}

func (a *app) writeCSV(cost *report.Cost) error {
	records := [][]string{{"day", "job", "model", "billing", "cost_usd", "estimated_usd"}}
	for _, row := range cost.Rows {
		records = append(records, []string{row.Day, literal(row.Job), literal(row.Model), string(row.Billing), row.Amount.Decimal(), row.Estimated.Decimal()})
	}
	return csv.NewWriter(a.out).WriteAll(records)
}

// literal keeps a spreadsheet from taking text for a formula.
func literal(s string) string {
	if s = text.Line(s, 200); strings.IndexAny(s, "=+-@") == 0 {
		return "'" + s
	}
	return s
}

func (a *app) printCost(cost *report.Cost) {
	a.out.Table(nil, append(accountRows(cost.Caps), screen.Cells("month, at this pace", cost.Projected.String(), "")))
	if cost.Total.Amount == 0 {
		a.out.Say(screen.Plain, "\nNothing was spent in the last %s.", text.Count(len(cost.Days), "day"))
		return
	}
	days := cost.Days
	for days[0].Amount == 0 {
		days = days[1:]
	}
	a.chart("DAY", days)
	a.chart("JOB", cost.Jobs)
	a.chart("MODEL", cost.Models)
	a.out.Say(screen.Plain, "\n%s in the last %s.", cost.Total.Amount, text.Count(len(cost.Days), "day"))
	if amount := cost.Total.Subscription; amount > 0 {
		a.out.Say(screen.Plain, "%s of it was on a subscription: an estimate of value at API prices, not a bill.", amount)
	}
	if amount := cost.Total.Estimated; amount > 0 {
		a.out.Say(screen.Plain, "%s of it is from attempts whose cost had to be estimated.", amount)
	}
}

func (a *app) chart(title string, sums []report.Sum) {
	var dearest job.Money
	for _, sum := range sums {
		dearest = max(dearest, sum.Amount)
	}
	var rows [][]screen.Cell
	for _, sum := range sums {
		bar := screen.Bar(sum.Amount.Dollars(), dearest.Dollars(), barWidth)
		if sum.Subscription > 0 {
			bar += " " + sum.Subscription.String() + " of it subscription value"
		}
		rows = append(rows, screen.Cells(sum.Name, sum.Amount.String(), bar))
	}
	fmt.Fprintln(a.out)
	a.out.Table([]string{title, "SPENT", ""}, rows)
}
