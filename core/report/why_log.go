package report

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/text"
)

const (
	// countedBytes is how much of a log's end is counted, which is where a loop shows.
	countedBytes = MaxChunk
	// A failure's last words are this many lines from this many bytes.
	lastLines, lastBytes = 8, 32 << 10
)

// Activity is what an agent did with its turns.
type Activity struct {
	Calls int `json:"calls"`
	// Repeated counts the calls that had been made before, with no file edited since.
	Repeated int `json:"repeated"`
	// MostRepeated is the call that was repeated most, and Times how often it was made.
	MostRepeated string `json:"most_repeated"`
	Times        int    `json:"times"`
	Denied       int    `json:"denied"`
	// Failed counts the calls whose result was an error.
	Failed int `json:"failed"`
	// Retries counts the requests that were sent to the API again.
	Retries int `json:"retries"`
	// Partial means that only the end of a long log was counted.
	Partial bool `json:"partial"`
	// Advice is the conclusion.
	Advice Advice `json:"advice"`

	// pending is the last call, if it has no result.
	pending string
}

// Advice is what to do about a run that reached a limit.
type Advice string

// The conclusions that an Activity leads to.
const (
	AdviceRaise  Advice = "raise_limit"
	AdviceNarrow Advice = "narrow_task"
	AdviceAllow  Advice = "settle_denials"
	AdviceRetry  Advice = "run_again"
)

// evidence is what the run's log adds to its verdict.
func (r *Reader) evidence(ctx context.Context, w *Why, j *job.Job) []Finding {
	run := w.Run
	limit := map[job.Reason]string{
		job.ReasonMaxTurns: "max_turns", job.ReasonBudget: "budget_usd", job.ReasonTimeout: "timeout", job.ReasonStalled: "idle_timeout",
	}[run.Reason]
	counted := run.Kind == job.KindAgent && limit != "" && len(run.Attempts) > 0
	if run.Status != job.Failed || run.StartedAt == nil || run.Kind == job.KindAgent && !counted && run.Reason != job.ReasonStepFailed {
		return nil
	}
	size := lastBytes
	if counted {
		size = countedBytes
	}
	chunk, err := r.Log(ctx, run, -int64(size), size)
	if err != nil {
		return []Finding{{Title: "Its log cannot be read", Message: text.Sentence(err)}}
	}
	entries := (&runlog.Decoder{Kind: run.Kind}).Decode(chunk)
	switch {
	case !counted:
		return lastWords(entries)
	case len(entries) == 0:
		return []Finding{{Title: "Its log is not on this machine", Message: "Without it, what the agent did cannot be counted."}}
	}
	w.Activity = count(entries)
	w.Activity.Partial = chunk.Offset > 0
	if w.Activity.pending != "" && (run.Reason == job.ReasonTimeout || run.Reason == job.ReasonStalled) {
		return []Finding{{Title: "It was stopped in the middle of a call", Message: w.Activity.pending + " had not returned."}, w.Activity.conclude(run, j, limit)}
	}
	return []Finding{w.Activity.conclude(run, j, limit)}
}

func lastWords(entries []job.Entry) []Finding {
	var lines []string
	for _, e := range entries {
		if e.Kind != job.EntryOutput {
			continue
		}
		for line := range strings.Lines(e.Text) {
			if strings.TrimSpace(line) != "" {
				lines = append(lines, line)
			}
		}
	}
	if lines = lines[max(len(lines)-lastLines, 0):]; len(lines) == 0 {
		return nil
	}
	for i := range lines {
		lines[i] = text.Line(lines[i], 300)
	}
	return []Finding{{Title: "The last that it printed", Message: strings.Join(lines, "\n")}}
}

