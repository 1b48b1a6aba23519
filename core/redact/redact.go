// Package redact takes the file's commands out of what is written to a fleet's
// database. A command may hold a credential, and belongs to its machine's copy.
package redact

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

func digest(s string) string { return fmt.Sprintf("sha256:%.4x", sha256.Sum256([]byte(s))) }

// plain are the keys whose values are only numbers, names and choices.
const plain = ` schedule timezone follows window enabled runs_on timeout idle_timeout grace overlap catch_up jitter retries
 retry_delay pause_after model fallback_model effort access permission_mode bare trust_project allow_denials budget_usd
 daily_usd monthly_usd billing max_turns continuations session bash_timeout `

// Settings returns a job's settings with a digest for every value that is free text.
func Settings(settings map[string]string) map[string]string {
	keys, hidden := strings.Fields(plain), make(map[string]string, len(settings))
	for key, value := range settings {
		if hidden[key] = value; !slices.Contains(keys, key) {
			hidden[key] = digest(value)
		}
	}
	return hidden
}

// harmless matches a plugin's action, or a name given here.
var harmless = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([\w-]+\.[\w-]+|(before|after)\[\d+\]|sha256:[0-9a-f]+)$`)
})

// Names has what to call each of a run's command steps, by its command.
type Names map[string]string

// Steps names a job's command steps by their places, as in after[2], and any
// others that the run has by their digests. j and r may be nil.
func Steps(j *job.Job, r *job.Run) Names {
	names := Names{}
	add := func(phase job.Phase, steps []job.Step) {
		for i := range steps {
			if name := steps[i].Name(); steps[i].Plugin == "" && names[name] == "" {
				names[name] = fmt.Sprintf("%s[%d]", phase, i+1)
			}
		}
	}
	if j != nil {
		add(job.PhaseBefore, j.Before)
		add(job.PhaseAfter, j.After)
	}
	if r != nil {
		for _, step := range r.Steps {
			if names[step.Name] == "" && !harmless().MatchString(step.Name) {
				names[step.Name] = digest(step.Name)
			}
		}
	}
	return names
}

// Quoted is a step's command as messages and logs must give it, for Names to find it there.
func Quoted(command string) string { return "`" + text.Line(command, 60) + "`" }

// Text returns a message without commands.
func (n Names) Text(s string) string {
	for command, name := range n {
		s = strings.ReplaceAll(s, Quoted(command), name)
	}
	return s
}

// Run takes the commands out of a run. It shares no list with the run as it was.
func (n Names) Run(r *job.Run) {
	verdict := func(v *job.Verdict) { v.Message, v.Remedy = n.Text(v.Message), n.Text(v.Remedy) }
	verdict(&r.Verdict)
	r.Attempts, r.Steps = slices.Clone(r.Attempts), slices.Clone(r.Steps)
	for i := range r.Attempts {
		verdict(&r.Attempts[i].Verdict)
	}
	for i := range r.Steps {
		step := &r.Steps[i]
		if step.Message = n.Text(step.Message); n[step.Name] != "" {
			step.Name = n[step.Name]
		}
	}
}

// JSON is Text for a run or an event that is in JSON, where a step's command is also its name.
func (n Names) JSON(s string) string {
	for command, name := range n {
		s = strings.ReplaceAll(s, string(inJSON(Quoted(command))), name)
		s = strings.ReplaceAll(s, `"name": "`+string(inJSON(command))+`"`, `"name": "`+name+`"`)
	}
	return s
}

// Log takes the commands out of whole lines of an agent's log, keeping every offset.
func (n Names) Log(lines []byte) []byte {
	for command, name := range n {
		was := inJSON(Quoted(command))
		lines = bytes.ReplaceAll(lines, was, fmt.Appendf(nil, "%-*.*s", len(was), len(was), name))
	}
	return lines
}

func inJSON(s string) []byte {
	data, _ := json.Marshal(s) // A string cannot fail.
	return data[1 : len(data)-1]
}
