// Package explain says what a job will do, from the file alone: when, with
// which settings, and as what command line. It shows no variable's value.
package explain

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/text"
)

// Explanation is all that is known of a job before it runs.
type Explanation struct {
	Job  string   `json:"job"`
	Kind job.Kind `json:"kind"`
	// Starts has a sentence for each thing that starts the job or holds it back.
	Starts job.List[string] `json:"starts"`
	// Next is for the caller to fill in, since @every needs the history.
	Next        job.List[time.Time]      `json:"next"`
	Settings    job.List[config.Setting] `json:"settings"`
	Steps       job.List[Step]           `json:"steps"`
	Environment job.List[Variable]       `json:"environment"`
	Dir         string                   `json:"dir"`
	// Command is the program and its arguments or, with Shell, one line for that.
	Command job.List[string] `json:"command"`
	Shell   string           `json:"shell,omitempty"`
	Agent   *Agent           `json:"agent"`
	// Problems would stop a run. Notes are what else a reader should know.
	Problems job.List[string] `json:"problems"`
	Notes    job.List[string] `json:"notes"`
}

// Step is a step with the moment at which it runs.
type Step struct {
	When string `json:"when"`
	Name string `json:"name"`
	// Definition is the step as TOML.
	Definition string `json:"definition"`
}

// Variable is a name in the environment of the job's command or agent.
type Variable struct {
	Name   string `json:"name"`
	Source string `json:"source"`
}

// Agent is what Claude Code is given besides its flags.
type Agent struct {
	CLIVersion string      `json:"cli_version"`
	Billing    job.Billing `json:"billing"`
	// Credential says where the credential comes from, or is empty if there is none.
	Credential string           `json:"credential"`
	Tools      job.List[string] `json:"tools"`
	Allow      job.List[string] `json:"allow"`
	Deny       job.List[string] `json:"deny"`
}

// Job explains a job of a file that was loaded with Explain. Pinned is the
// billing that earlier runs chose, if any.
func Job(ctx context.Context, s *setup.Setup, j *job.Job, pinned job.Billing) *Explanation {
	e := &Explanation{Job: j.Name, Kind: j.Kind(), Starts: starts(s.File, j), Steps: steps(j), Dir: j.Dir}
	// The steps and the environment have sections of their own, and here only their source.
	for _, setting := range s.File.Settings(j) {
		if n, ok := map[string]int{"before": len(j.Before), "after": len(j.After)}[setting.Key]; ok {
			setting.Value = text.Count(n, "step")
		} else if setting.Key == "env" {
			setting.Value = text.Count(len(j.Env), "variable")
		}
		e.Settings = append(e.Settings, setting)
	}
	env := s.PreviewEnv(j)
	switch {
	case j.Agent != nil:
		e.agent(ctx, s, j, pinned)
		return e
	case j.Command.Line == "":
		e.Command = j.Command.Args
	case runtime.GOOS == "windows":
		e.Command, e.Shell = []string{j.Command.Line}, cmp.Or(j.Shell, "cmd")
	default:
		e.Command, e.Shell = []string{j.Command.Line}, cmp.Or(j.Shell, "/bin/sh")
	}
	e.Environment = variables(j, env, s.Environ.Base(j), nil)
	return e
}