func count(entries []job.Entry) *Activity {
	type seen struct{ edits, repeats int }
	a, calls, edits, last := &Activity{}, map[string]*seen{}, 0, ""
	for _, e := range entries {
		switch e.Kind {
		case job.EntryTool:
			a.Calls++
			a.pending, last = e.Tool+"("+e.Text+")", e.Call
			edit, key := slices.Contains([]string{"Edit", "Write", "NotebookEdit"}, e.Tool), sameCall(e)
			// Running the tests again after an edit is progress; making the same edit again is not.
			switch s := calls[key]; {
			case s == nil:
				if calls[key] = (&seen{edits: edits}); edit {
					edits++
				}
			case edit || s.edits == edits:
				a.Repeated++
				if s.repeats++; s.repeats >= a.Times {
					a.MostRepeated, a.Times = a.pending, s.repeats+1
				}
			default:
				s.edits = edits
			}
		case job.EntryDenial:
			a.Denied++
		case job.EntryRetry:
			a.Retries++
		case job.EntryResult:
			if e.Error {
				a.Failed++
			}
		}
		if e.Kind != job.EntryTool && e.Call == last {
			a.pending = ""
		}
	}
	return a
}

// sameCall is equal for calls that do the same. A model describes one command in many ways.
func sameCall(e job.Entry) string {
	var shell struct {
		Command string `json:"command"`
	}
	if json.Unmarshal([]byte(e.Input), &shell) == nil && shell.Command != "" {
		return e.Tool + " " + shell.Command
	}
	return e.Tool + " " + e.Input
}

// conclude says whether more of the limit would have helped.
func (a *Activity) conclude(run *job.Run, j *job.Job, limit string) Finding {
	f := Finding{Message: fmt.Sprintf("Of %s, %d repeated an earlier one, %d failed and %d met a denial. The API was asked again %s.",
		text.Count(a.Calls, "tool call"), a.Repeated, a.Failed, a.Denied, text.Count(a.Retries, "time"))}
	if a.Partial {
		f.Message += fmt.Sprintf(" That is in the last %s of a longer log.", humanize.IBytes(countedBytes))
	}
	if a.Times > 2 {
		f.Message += fmt.Sprintf(" It called %s %d times.", a.MostRepeated, a.Times)
	}
	// One slip is normal. A third of the calls is a pattern.
	much := func(n int) bool { return n >= 2 && 3*n >= a.Calls }
	switch {
	case much(a.Denied):
		a.Advice, f.Title = AdviceAllow, "It spent its turns on calls that were refused"
		f.Remedy = fmt.Sprintf("Raising %s would not help. Allow those calls, or say in the prompt to do without them.", limit)
	case much(a.Repeated):
		a.Advice, f.Title = AdviceNarrow, "It was going round in circles"
		f.Remedy = fmt.Sprintf("Raising %s would buy more of the same. Narrow the task, and say in the prompt when to give up and report.", limit)
	case much(a.Failed) && 2*a.Failed > a.Calls:
		a.Advice, f.Title = AdviceNarrow, "Most of its calls failed"
		f.Remedy = fmt.Sprintf("Before raising %s, read the errors: orchestrator logs %s\nThen narrow the task, or name the right files and commands in the prompt.", limit, run.ID)
	case much(a.Retries) && run.Reason != job.ReasonMaxTurns:
		// A retry takes time and can cost money, but is no turn.
		a.Advice, f.Title = AdviceRetry, "The API kept failing"
		f.Remedy = fmt.Sprintf("The task and %s may both be right. Try again: orchestrator run %s", limit, run.Job)
	case a.Calls == 0:
		a.Advice, f.Title = AdviceRaise, "It was stopped before it could do anything"
		f.Remedy = fmt.Sprintf("Raise %s in %s, or give it less input.", limit, table(run.Job))
	default:
		a.Advice, f.Title = AdviceRaise, "It was making progress"
		f.Remedy = fmt.Sprintf("Raise %s in %s%s", limit, table(run.Job), higher(run, j))
	}
	return f
}

// higher ends a sentence with a value to try, and the limit that would be met next.
func higher(run *job.Run, j *job.Job) string {
	switch {
	case j == nil || j.Agent == nil:
	case run.Reason == job.ReasonBudget && j.Agent.Budget < 2*run.Cost:
		return ", for example:  budget_usd = " + (2 * j.Agent.Budget).Decimal()
	case run.Reason == job.ReasonMaxTurns && j.Agent.MaxTurns <= run.Turns:
		advice := fmt.Sprintf(", for example:  max_turns = %d", 2*j.Agent.MaxTurns)
		if 2*run.Cost > j.Agent.Budget {
			advice += fmt.Sprintf("\nRaise budget_usd with it: this run had used %s of %s.", run.Cost, j.Agent.Budget)
		}
		return advice
	}
	return "."
}
