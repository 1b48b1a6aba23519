package web

import (
	"slices"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/text"
)

type runView struct {
	*job.Run
	Why *report.Why
	// Known means that the job is still in the file.
	Known, Resumable bool
	Structured       string
	Stages           []stage
	Diff             *diff
	Log              *transcript
}

// stage is a step or an attempt.
type stage struct {
	Phase, Name, Message, Took string
	Verdict                    badge
	at                         time.Time
}

func runPage(r *request) (*runView, error) {
	why, err := r.reader.Why(r.Context(), r.PathValue("run"))
	if err != nil {
		return nil, err
	}
	run := why.Run
	if run == nil {
		return nil, report.Refusal(report.ErrNotFound, "%s has not run yet", why.Job)
	}
	j := r.reader.File.Lookup(run.Job)
	v := &runView{Run: run, Why: why, Known: j != nil, Stages: stages(run), Diff: readDiff(r, run)}
	v.Resumable = j != nil && j.Agent != nil && run.Status.Ended() && run.SessionID != ""
	if string(run.Output) != "null" {
		v.Structured = indent(run.Output)
	}
	if r.title, r.refresh = run.Job+" "+run.Label(), 1; run.Status.Ended() {
		r.refresh = 15
	}
	v.Log, err = readTranscript(r, run)
	return v, err
}

// stages is empty for a run of one attempt, of which the verdict says it all.
func stages(run *job.Run) (all []stage) {
	took := func(start time.Time, end *time.Time) string {
		return text.Duration((&job.Run{StartedAt: &start, EndedAt: end}).Duration())
	}
	for _, s := range run.Steps {
		all = append(all, stage{string(s.Phase), s.Name, s.Message, took(s.StartedAt, s.EndedAt), sign(s.Status, ""), s.StartedAt})
	}
	for _, a := range run.Attempts {
		s := stage{"attempt", string(a.Cause), a.Message, took(a.StartedAt, a.EndedAt), sign(a.Status, a.Reason), a.StartedAt}
		if run.Kind == job.KindAgent {
			s.Took += " · " + a.Cost.String()
		}
		all = append(all, s)
	}
	if len(all) < 2 {
		return nil
	}
	slices.SortStableFunc(all, func(a, b stage) int { return a.at.Compare(b.at) })
	return all
}
