package config

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/orchestrator/core/config/document"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

var stepKeys = sync.OnceValue(func() keys[job.Step] {
	use := textual("text", func(_ *loader, s string) (string, error) {
		if plugin, action, _ := strings.Cut(strings.TrimSpace(s), "."); plugin == "" || action == "" {
			return "", errors.New(`write the plugin and its action, as in use = "git.diff"`)
		}
		return s, nil
	})
	return keys[job.Step]{
		field("command", command(), func(s *job.Step) *job.Command { return &s.Command },
			"Before a run, its stdout is the job's input. After one, it gets the run's JSON on stdin. A non-zero exit fails the run"),
		{
			name: "use", label: use.label, schema: use.schema,
			doc: "A plugin's action, such as `git.diff`, instead of a command. Every key of the step that is not in this table is one of its options",
			read: func(l *loader, n *node, s *job.Step) {
				if name, ok := use.read(l, n); ok {
					s.Plugin, s.Action = l.splitAction(name)
				}
			},
			show: func(s *job.Step) string {
				if s.Plugin == "" {
					return ""
				}
				return text.TOMLString(s.Name())
			},
		},
		env(func(s *job.Step) *environment { return &s.Env }, "Variables for this step alone; they never reach the agent"),
		field("timeout", quiet(orNone(duration())), func(s *job.Step) *time.Duration { return &s.Timeout },
			"A limit for this step").otherwise("what is left of the job's"),
		field("on", choice(job.OnSuccess, job.OnFailure, job.OnAlways), func(s *job.Step) *job.On { return &s.On },
			"After steps only: the endings that it runs on").otherwise("`success`"),
		field("skip_if_empty", quiet(boolean()), func(s *job.Step) *bool { return &s.SkipIfEmpty },
			"Before commands only: no output ends the run as `nothing_to_do`, at no cost").otherwise("`false`"),
		field("cleanup", command(), func(s *job.Step) *job.Command { return &s.Cleanup },
			"Before commands only: a command that undoes it, however the run ends"),
		field("repair", quiet(whole(0, 100, "")), func(s *job.Step) *int { return &s.Repair },
			"An agent's after steps only: send a failure's output back to the agent and try again, up to this many times").otherwise("`0`"),
	}
})

func step(phase job.Phase) form[job.Step] {
	return form[job.Step]{"step", ref("step"), func(l *loader, n *node) (job.Step, bool) {
		before := l.count
		s := l.step(n, phase)
		return s, l.count == before
	}, func(s job.Step) string {
		return showTable(append(stepKeys().inline(&s), showEntries(s.Options, showOption)...)...)
	}}
}

func (l *loader) step(table *node, phase job.Phase) (s job.Step) {
	if table.Kind == document.String {
		l.at(table, "a step is a table; write { command = %s }", table.Describe())
		return s
	}
	if !l.is(table, document.Table, `a step such as { command = "npm test" }`) {
		return s
	}
	if phase == job.PhaseAfter {
		s.On = job.OnSuccess
	}
	before, use := l.count, table.Get("use")
	var options []*node
	stepKeys().read(l, table, &s, func(n *node) bool {
		options = append(options, n)
		return use != nil
	})
	l.exclusive(table, "command", "use")
	if use == nil && table.Get("command") == nil && l.count == before && !table.Partial {
		l.at(table, `a step needs command = "…" or use = "plugin.action"`)
	}
	refuse := func(key string, wrong bool, message string) {
		if n := table.Get(key); n != nil && wrong {
			l.at(n, "%s", message)
		}
	}
	isBefore := phase == job.PhaseBefore
	refuse("on", isBefore, "a before step always runs; remove this, or move the step to after")
	refuse("repair", isBefore, "only an after step can hand its failure to the agent; move the step to after")
	refuse("repair", s.Repair > 0 && s.On == job.OnFailure, `a step with on = "failure" runs when it is too late to repair; remove one of the two`)
	refuse("skip_if_empty", !isBefore || use != nil, "this is for a command in before; remove it")
	refuse("cleanup", !isBefore, `this undoes a command in before; to tidy up after every run, add a step with on = "always"`)
	refuse("cleanup", isBefore && use != nil, "a plugin cleans up after itself; remove this")
	if s.Plugin != "" {
		action := l.action(use, s.Plugin, s.Action, phase)
		s.Options = l.readOptions(table, options, action, stepKeys().names())
		if action != nil {
			s.Action = action.Name
		}
	}
	return s
}

// checkSteps checks what depends on the job, since steps may come from [defaults].
func (l *loader) checkSteps(j *job.Job) {
	steps := slices.Concat(j.Before, j.After)
	for i := range steps {
		s := &steps[i]
		place := func() *node {
			if i < len(j.Before) {
				return l.item(j, "before", i)
			}
			return l.item(j, "after", i-len(j.Before))
		}
		if s.Repair > 0 && j.Agent == nil {
			l.at(place().Get("repair"), "repair hands a failure to an agent, and this job runs a command; remove it, or use retries")
		}
		if j.Agent != nil && s.On == job.OnSuccess && s.Repair == 0 && slices.ContainsFunc(steps[i+1:], func(later job.Step) bool { return later.Repair > 0 }) {
			l.at(place(), "a later step's repair would change the work after this step has run; if it must happen once, move it after the last step with repair, and if it is a check that can run again, give it repair = 1")
		}
		action := findAction(l.actions[s.Plugin], s.Action)
		if action == nil || action.Requires == "" || l.source(j, "before") != nil && j.Before == nil {
			continue
		}
		if !slices.ContainsFunc(steps[:i], func(earlier job.Step) bool { return earlier.Plugin != "" && earlier.Name() == action.Requires }) {
			l.at(place(), "%s needs an earlier step; add { use = %q } to the before of %s", s.Name(), action.Requires, j.Name)
		}
	}
}
