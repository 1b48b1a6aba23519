package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/report"
)

func (a *app) whyCommand() *cobra.Command {
	return a.command("why RUN|JOB", "Say why a run failed or a job did not run, and what to do", func(cmd *cobra.Command, args []string) error {
		client, err := a.connect(cmd.Context(), reading)
		if err != nil {
			return err
		}
		why, err := client.Why(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return show(a, why, func() { printWhy(a.out, why) })
	})
}

func printWhy(s *screen.Screen, w *report.Why) {
	if w.Run == nil {
		s.Say(screen.Bold, "%s has no run on record", w.Job)
	} else {
		s.Verdict(w.Run)
	}
	section := func(style screen.Style, title string, paragraphs ...string) {
		fmt.Fprintln(s)
		s.Say(style, "%s", title)
		s.Indent(screen.Plain, "  ", paragraphs...)
	}
	for _, f := range w.Findings {
		section(screen.Bold, f.Title, f.Message, f.Remedy)
	}
	if w.Open != "" {
		section(screen.Bold, "To open a copy of the conversation on "+w.Run.Machine+", with your own permissions", w.Open)
	}
	for _, f := range w.Obstacles {
		section(screen.Yellow, "! "+f.Title, f.Message, f.Remedy)
	}
	if len(w.Starts) > 0 {
		if len(w.Obstacles) == 0 {
			w.Starts = append(w.Starts, "Nothing holds it back.")
		}
		section(screen.Bold, "What starts it", w.Starts...)
	}
}
