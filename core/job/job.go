// Package job holds the words that the rest of orchestrator shares: what a job
// is, what a run of it did, and what it cost. It imports nothing of ours.
package job

import (
	"encoding/json"
	"strings"
	"time"
)

// Job is one table of schedules.toml with its defaults applied and its paths
// made absolute. It is never changed after loading, so a run that holds one
// keeps the definition it started with. A zero duration or amount is "none".
type Job struct {
	Name string `json:"name"`

	// Exactly one of Command and Agent is set.
	Command Command `json:"command,omitzero"`
	Agent   *Agent  `json:"agent,omitempty"`
	// Shell runs the job's and its steps' command lines; empty is the system's.
	Shell string `json:"shell,omitempty"`

	Schedules []string `json:"schedule,omitempty"`
	// Timezone is an IANA name; empty is the machine's.
	Timezone string        `json:"timezone,omitempty"`
	Inbox    string        `json:"inbox,omitempty"`
	Follows  Follows       `json:"follows,omitzero"`
	Window   Window        `json:"window,omitzero"`
	Enabled  bool          `json:"enabled"`
	Overlap  Overlap       `json:"overlap"`
	CatchUp  time.Duration `json:"catch_up,omitempty"`
	Jitter   time.Duration `json:"jitter,omitempty"`
	// RunsOn is the label that a fleet's worker needs to take the job.
	RunsOn string `json:"runs_on,omitempty"`

	Dir         string           `json:"dir"`
	Env         map[string]Value `json:"env,omitempty"`
	Timeout     time.Duration    `json:"timeout,omitempty"`
	IdleTimeout time.Duration    `json:"idle_timeout,omitempty"`
	Grace       time.Duration    `json:"grace,omitempty"`
	Retries     int              `json:"retries,omitempty"`
	RetryDelay  time.Duration    `json:"retry_delay,omitempty"`
	PauseAfter  int              `json:"pause_after,omitempty"`
	Ping        Value            `json:"ping,omitzero"`

	Before []Step `json:"before,omitempty"`
	After  []Step `json:"after,omitempty"`
}

// Kind says which of the two limits on concurrent runs a job counts against.
type Kind string

// The kinds of job.
const (
	KindCommand Kind = "command"
	KindAgent   Kind = "agent"
)

// Kind reports whether the job runs a command or an agent.
func (j *Job) Kind() Kind {
	if j.Agent != nil {
		return KindAgent
	}
	return KindCommand
}

// Command is either a line for a shell or a program with its arguments.
type Command struct {
	Line string   `json:"line,omitempty"`
	Args []string `json:"args,omitempty"`
}

// IsZero reports whether no command was given.
func (c Command) IsZero() bool { return c.Line == "" && len(c.Args) == 0 }

// String is the command for a person to read. It is not quoted for a shell.
func (c Command) String() string {
	if c.Line != "" {
		return c.Line
	}
	return strings.Join(c.Args, " ")
}

// Value is text that is written in the file, or looked up when a run starts.
// At most one field is set.
type Value struct {
	Text    string  `json:"text,omitempty"`
	Secret  string  `json:"secret,omitempty"`
	Env     string  `json:"env,omitempty"`
	Command Command `json:"command,omitzero"`
}

// IsZero reports whether the value is empty text.
func (v Value) IsZero() bool { return v.Text == "" && !v.Indirect() }

// Indirect reports whether the value is looked up. Such values are masked.
func (v Value) Indirect() bool { return v.Secret != "" || v.Env != "" || !v.Command.IsZero() }

// Overlap says what a slot does while the job's previous run is under way.
type Overlap string

// The overlap policies.
const (
	OverlapSkip    Overlap = "skip"
	OverlapQueue   Overlap = "queue"
	OverlapReplace Overlap = "replace"
	OverlapAllow   Overlap = "allow"
)

// On selects the endings that a step or a follower reacts to.
type On string

// The endings. A follower has no OnAlways.
const (
	OnSuccess On = "success"
	OnFailure On = "failure"
	OnAlways  On = "always"
)

// Follows makes a job run after another.
type Follows struct {
	Job string `json:"job"`
	On  On     `json:"on"`
}

// Step is work before or after a job: a command, or a plugin's action.
type Step struct {
	Command Command `json:"command,omitzero"`
	// Plugin and Action are the two halves of use = "plugin.action".
	Plugin  string            `json:"plugin,omitempty"`
	Action  string            `json:"action,omitempty"`
	Options map[string]Option `json:"options,omitempty"`

	Env     map[string]Value `json:"env,omitempty"`
	Timeout time.Duration    `json:"timeout,omitempty"`
	// On is set on after steps only.
	On On `json:"on,omitempty"`
	// SkipIfEmpty makes a before command with no output end the run as nothing_to_do.
	SkipIfEmpty bool `json:"skip_if_empty,omitempty"`
	// Cleanup undoes a before command, however the run ends.
	Cleanup Command `json:"cleanup,omitzero"`
	// Repair is how often a failing after step is handed back to the agent.
	Repair int `json:"repair,omitempty"`
}

// Name is what history and messages call the step.
func (s *Step) Name() string {
	if s.Plugin != "" {
		return s.Plugin + "." + s.Action
	}
	return s.Command.String()
}

// Option is a plugin's option: JSON as written in the file, or a Value to look up.
type Option struct {
	Literal json.RawMessage `json:"literal,omitempty"`
	Lookup  Value           `json:"lookup,omitzero"`
}
