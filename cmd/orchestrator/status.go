package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
)

func (a *app) statusCommand() *cobra.Command {
	return a.command("status", "Show every job, and what needs you", func(cmd *cobra.Command, _ []string) error {
		client, err := a.connect(cmd.Context(), reading)
		if err != nil {
			return err
		}
		s, err := client.Status(cmd.Context())
		if err != nil {
			return err
		}
		return show(a, s, func() { a.printStatus(s) })
	})
}

func (a *app) printStatus(s *report.Status) {
	now, state := s.At.Local(), "not being served"
	if d := s.Daemon; d != nil && d.Stopping {
		state = fmt.Sprintf("stopping (pid %d)", d.PID)
	} else if d != nil {
		state = fmt.Sprintf("served since %s (pid %d)", screen.Clock(d.Since.Truncate(time.Minute), now), d.PID)
	}
	if s.Fleet != nil && s.Daemon == nil {
		state = "in a fleet, with no daemon on this machine"
	}
	a.out.Say(screen.Bold, "%s: %s", s.Config, state)
	if len(s.Fleet) > 0 {
		fmt.Fprintln(a.out)
		a.out.Table([]string{"MACHINE", "ROLE", "STATE", "RUNNING", "FILE", "LABELS"}, nodeRows(s.Fleet, now))
	}

	var rows [][]screen.Cell
	agents := false
	for _, j := range s.Jobs {
		last, success := screen.Cell{Text: "never run", Style: screen.Dim}, "never"
		if j.Last != nil {
			last = screen.VerdictCell(j.Last.Verdict())
		}
		if j.LastSuccess != nil {
			success = screen.Ago(*j.LastSuccess, now)
		}
		rows = append(rows, []screen.Cell{{Text: j.Name}, last, {Text: success}, {Text: nextOf(j, now)}, {Text: doing(j), Style: screen.Cyan}})
		agents = agents || j.Kind == job.KindAgent
	}
	if len(rows) > 0 {
		fmt.Fprintln(a.out)
		a.out.Table([]string{"JOB", "LAST VERDICT", "LAST SUCCESS", "NEXT", "NOW"}, rows)
	}

	if agents {
		rows = accountRows(s.Budget)
		read := slices.DeleteFunc(slices.Clone(s.Credentials), func(c *store.Credential) bool { return c.Allowance == nil })
		for _, c := range read {
			whose := ""
			if len(read) > 1 {
				whose = c.Name + ": "
			}
			rows = slices.Concat(rows, quotaRows(whose+"5-hour", c.Allowance.FiveHour, now), quotaRows(whose+"7-day", c.Allowance.SevenDay, now))
		}
		fmt.Fprintln(a.out)
		a.out.Table(nil, rows)
	}
	for _, f := range s.Attention {
		fmt.Fprintln(a.out)
		a.out.Say(screen.Yellow, "! %s", f.Title)
		a.out.Indent(screen.Plain, "  ", f.Message, f.Remedy)
	}
}

func nodeRows(nodes []report.Node, now time.Time) (rows [][]screen.Cell) {
	for _, n := range nodes {
		state, file := screen.Cell{Text: n.State}, screen.Cell{Text: "same"}
		if n.State != "stopping" {
			state.Text += " since " + screen.Clock(n.Since.Truncate(time.Minute), now)
		}
		if n.State != "up" {
			state.Style = screen.Yellow
		}
		if n.Differs {
			file = screen.Cell{Text: "differs", Style: screen.Yellow}
		}
		if n.Here {
			n.Machine += " (here)"
		}
		rows = append(rows, []screen.Cell{{Text: n.Machine}, {Text: string(n.Role)}, state, {Text: fmt.Sprint(n.Running)}, file, {Text: strings.Join(n.Labels, ", ")}})
	}
	return rows
}

func nextOf(j report.JobStatus, now time.Time) string {
	switch {
	case !j.Enabled:
		return "disabled"
	case j.Paused != "":
		return "paused"
	case j.Next != nil:
		return screen.Clock(*j.Next, now) + ", in " + text.Duration(j.Next.Sub(now).Truncate(time.Second)+time.Second)
	case j.Inbox != "":
		return "on a task"
	case j.Follows != "":
		return "after " + j.Follows
	case len(j.Schedule) > 0:
		return "after a reboot"
	}
	return "by hand"
}

func doing(j report.JobStatus) string {
	var parts []string
	if j.Running == 1 {
		parts = append(parts, "running")
	} else if j.Running > 1 {
		parts = append(parts, fmt.Sprint(j.Running, " running"))
	}
	if j.Queued > 0 {
		parts = append(parts, fmt.Sprintf("%d queued. %s", j.Queued, j.Waiting))
	}
	return strings.Join(parts, ", ")
}

const barWidth = 20

func accountRows(accounts []budget.Account) (rows [][]screen.Cell) {
	for _, account := range accounts {
		name, amount, bar := "today", account.Spent.String(), ""
		if account.Period == budget.Monthly {
			name = "this month"
		}
		if account.Cap > 0 {
			amount, bar = amount+" of "+account.Cap.String(), screen.Bar(account.Spent.Dollars(), account.Cap.Dollars(), barWidth)
		}
		if account.Reserved > 0 {
			bar += " and " + account.Reserved.String() + " reserved"
		}
		rows = append(rows, screen.Cells(account.Job+" spent "+name, amount, bar))
	}
	return rows
}

// quotaRows is empty once the reading's reset has passed.
func quotaRows(name string, q job.Quota, now time.Time) [][]screen.Cell {
	if !q.ResetsAt.After(now) {
		return nil
	}
	return [][]screen.Cell{screen.Cells(name+" allowance", fmt.Sprintf("%.0f%% used", q.Percent),
		screen.Bar(q.Percent, 100, barWidth)+" resets "+screen.Clock(q.ResetsAt.Truncate(time.Minute), now))}
}
