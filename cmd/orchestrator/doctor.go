package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/doctor"
	"example.com/orchestrator/core/text"
)

func (a *app) doctorCommand() *cobra.Command {
	var live bool
	cmd := a.command("doctor", "Find what would stop the jobs on this machine, and how to fix it", func(cmd *cobra.Command, _ []string) error {
		ctx, release := interruptible(cmd.Context())
		defer release()
		client, err := a.connect(ctx, reading)
		if err != nil {
			return err
		}
		status, err := client.Status(ctx)
		if err != nil {
			return err
		}
		report, err := client.Doctor(ctx, live)
		if err != nil {
			return err
		}
		report.Add(doctor.Service(ctx, status.Config, status.StateDir)...)
		if err := show(a, report, func() { a.printFindings(report) }); err != nil || report.OK {
			return err
		}
		return exit(exitFailed)
	})
	cmd.Flags().BoolVar(&live, "live", false, "also make one smallest real request, with a budget of $0.05")
	return cmd
}

func (a *app) printFindings(report *doctor.Report) {
	width := 0
	for _, f := range report.Findings {
		width = min(max(width, len(f.Subject)), 24)
	}
	margin := strings.Repeat(" ", width+4)
	for _, f := range report.Findings {
		mark, style := "✓", screen.Green
		switch f.Level {
		case doctor.Warning:
			mark, style = "!", screen.Yellow
		case doctor.Problem:
			mark, style = "✗", screen.Red
		}
		first, rest, _ := strings.Cut(f.Message, "\n")
		fmt.Fprintln(a.out, a.out.Paint(style, fmt.Sprintf("%s %-*s ", mark, width, f.Subject)), a.out.Paint(screen.Plain, first))
		a.out.Indent(screen.Plain, margin, rest)
		if f.Fix != "" {
			a.out.Indent(screen.Bold, margin, "Fix: "+f.Fix)
		}
	}
	where := "this shell's environment, since no daemon is up"
	if report.Daemon {
		where = "the daemon's environment"
	}
	a.out.Say(screen.Plain, "\n%s and %s, in %s.", text.Count(report.Count(doctor.Problem), "problem"), text.Count(report.Count(doctor.Warning), "warning"), where)
}
