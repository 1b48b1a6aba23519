package job

import (
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"
)

// Run is the record of one slot, task or request, whether or not it started.
// Its JSON is a documented contract; a time that has not come is null.
type Run struct {
	ID      string  `json:"id"`
	Job     string  `json:"job"`
	Kind    Kind    `json:"kind"`
	Trigger Trigger `json:"trigger"`
	// Slot is the scheduled instant, or when the run was asked for.
	Slot time.Time `json:"slot"`
	Verdict
	StartedAt *time.Time `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at"`
	ExitCode  *int       `json:"exit_code"`
	// Result is the agent's answer, or the tail of a command's stdout.
	Result string `json:"result"`
	// Output is the answer that matched the job's schema.
	Output json.RawMessage `json:"output"`

	Cost          Money   `json:"cost_usd"`
	CostEstimated bool    `json:"cost_estimated"`
	Billing       Billing `json:"billing"`
	Turns         int     `json:"turns"`
	SessionID     string  `json:"session_id"`

	Denials  List[Denial]     `json:"denials"`
	Attempts List[Attempt]    `json:"attempts"`
	Steps    List[StepRecord] `json:"steps"`
	Links    List[Link]       `json:"links"`
	Files    List[File]       `json:"files"`

	// Missed is how many slots a missed record stands for.
	Missed int `json:"missed,omitempty"`
	// Task is the name of the inbox file.
	Task string `json:"task,omitempty"`
	// Parent is the run that this one resumes or follows.
	Parent string `json:"parent,omitempty"`
	// Continued is the run that takes up this one's work after a hold or at its window.
	Continued string `json:"continued,omitempty"`
	// Machine and Dir are where the run worked.
	Machine string `json:"machine,omitempty"`
	Dir     string `json:"dir,omitempty"`
}

// List is a slice whose JSON is [] rather than null when it is empty.
type List[T any] []T

// MarshalJSON writes the list as an array.
func (l List[T]) MarshalJSON() ([]byte, error) {
	if len(l) == 0 {
		return []byte("[]"), nil
	}
	return json.Marshal([]T(l))
}

// Duration is how long the run took, or has taken until now.
func (r *Run) Duration() time.Duration {
	switch {
	case r.StartedAt == nil:
		return 0
	case r.EndedAt == nil:
		return time.Since(*r.StartedAt)
	}
	return r.EndedAt.Sub(*r.StartedAt)
}

// NewID makes a run's id. It is random throughout, so a short prefix is
// usually unique.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// Trigger is what asked for a run.
type Trigger string

// The triggers.
const (
	TriggerSchedule Trigger = "schedule"
	TriggerCatchUp  Trigger = "catch_up"
	TriggerReboot   Trigger = "reboot"
	TriggerManual   Trigger = "manual"
	TriggerSubmit   Trigger = "submit"
	TriggerInbox    Trigger = "inbox"
	TriggerFollows  Trigger = "follows"
	// TriggerResume is a person's resume; TriggerContinue is orchestrator's own,
	// after a usage limit has reset or a window has opened.
	TriggerResume   Trigger = "resume"
	TriggerContinue Trigger = "continue"
)

// Attempt is one start of the job's command or agent.
type Attempt struct {
	// Cause is why it was made.
	Cause AttemptCause `json:"cause"`
	Verdict
	StartedAt time.Time  `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at"`
	ExitCode  *int       `json:"exit_code"`

	SessionID     string `json:"session_id,omitempty"`
	Model         string `json:"model,omitempty"`
	CLIVersion    string `json:"cli_version,omitempty"`
	Turns         int    `json:"turns,omitempty"`
	Cost          Money  `json:"cost_usd"`
	CostEstimated bool   `json:"cost_estimated"`
	// ByModel splits Cost.
	ByModel map[string]Money `json:"by_model,omitempty"`
	// Ungated means that the budget could not be checked before each request.
	Ungated bool `json:"ungated,omitempty"`
}

// AttemptCause is why an attempt was made.
type AttemptCause string

// The causes.
const (
	CauseFirst        AttemptCause = "first"
	CauseRetry        AttemptCause = "retry"
	CauseContinuation AttemptCause = "continuation"
	CauseRepair       AttemptCause = "repair"
)

// Phase is when a step runs.
type Phase string

// The phases. PhaseNotify is that of a notifier's action.
const (
	PhaseBefore  Phase = "before"
	PhaseAfter   Phase = "after"
	PhaseCleanup Phase = "cleanup"
	PhaseNotify  Phase = "notify"
)

// StepRecord is one execution of a step.
type StepRecord struct {
	Name      string     `json:"name"`
	Phase     Phase      `json:"phase"`
	Status    Status     `json:"status"`
	Message   string     `json:"message"`
	StartedAt time.Time  `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at"`
}

// Denial is a tool call that the agent was refused.
type Denial struct {
	Tool  string          `json:"tool"`
	Input json.RawMessage `json:"input"`
	// Rule is the narrowest allow rule that would have let it through, or
	// empty if no rule would.
	Rule string `json:"rule"`
}

// Link points at something that a run made, such as a pull request.
type Link struct {
	Title string `json:"title"`
	URL   string `json:"url"`
}

// File is kept with a run for as long as its history is.
type File struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// Input is data for a job: labelled text for an agent, stdin for a command.
// It is in Text, or in the file at Path.
type Input struct {
	Label string `json:"label"`
	Text  string `json:"text,omitempty"`
	Path  string `json:"path,omitempty"`
}

// Placeholders are the values of {job}, {date}, {slot} and {task}.
type Placeholders struct{ Job, Date, Slot, Task string }

// Fill replaces the placeholders in s and leaves other braces alone.
func (p Placeholders) Fill(s string) string {
	return strings.NewReplacer("{job}", p.Job, "{date}", p.Date, "{slot}", p.Slot, "{task}", p.Task).Replace(s)
}
