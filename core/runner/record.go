package runner

import (
	"encoding/json"
	"slices"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// masked returns a copy of the run that is fit to leave the runner.
func (r *run) masked(m job.Run) job.Run {
	mask := r.Mask.String
	verdict := func(v *job.Verdict) { v.Message, v.Remedy = mask(v.Message), mask(v.Remedy) }
	verdict(&m.Verdict)
	m.Result, m.Output = mask(m.Result), r.maskJSON(m.Output)
	m.Attempts, m.Steps, m.Denials = slices.Clone(m.Attempts), slices.Clone(m.Steps), slices.Clone(m.Denials)
	m.Links, m.Files = slices.Clone(m.Links), slices.Clone(m.Files)
	for i := range m.Attempts {
		verdict(&m.Attempts[i].Verdict)
	}
	for i := range m.Steps {
		m.Steps[i].Name, m.Steps[i].Message = mask(m.Steps[i].Name), mask(m.Steps[i].Message)
	}
	for i, d := range m.Denials {
		m.Denials[i] = job.Denial{Tool: d.Tool, Input: r.maskJSON(d.Input), Rule: mask(d.Rule)}
	}
	for i, l := range m.Links {
		m.Links[i] = job.Link{Title: mask(l.Title), URL: mask(l.URL)}
	}
	return m
}

func (r *run) maskJSON(data json.RawMessage) json.RawMessage {
	if len(data) == 0 {
		return nil
	}
	masked := r.Mask.String(string(data))
	if json.Valid([]byte(masked)) {
		return json.RawMessage(masked)
	}
	// The secret was part of the syntax, as a number is.
	quoted, _ := json.Marshal(masked)
	return quoted
}

func (r *run) snapshot() store.Record {
	record := *r.Record
	record.Run = r.masked(record.Run)
	return record
}

func (r *run) note() { r.Journal.Note(r.snapshot(), r.ending.Allowance) }

// shown is the run as a step sees it: after the job, with the verdict so far.
func (r *run) shown(phase job.Phase) *job.Run {
	shown := r.Record.Run
	if phase != job.PhaseBefore {
		shown.Verdict = r.provisional
	}
	return new(r.masked(shown))
}
