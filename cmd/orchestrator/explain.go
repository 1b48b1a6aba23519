package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/explain"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/schedule"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/text"
)

func (a *app) explainCommand() *cobra.Command {
	return a.command("explain JOB", "Show when a job runs, its settings and their sources, and its exact command line", func(cmd *cobra.Command, args []string) error {
		s, j, err := a.loadJob(setup.Options{Reading: true, Explain: true}, args[0])
		if err != nil {
			return err
		}
		pinned, err := a.pinnedBilling(cmd.Context(), s, j)
		if err != nil {
			return err
		}
		e := explain.Job(cmd.Context(), s, j, pinned)
		if e.Next, err = a.slots(cmd.Context(), s, j, time.Now(), 3); err != nil {
			return err
		}
		return show(a, e, func() { printExplanation(a.out, e, j.Window, queue.Zone(s.File, j)) })
	})
}

// pinnedBilling is the billing that the job's runs have pinned, if there is a history.
func (a *app) pinnedBilling(ctx context.Context, s *setup.Setup, j *job.Job) (job.Billing, error) {
	if j.Agent == nil || !s.HasHistory() {
		return "", nil
	}
	client, err := a.connect(ctx, reading)
	if err != nil {
		return "", err
	}
	status, _ := client.Job(ctx, j.Name) // A daemon may not know the job yet.
	return status.Billing, nil
}

func printExplanation(out *screen.Screen, e *explain.Explanation, window job.Window, zone *time.Location) {
	section := func(title string) { out.Say(screen.Bold, "\n%s", title) }
	table := func(rows [][]screen.Cell) {
		for i := range rows {
			rows[i] = append(screen.Cells(""), rows[i]...)
		}
		out.Uncut().Table(nil, rows)
	}

	out.Say(screen.Bold, "%s, %s", e.Job, map[job.Kind]string{job.KindAgent: "an agent job", job.KindCommand: "a command job"}[e.Kind])
	if out.Indent(screen.Plain, "  ", e.Starts...); len(e.Next) > 0 {
		out.Say(screen.Plain, "  Its next slots:")
	}
	for _, slot := range e.Next {
		if when := slot.Format(slotLayout); schedule.InWindow(window, zone, slot) {
			out.Say(screen.Plain, "    %s", when)
		} else {
			out.Say(screen.Dim, "    %s  (outside its window)", when)
		}
	}

	section("Settings")
	var rows [][]screen.Cell
	for _, s := range e.Settings {
		value := screen.Cell{Text: s.Value}
		if s.Value == "" {
			value = screen.Cell{Text: "(" + s.Unset + ")", Style: screen.Dim}
		}
		rows = append(rows, []screen.Cell{{Text: s.Key}, {Text: s.Source, Style: screen.Dim}, value})
	}
	table(rows)

	if rows = nil; len(e.Steps) > 0 {
		section("Steps")
		for _, step := range e.Steps {
			rows = append(rows, screen.Cells(step.When, step.Definition))
		}
		table(rows)
	}

	section("Environment (inherited names are this shell's; a daemon has its own)")
	names := map[string][]string{}
	for _, v := range e.Environment {
		names[v.Source] = append(names[v.Source], v.Name)
	}
	rows = nil
	for _, source := range slices.Sorted(maps.Keys(names)) {
		for line := range slices.Chunk(names[source], 4) {
			rows, source = append(rows, screen.Cells(source, strings.Join(line, " "))), ""
		}
	}
	table(rows)

	if agent := e.Agent; agent != nil {
		if section("Credential"); agent.Credential == "" {
			out.Say(screen.Red, "  none")
		} else {
			out.Say(screen.Plain, "  %s, from %s", agent.Billing, agent.Credential)
		}
		section("Rules in the file that --settings names")
		out.Indent(screen.Plain, "  allow  ", agent.Allow...)
		out.Indent(screen.Plain, "  deny   ", condensed(agent.Deny)...)
	}

	section("Command line, in " + e.Dir)
	if e.Shell != "" {
		out.Say(screen.Dim, "  given to %s:", e.Shell)
		out.Indent(screen.Plain, "  ", e.Command...)
	} else {
		out.Indent(screen.Plain, "  ", commandLine(e.Command))
	}
	if len(e.Notes)+len(e.Problems) > 0 {
		out.Say(screen.Plain, "")
	}
	out.Indent(screen.Plain, "", e.Notes...)
	out.Indent(screen.Red, "A run would fail: ", e.Problems...)
}

// condensed writes as one line the rules that close a path, and all under it, to reading and editing.
func condensed(rules []string) (lines []string) {
	unshown := map[string]bool{}
	for _, r := range rules {
		unshown[r] = true
	}
	for _, r := range rules {
		tool, path, _ := strings.Cut(strings.TrimSuffix(r, ")"), "(")
		group := []string{r, tool + "(" + path + "/**)"}
		if tool == "Read" {
			group, tool = append(group, "Edit("+path+")", "Edit("+path+"/**)"), "Read and Edit"
		}
		if !slices.ContainsFunc(group, func(r string) bool { return !unshown[r] }) {
			lines = append(lines, tool+" at or under "+path)
			for _, member := range group {
				delete(unshown, member)
			}
		} else if unshown[r] {
			lines = append(lines, r)
		}
	}
	return lines
}

// commandLine quotes arguments for a POSIX shell, and breaks the line when it gets long.
func commandLine(args []string) string {
	var lines []string
	for _, arg := range args {
		if arg = text.ShellWord(arg); lines == nil || len(lines[len(lines)-1])+len(arg) > 100 {
			lines = append(lines, arg)
		} else {
			lines[len(lines)-1] += " " + arg
		}
	}
	return strings.Join(lines, " \\\n  ")
}
