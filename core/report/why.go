package report

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
)

// Why explains how a run ended and, for a job, what keeps it from running.
type Why struct {
	Job string `json:"job"`
	// Run is the run that was asked about, or the job's latest; null if it has none.
	Run *job.Run `json:"run"`
	// Findings explain the run, and go beyond its own message and remedy.
	Findings job.List[Finding] `json:"findings"`
	// Activity is counted for an agent that ran out of turns, money or time.
	Activity *Activity `json:"activity"`
	// LastSuccess is the last success before a failed run, and Changes how the two differ.
	LastSuccess *Last            `json:"last_success"`
	Changes     job.List[Change] `json:"changes"`
	// Open is a command line that opens the run's conversation in claude, on the run's machine.
	Open string `json:"open"`

	// The rest is set only when a job was named. Obstacles are what holds it
	// back now, Starts says in sentences what starts it, and Next is its next slot.
	Obstacles job.List[Finding] `json:"obstacles"`
	Starts    job.List[string]  `json:"starts"`
	Next      *time.Time        `json:"next"`
}

// Why explains a run, given a unique prefix of its id, or a job and its latest run.
func (r *Reader) Why(ctx context.Context, ref string) (*Why, error) {
	w := &Why{}
	var later []Finding
	err := r.Store.Read(ctx, func(tx *store.Tx) error {
		name, j := r.jobName(ref)
		record, err := r.find(tx, ref)
		switch {
		case err == nil:
			w.Job, w.Run = record.Job, r.current(tx, record)
			later = r.compare(tx, w, record)
		case j != nil || r.Broken != nil && ref != "" && errors.Is(err, ErrNotFound):
			// A broken file may well have a job of this name.
			w.Job = name
		default:
			return err
		}
		if w.Job == name {
			r.whyNot(tx, w, j)
		} else if w.Run.Status == job.Queued {
			later = append(later, r.daemonObstacles(true)...)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if w.Run != nil {
		j := r.File.Lookup(w.Job)
		w.Findings = slices.Concat(r.evidence(ctx, w, j), denials(w.Run, j), later, meaning(w.Run))
		w.Open = r.open(w.Run, j)
	}
	return w, nil
}

// maxDenied bounds the refused calls that are explained one by one.
const maxDenied = 10

// denials gives the narrowest rule for each refused call, unless the run's
// remedy has it already. A run can meet denials and end for another reason.
func denials(run *job.Run, j *job.Job) (found []Finding) {
	var allowed []string
	if j != nil && j.Agent != nil {
		allowed = j.Agent.Allow
	}
	for _, d := range run.Denials {
		quoted := text.TOMLString(d.Rule)
		f := Finding{Title: "The agent was refused " + d.Tool, Message: text.Line(string(d.Input), 300)}
		switch {
		case d.Rule != "" && slices.Contains(allowed, d.Rule):
			f.Remedy = fmt.Sprintf("The job has %s in allow now, so the next run may make this call.", quoted)
		case run.Reason == job.ReasonPermissionDenied && (d.Rule == "" || strings.Contains(run.Remedy, quoted)):
			continue
		case d.Rule == "":
			f.Remedy = "No allow rule would let it through. Say in the prompt what to do instead, or move that work to a step."
		default:
			f.Remedy = rule.Advice(run.Job, allowed, d.Rule)
		}
		if !slices.Contains(found, f) {
			found = append(found, f)
		}
	}
	if more := len(found) - maxDenied; more > 0 {
		found = append(found[:maxDenied], Finding{Title: "It was refused " + text.Count(more, "more call"), Remedy: "See them: orchestrator show " + run.ID})
	}
	return found
}
