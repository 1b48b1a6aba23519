package screen

import (
	"fmt"
	"strconv"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// Mark is a verdict's sign and colour.
func Mark(v job.Verdict) (string, Style) {
	switch {
	case v.Status == job.Succeeded:
		return "✓", Green
	case v.Status == job.Failed:
		return "✗", Red
	case v.OK():
		return "○", Plain
	case !v.Status.Ended():
		return "…", Cyan
	}
	return "–", Yellow
}

// VerdictCell is a verdict with its sign.
func VerdictCell(v job.Verdict) Cell {
	mark, style := Mark(v)
	return Cell{mark + " " + v.Label(), style}
}

// Cost is a run's cost, with ~ if it is an estimate; empty for a command.
func Cost(r *job.Run) string {
	switch {
	case r.Kind != job.KindAgent || r.StartedAt == nil:
		return ""
	case r.CostEstimated:
		return "~" + r.Cost.String()
	}
	return r.Cost.String()
}

// Verdict writes how a run ended, why, and what to do.
func (s *Screen) Verdict(r *job.Run) {
	mark, style := Mark(r.Verdict)
	line := fmt.Sprintf("%s %s %s", mark, r.Job, r.Status)
	if r.StartedAt != nil {
		word := " after "
		switch r.Status {
		case job.Succeeded:
			word = " in "
		case job.Running:
			word = " for "
		}
		line += word + text.Duration(r.Duration())
	}
	if cost := Cost(r); cost != "" {
		line += ", " + cost
	}
	if r.Reason != "" {
		line += ": " + string(r.Reason)
	}
	fmt.Fprintln(s, s.Paint(style, line), s.Paint(Dim, "(run "+r.ID+")"))
	s.Indent(Plain, "  ", r.Message, r.Remedy)
	for _, link := range r.Links {
		s.Say(Plain, "  %s: %s", text.Line(link.Title, 80), text.Line(link.URL, 2000))
	}
	for _, file := range r.Files {
		s.Say(Plain, "  Kept: %s", text.Line(file.Path, 2000))
	}
}

// Run writes all of a run's record.
func (s *Screen) Run(r *job.Run) {
	s.Verdict(r)
	var rows [][]Cell
	add := func(name, value string) {
		if value != "" {
			rows = append(rows, []Cell{{name, Dim}, {Text: value}})
		}
	}
	at := func(t *time.Time) string {
		if t == nil {
			return ""
		}
		return t.Local().Format("Mon 2 Jan 2006 15:04:05 MST")
	}
	add("trigger", string(r.Trigger)+" "+r.Task+" "+r.Parent)
	add("slot", at(&r.Slot))
	add("started", at(r.StartedAt))
	add("ended", at(r.EndedAt))
	add("folder", r.Dir)
	add("machine", r.Machine)
	if r.ExitCode != nil {
		add("exit code", strconv.Itoa(*r.ExitCode))
	}
	if cost := Cost(r); cost != "" {
		add("cost", fmt.Sprintf("%s for %s%s", cost, text.Count(r.Turns, "turn"), costNote(r)))
	}
	add("session", r.SessionID)
	for _, d := range r.Denials {
		add("denied", d.Tool+" "+text.Line(string(d.Input), 1000))
	}
	fmt.Fprintln(s)
	s.Uncut().Table(nil, rows)
	s.Uncut().timeline(r)
	if answer := Answer(r); answer != "" {
		fmt.Fprintln(s)
		s.Indent(Plain, "", answer)
	}
}

func costNote(r *job.Run) (note string) {
	switch r.Billing {
	case "":
	case job.BillingSubscription:
		note = ", on the subscription (an estimate of value, not a bill)"
	default:
		note = ", billed to " + string(r.Billing)
	}
	if r.CostEstimated {
		note += "; part of it is estimated"
	}
	return note
}

// timeline lists steps and attempts in the order they began, if there is more than one.
func (s *Screen) timeline(r *job.Run) {
	if len(r.Steps)+len(r.Attempts) < 2 {
		return
	}
	took := func(start time.Time, end *time.Time) Cell {
		return Cell{Text: text.Duration((&job.Run{StartedAt: &start, EndedAt: end}).Duration())}
	}
	var rows [][]Cell
	for steps, attempts := r.Steps, r.Attempts; len(steps)+len(attempts) > 0; {
		if len(steps) > 0 && (len(attempts) == 0 || steps[0].Phase == job.PhaseBefore || steps[0].StartedAt.Before(attempts[0].StartedAt)) {
			step := steps[0]
			rows = append(rows, []Cell{{string(step.Phase), Dim}, {Text: text.Line(step.Name, 40)},
				VerdictCell(job.Verdict{Status: step.Status}), took(step.StartedAt, step.EndedAt), {Text: step.Message}})
			steps = steps[1:]
			continue
		}
		a, what := attempts[0], string(attempts[0].Cause)
		if r.Kind == job.KindAgent {
			what += ", " + a.Cost.String()
		}
		rows = append(rows, []Cell{{"attempt", Dim}, {Text: what}, VerdictCell(a.Verdict), took(a.StartedAt, a.EndedAt), {Text: a.Message}})
		attempts = attempts[1:]
	}
	fmt.Fprintln(s)
	s.Table(nil, rows)
}

// Answer is what a run gave: its structured answer if it has one.
func Answer(r *job.Run) string {
	if len(r.Output) > 0 && string(r.Output) != "null" {
		return string(r.Output)
	}
	return r.Result
}
