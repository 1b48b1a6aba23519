package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/redact"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
)

// Change is one difference between two runs.
type Change struct {
	// What is a key of the job, or "Claude Code", "the model that answered" or "the machine".
	What string `json:"what"`
	// Before and After are empty for a key that was not set.
	Before string `json:"before"`
	After  string `json:"after"`
}

// compare says what changed from the last success to a failed run, and from that run to now.
func (r *Reader) compare(tx *store.Tx, w *Why, failed *store.Record) (found []Finding) {
	if failed.Status != job.Failed || failed.StartedAt == nil {
		return nil
	}
	definition := tx.Definition(failed.Definition)
	if successes := tx.History(store.Filter{Job: failed.Job, Status: job.Succeeded, Before: failed.Seq, Limit: 1}); len(successes) > 0 {
		good := successes[0]
		w.LastSuccess = &Last{good.ID, good.Status, good.Reason, *good.EndedAt}
		w.Changes = append(surroundings(&good.Run, &failed.Run), differences(tx.Definition(good.Definition), definition)...)
		f := Finding{Title: "Changed since the last success, on " + r.when(*good.EndedAt), Message: list(w.Changes), Job: good.Job, Run: good.ID}
		if len(w.Changes) == 0 {
			f.Title, f.Message = "It last succeeded on "+r.when(*good.EndedAt), "The job's definition was the same, so look at what it works on."
		}
		found = append(found, f)
	}
	if j := r.File.Lookup(failed.Job); j != nil {
		if edits := differences(definition, r.snapshot(j)); len(edits) > 0 {
			found = append(found, Finding{Title: "The job has been edited since this run", Message: list(edits), Remedy: "Try it as it is now: orchestrator run " + j.Name})
		}
	}
	return found
}

// surroundings compares what both runs know of things outside the file.
func surroundings(before, after *job.Run) (changes []Change) {
	facts := func(run *job.Run) (version, model string) {
		for _, a := range run.Attempts {
			version = cmp.Or(a.CLIVersion, version)
			// An attempt that got no answer may only have the alias that the job asked for.
			if a.Turns > 0 {
				model = cmp.Or(a.Model, model)
			}
		}
		return version, model
	}
	oldVersion, oldModel := facts(before)
	newVersion, newModel := facts(after)
	for _, c := range []Change{{"Claude Code", oldVersion, newVersion}, {"the model that answered", oldModel, newModel}, {"the machine", before.Machine, after.Machine}} {
		if c.Before != "" && c.After != "" && c.Before != c.After {
			changes = append(changes, c)
		}
	}
	return changes
}

// differences compares two definitions, if both are known.
func differences(before, after map[string]string) (changes []Change) {
	if len(before) == 0 || len(after) == 0 {
		return nil
	}
	keys := maps.Clone(before)
	maps.Copy(keys, after)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if before[key] != after[key] {
			changes = append(changes, Change{key, before[key], after[key]})
		}
	}
	return changes
}

func list(changes []Change) string {
	const width, lead = 120, 30
	lines := make([]string, len(changes))
	for i, c := range changes {
		before, after := []rune(cmp.Or(c.Before, "not set")), []rune(cmp.Or(c.After, "not set"))
		same := 0
		for same < min(len(before), len(after)) && before[same] == after[same] {
			same++
		}
		// Long values are shown from just before where they part.
		if same > width-lead {
			before, after = append([]rune("…"), before[same-lead:]...), append([]rune("…"), after[same-lead:]...)
		}
		lines[i] = fmt.Sprintf("%s: %s → %s", c.What, text.Line(string(before), width), text.Line(string(after), width))
	}
	return strings.Join(lines, "\n")
}

// snapshot is a job's settings as a run of it would store them.
func (r *Reader) snapshot(j *job.Job) map[string]string {
	if r.Place.Fleet {
		return redact.Settings(config.Snapshot(j))
	}
	return config.Snapshot(j)
}
