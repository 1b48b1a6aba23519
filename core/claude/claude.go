// Package claude runs one attempt of an agent with the Claude Code CLI: the
// flags, the stream protocol, the budget's gate and what each ending means.
// Nothing else in orchestrator knows the CLI. See docs/claude-code.md.
package claude

import (
	"encoding/json"
	"time"

	"example.com/orchestrator/core/job"
)

// CLI is an installed Claude Code.
type CLI struct{ Path, Version string }

// Credential is what pays for an agent.
type Credential struct {
	Billing job.Billing
	// Source says where it came from, for people.
	Source string
	// Fingerprint changes when the credential does, and does not reveal it.
	Fingerprint string
	// StoredLogin means the CLI's own /login, which runs must not refresh at once.
	StoredLogin bool
	// Env hands the credential and its endpoint to the CLI.
	Env []string
	// Secrets are the values to mask.
	Secrets []string
}

// Request is one attempt to make.
type Request struct {
	CLI        CLI
	Agent      *job.Agent
	Credential Credential
	// Job is the job's name, for remedies. It defaults to Env's ORCHESTRATOR_JOB.
	Job string

	Dir string
	// Env is the allowlist and the job's env. Any credential in it is replaced by Credential.
	Env []string
	// Scratch is a private folder of the run, outside the state folder, for files that the CLI is given.
	Scratch string

	// Prompt has its placeholders filled in. Neither it nor Inputs is interpreted by the CLI.
	Prompt string
	Inputs []job.Input
	// ExpectFiles must have been written since Since, the start of the run.
	ExpectFiles []string
	Since       time.Time
	// NoRead and NoWrite are absolute files or folders. What cannot be read cannot be written.
	NoRead, NoWrite []string

	// Session is the id of a new conversation or, with Resume, of the one to
	// go on with. Fork leaves that one as it was; Outcome has the new id.
	Session      string
	Resume, Fork bool

	// Budget is what is left of the run's.
	Budget job.Money
	// Dearest is the dearest response of the run's earlier attempts, which the gate sets aside for each of this one's.
	Dearest      job.Money
	AllowOverage bool
	Grace, Idle  time.Duration

	// Log gets the agent's work as it happens, in order. Entry.Cost is this attempt's so far.
	Log func(job.Entry)
	// Progress is called when the cost or the allowance changes.
	// Log and Progress may be nil, and are never called at once.
	Progress func(Progress)
	// Refused, if set, is told why a call was refused, after Log is told that it was.
	Refused func(Refusal)

	// patience replaces defaultPatience in tests.
	patience time.Duration
}

// Progress is where an attempt stands.
type Progress struct {
	Cost      job.Money
	Turns     int
	SessionID string
	Allowance *job.Allowance
}

// Outcome is how an attempt ended. The caller fills in its Cause and times.
type Outcome struct {
	job.Attempt
	Result    string
	Output    json.RawMessage
	Denials   []job.Denial
	Allowance *job.Allowance
	// ResetsAt is when a usage_limit lifts, if the API said.
	ResetsAt time.Time
	// Dearest is what the next attempt's Request should be told.
	Dearest job.Money
	// Transient marks an api_error that may pass.
	Transient bool
	// Acted means that a tool that can change something was called.
	Acted bool
	// Resumable means that the conversation exists.
	Resumable bool
	// SessionGone means that Resume named a conversation that does not exist.
	SessionGone bool
}
