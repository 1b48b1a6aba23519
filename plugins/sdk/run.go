package sdk

import (
	"encoding/json"
	"slices"
	"time"
)

// Run is the record of a run, as "orchestrator show --json" prints it.
type Run struct {
	ID  string `json:"id"`
	Job string `json:"job"`
	// Kind is agent or command.
	Kind string `json:"kind"`
	// Trigger is what asked for the run. It is "test" under orchestrator plugin test,
	// when an action should leave no trace.
	Trigger string    `json:"trigger"`
	Slot    time.Time `json:"slot"`
	// Status is running, succeeded, failed, skipped or canceled.
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
	// StartedAt and EndedAt are zero until they have come.
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	ExitCode  *int      `json:"exit_code"`
	// Result is the agent's answer, or the tail of a command's stdout.
	Result string `json:"result"`
	// Output is the answer that matched the job's schema, or null.
	Output json.RawMessage `json:"output"`

	CostUSD       float64 `json:"cost_usd"`
	CostEstimated bool    `json:"cost_estimated"`
	Billing       string  `json:"billing"`
	Turns         int     `json:"turns"`
	SessionID     string  `json:"session_id"`

	Steps []StepRecord `json:"steps"`
	Links []Link       `json:"links"`
	Files []File       `json:"files"`

	// Task is the name of the inbox file.
	Task string `json:"task,omitempty"`
	// Parent is the run that this one resumes or follows.
	Parent  string `json:"parent,omitempty"`
	Machine string `json:"machine,omitempty"`
	Dir     string `json:"dir,omitempty"`

	// JSON is the whole record as orchestrator wrote it, with its attempts and denials.
	JSON json.RawMessage `json:"-"`
}

// UnmarshalJSON reads the fields and keeps the text in r.JSON.
func (r *Run) UnmarshalJSON(data []byte) error {
	type fields Run
	r.JSON = slices.Clone(data)
	return json.Unmarshal(data, (*fields)(r))
}

// StepRecord is one execution of a step.
type StepRecord struct {
	Name    string `json:"name"`
	Phase   string `json:"phase"`
	Status  string `json:"status"`
	Message string `json:"message"`
}

// Link points at something that a run made, such as a pull request.
type Link struct {
	Title string `json:"title"`
	URL   string `json:"url"`
}

// File is kept with a run for as long as its history is. It belongs in Step.Keep.
type File struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// Event is something that a person should hear of.
type Event struct {
	// ID is the same on every delivery of the event, so a receiver can drop repeats.
	ID string `json:"id"`
	// Kind is failure, recovery, report, attention or success.
	Kind string    `json:"kind"`
	At   time.Time `json:"at"`
	Job  string    `json:"job,omitempty"`
	// Title is one line, such as "bump failed: permission_denied".
	Title   string `json:"title"`
	Message string `json:"message,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
	// Run is nil in events that no single run caused.
	Run *Run `json:"run,omitempty"`

	// JSON is the event exactly as orchestrator wrote it.
	JSON json.RawMessage `json:"-"`
}

// UnmarshalJSON reads the fields and keeps the text in e.JSON.
func (e *Event) UnmarshalJSON(data []byte) error {
	type fields Event
	e.JSON = slices.Clone(data)
	return json.Unmarshal(data, (*fields)(e))
}
