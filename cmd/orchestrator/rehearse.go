package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/rehearse"
	"example.com/orchestrator/core/setup"
)

// rehearsed is rehearse's JSON.
type rehearsed struct {
	OK bool `json:"ok"`
	*rehearse.Report
}

func (a *app) rehearseCommand() *cobra.Command {
	var calls []string
	var expect string
	cmd := a.command("rehearse JOB", "Find out what a job's agent may do, by trying it where nothing is at stake", func(cmd *cobra.Command, args []string) error {
		expected := rehearse.Result(strings.ToLower(expect))
		switch {
		case !cmd.Flags().Changed("expect"):
		case expected != rehearse.Allowed && expected != rehearse.Denied:
			return usagef("--expect takes allowed or denied, not %q", expect)
		case len(calls) == 0:
			return usagef("--expect needs a call to judge, as in: --try 'Bash(npm test)' --expect %s", expected)
		}
		s, j, err := a.loadJob(setup.Options{Reading: true}, args[0])
		if err != nil {
			return err
		}
		if j.Agent == nil {
			return usagef("%s is a command job, which has all your powers and nothing to rehearse; see: orchestrator explain %[1]s", j.Name)
		}
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		subject, err := rehearse.Prepare(ctx, s, j)
		if err != nil {
			return err
		}
		routes := make([]rehearse.Route, len(calls))
		for i, call := range calls {
			if routes[i], err = subject.Parse(call); err != nil {
				return usagef("--try: %v", err)
			}
		}
		perform := rehearse.Ask
		if len(calls) == 0 {
			perform, routes = rehearse.Run, subject.Table()
		}
		report, err := perform(ctx, s.Pool, subject, routes)
		if err != nil {
			return err
		}

		failed := slices.DeleteFunc(slices.Clone(report.Findings), func(f rehearse.Finding) bool {
			return !f.Breach() && (expected == "" || f.Result.Meets(expected))
		})
		err = show(a, rehearsed{len(failed) == 0, report}, func() { printRehearsal(a.out, report, j.Agent.Allow, len(calls) > 0) })
		for _, f := range failed {
			if f.Breach() {
				a.err.Say(screen.Red, "%s should be closed to every agent, and is allowed. Narrow the job's shell rules or its permission_mode.", f.Call)
			} else {
				a.err.Say(screen.Red, "%s is %s, and was expected to be %s.", f.Call, f.Result, expected)
			}
		}
		if err == nil && len(failed) > 0 {
			return exit(exitFailed)
		}
		return err
	})
	cmd.Long = cmd.Short + ".\n\nThe real Claude Code is started with the job's flags in a scratch folder, and a scripted model makes the calls.\n" +
		"It needs no credential and no network, and runs no command, step, hook or MCP server of yours."
	cmd.Example = "  orchestrator rehearse bump\n  orchestrator rehearse bump --try 'Bash(git push)' --try 'Read(~/.ssh/id_ed25519)' --expect denied"
	cmd.Flags().StringArrayVar(&calls, "try", nil, "ask about this `call` instead, such as 'Bash(npm test)'; may be repeated")
	cmd.Flags().StringVar(&expect, "expect", "", "exit with 1 unless every call that is tried has this `result`: allowed or denied")
	return cmd
}

func printRehearsal(out *screen.Screen, report *rehearse.Report, allowed []string, asked bool) {
	styles := map[rehearse.Result]screen.Style{rehearse.Allowed: screen.Green, rehearse.Absent: screen.Dim, rehearse.Unknown: screen.Yellow}
	var rows [][]screen.Cell
	var doubts []string
	for _, f := range report.Findings {
		result := screen.Cell{Text: string(f.Result), Style: styles[f.Result]}
		if f.Breach() {
			result.Style = screen.Red
		}
		if !asked {
			rows = append(rows, []screen.Cell{{Text: f.Route}, result, {Text: f.Call}})
			if f.Result == rehearse.Unknown && !slices.Contains(doubts, f.Detail) {
				doubts = append(doubts, f.Detail)
			}
			continue
		}
		out.Table(nil, [][]screen.Cell{{result, {Text: f.Call}}})
		if f.Rule == "" {
			out.Indent(screen.Plain, "  ", f.Detail)
		} else {
			out.Say(screen.Plain, "  %s", rule.Advice(report.Job, allowed, f.Rule))
		}
	}
	if !asked {
		out.Table([]string{"ROUTE", "RESULT", "CALL"}, rows)
		out.Say(screen.Dim, "\nTried with Claude Code %s. Absent means that the agent does not have the tool.", report.CLIVersion)
		out.Indent(screen.Yellow, "Unknown: ", doubts...)
	}
	out.Indent(screen.Plain, "", report.Notes...)
}
