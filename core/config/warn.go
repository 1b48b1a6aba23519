package config

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// Warnings lists what is valid but will probably not do what was meant. They
// have lines only if the file was loaded with Explain.
func (f *File) Warnings() Problems {
	w := warner{report: newReport(f.Path), origin: f.origin, in: f, found: map[finding][]string{}}
	for _, j := range f.Jobs {
		w.job = j
		w.folder("dir", j.Dir)
		w.schedule()
		w.timers()
		w.commands()
		if j.Agent != nil {
			w.permissions()
			w.agent()
		}
	}
	return w.sorted()
}

// warner looks at one job at a time.
type warner struct {
	report
	origin
	in    *File
	job   *job.Job
	found map[finding][]string
}

// finding names a check of something that many jobs may share.
type finding struct{ key, subject string }

func (w *warner) warn(key, format string, args ...any) {
	w.at(w.place(w.job, key), format, args...)
}

// once warns of what check finds in subject, and runs it once for all jobs.
func (w *warner) once(key, subject string, check func(string) []string) {
	messages, known := w.found[finding{key, subject}]
	if !known {
		messages = check(subject)
		w.found[finding{key, subject}] = messages
	}
	for _, message := range messages {
		w.warn(key, "%s", message)
	}
}

// folder is no error: a drive may be mounted later, and a fleet shares one file.
func (w *warner) folder(key, path string) {
	if w.job.RunsOn != "" {
		return
	}
	w.once(key, path, func(path string) []string {
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
			return []string{"the folder " + path + " does not exist, and runs will fail until it does; create it, or correct the path"}
		case err != nil:
			return []string{path + ": " + cause(err).Error() + "; correct the path or its permissions"}
		case !info.IsDir():
			return []string{path + " is a file; name the folder that holds it"}
		}
		return nil
	})
}

func (w *warner) schedule() {
	if s := w.in.Schedule(w.job); s != nil && s.DayAndWeekday() {
		w.warn("schedule", "this names both a day of the month and a weekday, which means: %s; write * for one of them, or MON#1 for a month's first Monday", s.Describe())
	}
}

func (w *warner) commands() {
	look := func(at *node, c job.Command) {
		if len(c.Args) == 1 && strings.Contains(c.Args[0], " ") && !strings.ContainsAny(c.Args[0], `/\`) {
			w.at(at, "a list is run as it is, so this looks for a program named %s; remove the brackets, or make each word an item", text.TOMLString(c.Args[0]))
		}
		if strings.ContainsAny(unquoted(c.Line), "“”‘") {
			w.at(at, "this has curly quotes, which the shell takes for ordinary letters; type straight ones")
		}
	}
	look(w.place(w.job, "command"), w.job.Command)
	for i, s := range w.job.Before {
		look(w.item(w.job, "before", i), s.Command)
		look(w.item(w.job, "before", i), s.Cleanup)
	}
	for i, s := range w.job.After {
		look(w.item(w.job, "after", i), s.Command)
	}
}

// timers finds waits that the job's timeout would always cut short.
func (w *warner) timers() {
	j := w.job
	if j.Timeout == 0 {
		return
	}
	tooLong := func(at *node, what string, d time.Duration) {
		if d >= j.Timeout {
			w.at(at, "%s (%s) cannot fit in the job's timeout of %s; raise timeout, or lower this", what, text.Duration(d), text.Duration(j.Timeout))
		}
	}
	if w.source(j, "idle_timeout") != nil && j.IdleTimeout > j.Timeout {
		tooLong(w.place(j, "idle_timeout"), "idle_timeout", j.IdleTimeout)
	}
	var waiting time.Duration
	for i := 0; i < j.Retries && waiting < j.Timeout; i++ {
		waiting += waiting + j.RetryDelay
	}
	tooLong(w.place(j, "retries"), "the waiting between retries", waiting)
	for i, s := range j.Before {
		if s.Timeout > j.Timeout {
			tooLong(w.item(j, "before", i), "this step's timeout", s.Timeout)
		}
	}
	for i, s := range j.After {
		switch {
		case s.On == job.OnSuccess && s.Timeout > j.Timeout:
			tooLong(w.item(j, "after", i), "this step's timeout", s.Timeout)
		case s.Repair > 0:
			tooLong(w.item(j, "after", i), "this step's timeout, once and for each repair", min(s.Timeout, 365*24*time.Hour)*time.Duration(s.Repair+1))
		}
	}
	if j.Agent != nil {
		tooLong(w.place(j, "bash_timeout"), "a command that uses all of bash_timeout", j.Agent.BashTimeout)
		for _, name := range timerNames() {
			tooLong(w.variable(j, name), name, timer(j, name))
		}
	}
}

func (w *warner) agent() {
	j, a := w.job, w.job.Agent
	if silence := longestSilence(j, cliSilentRetry); j.IdleTimeout > 0 && j.IdleTimeout <= silence {
		w.warn("idle_timeout", "a healthy agent can be silent for %s, in a tool call or before it retries a request, and would be stopped as stalled; write idle_timeout = %s or remove it",
			text.Duration(silence), showDuration(silence+time.Minute))
	}
	if a.Bare && (a.Billing == "" || a.Billing == job.BillingSubscription) {
		w.warn("bare", `with bare the CLI cannot use a subscription, which is the first choice unless billing says otherwise; remove bare, or write billing = "api_key"`)
	}
	promptKey := "prompt"
	if a.PromptFile != "" {
		promptKey = "prompt_file"
	}
	w.once(promptKey, a.Prompt, promptTraps)
	w.once("rules_file", a.Rules, asksForHuman)
	if a.MCPConfig != "" {
		w.once("mcp_config", a.MCPConfig, mcpTraps)
	}
	if a.Schema != nil {
		w.once("schema", a.SchemaFile, func(string) []string { return schemaTraps(a.Schema) })
	}
	for _, dir := range a.AddDirs {
		w.folder("add_dirs", dir)
	}
}

func promptTraps(prompt string) []string {
	traps := asksForHuman(prompt)
	if first, _, _ := strings.Cut(text.Line(prompt, 80), " "); strings.LastIndexByte(first, '/') == 0 {
		traps = append(traps, "a prompt that starts with "+first+" may be taken for a slash command, which can succeed with no work done; say what to do in words")
	}
	return traps
}

var humanPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(` +
		`(ask|check with|confirm with|consult) (me|us|the user|a human)|` +
		`(wait for|await|ask for|get) (my|our|the user['’]s|user|human) (approval|confirmation|permission|input|reply|answer|go-ahead|ok)|` +
		`(wait for|await|ask for) (approval|confirmation|permission|clarification)|` +
		`ask (before|first)|let me (confirm|approve|decide|choose)|AskUserQuestion)\b`)
})

func asksForHuman(instructions string) []string {
	for _, match := range humanPattern().FindAllStringIndex(instructions, -1) {
		clause := strings.ToLower(instructions[max(match[0]-40, 0):match[0]])
		clause = clause[strings.LastIndexAny(clause, ".,;:!?")+1:]
		if !slices.ContainsFunc(strings.Fields(clause), isNegation) {
			return []string{text.TOMLString(instructions[match[0]:match[1]]) + " asks for a person, and nobody is there to answer; say what to do instead, such as to stop and report"}
		}
	}
	return nil
}

func isNegation(word string) bool {
	return slices.Contains([]string{"not", "never", "no", "nobody", "cannot", "without", "dont"}, word) ||
		strings.HasSuffix(word, "n't") || strings.HasSuffix(word, "n’t")
}