func (e *Explanation) agent(ctx context.Context, s *setup.Setup, j *job.Job, pinned job.Billing) {
	request, err := s.Preview(ctx, j)
	if err != nil {
		request.CLI.Path, e.Problems = cmp.Or(s.File.Claude, "claude"), append(e.Problems, text.Sentence(err))
	}
	if request.Credential, _, err = s.Environ.Foresee(j, pinned); err != nil {
		e.Problems = append(e.Problems, text.Sentence(err))
	}
	args, env := claude.Command(request)
	e.Dir, e.Command, e.Environment = request.Dir, args, variables(j, env, s.Environ.Base(j), request.Credential.Env)
	e.Agent = &Agent{
		CLIVersion: request.CLI.Version, Billing: cmp.Or(request.Credential.Billing, j.Agent.Billing, pinned),
		Credential: request.Credential.Source, Tools: claude.Tools(request),
	}
	e.Agent.Allow, e.Agent.Deny = claude.Permissions(request)

	note := func(format string, args ...any) { e.Notes = append(e.Notes, fmt.Sprintf(format, args...)) }
	note("%s and %s stand for the ids of the run and of its conversation. The prompt goes by stdin.", setup.SomeRun, setup.SomeSession)
	if j.Agent.KeepSession {
		note("After the first success, --resume and --fork-session take the place of --session-id.")
	}
	if request.Dir != j.Dir {
		note("A step gives each run its own copy of %s, and chooses its exact path.", j.Dir)
	}
	if j.Agent.Billing == "" && pinned != "" {
		note("An earlier run pinned the billing to %s. To change it, set billing in [jobs.%s].", pinned, j.Name)
	}
	if j.Agent.TrustProject {
		note("With trust_project, the rules in the project's .claude folder count too, and its hooks run with your powers.")
	}
	note("This is no sandbox: a command that runs code which the agent edited has your powers%s.", exposure(j))
	note("To see what the agent can really do: orchestrator rehearse %s", j.Name)
}

// exposure names the commands of this job that may run what its agent wrote.
func exposure(j *job.Job) string {
	var commands []string
	for _, allowed := range j.Agent.Allow {
		if r, _ := rule.Parse(allowed); rule.Shell(r.Tool) {
			commands = append(commands, allowed)
		}
	}
	for _, step := range j.After {
		if !step.Command.IsZero() {
			commands = append(commands, fmt.Sprintf("the step %q", text.Line(step.Name(), 60)))
		}
	}
	if len(commands) == 0 || !claude.MayEdit(j.Agent) {
		return ""
	}
	return ". Here that may be " + strings.Join(commands, ", ")
}

func starts(f *config.File, j *job.Job) (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	if s := f.Schedule(j); s != nil {
		say("Runs %s (%s).", s.Describe(), strings.Replace(queue.Zone(f, j).String(), "Local", "this machine's time", 1))
	}
	if j.Inbox != "" {
		say("Runs once for each task file in %s.", j.Inbox)
	}
	if j.Follows.On == job.OnFailure {
		say("Runs when %s fails, once for each streak.", j.Follows.Job)
	} else if j.Follows.Job != "" {
		say("Runs after each success of %s.", j.Follows.Job)
	}
	if sentences == nil {
		say("Runs only by hand: orchestrator run %s", j.Name)
	}
	if !j.Enabled {
		say("It has enabled = false, so it does not start by itself.")
	}
	if !j.Window.IsZero() {
		say("Nothing starts by itself outside %s.", j.Window)
	}
	if j.Jitter > 0 {
		say("It starts up to %s after its slot.", text.Duration(j.Jitter))
	}
	return sentences
}

func steps(j *job.Job) (list []Step) {
	for i, step := range slices.Concat(j.Before, j.After) {
		when := "before"
		if i >= len(j.Before) {
			when = map[job.On]string{job.OnSuccess: "after success", job.OnFailure: "after failure", job.OnAlways: "always after"}[step.On]
		}
		list = append(list, Step{when, step.Name(), config.ShowStep(step)})
	}
	return list
}

func variables(j *job.Job, env, inherited, credential []string) (list []Variable) {
	for _, entry := range slices.Sorted(slices.Values(env)) {
		name, _, _ := strings.Cut(entry, "=")
		value, own := j.Env[name]
		v := Variable{name, "set by orchestrator"}
		switch {
		case value.Secret != "":
			v.Source = "env, from the secret " + value.Secret
		case value.Env != "":
			v.Source = "env, from the variable " + value.Env
		case value.Indirect():
			v.Source = "env, from a command"
		case own:
			v.Source = "env"
		case slices.Contains(inherited, entry):
			v.Source = "inherited"
		case process.Getenv(credential, name) != "":
			v.Source = "with the credential"
		}
		list = append(list, v)
	}
	return list
}
