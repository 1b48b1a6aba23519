package job

import "time"

// Entry is one line of an agent run's log, which is JSON lines of these.
// A command's log is its output as it was written.
type Entry struct {
	At   time.Time `json:"at"`
	Kind EntryKind `json:"kind"`
	// Text is untrusted. For a tool call it is a one-line summary of the input.
	Text string `json:"text,omitempty"`
	// Tool, Call and Input describe a tool call; its result or denial has the same Call.
	Tool  string `json:"tool,omitempty"`
	Call  string `json:"call,omitempty"`
	Input string `json:"input,omitempty"`
	// Error marks a tool result that is an error.
	Error bool `json:"error,omitempty"`
	// Subagent marks the work of a subagent.
	Subagent bool `json:"subagent,omitempty"`
	// Cost is what the run had spent by then.
	Cost Money `json:"cost_usd,omitempty"`
}

// EntryKind says what an Entry records.
type EntryKind string

// The kinds of entry.
const (
	EntryPrompt   EntryKind = "prompt"
	EntryText     EntryKind = "text"
	EntryThinking EntryKind = "thinking"
	EntryTool     EntryKind = "tool"
	EntryResult   EntryKind = "tool_result"
	EntryDenial   EntryKind = "denial"
	// EntryRetry is a request that the CLI is sending again.
	EntryRetry EntryKind = "retry"
	// EntryOutput is what a step or the CLI's stderr printed.
	EntryOutput EntryKind = "output"
	// EntryNote is a remark of orchestrator's own.
	EntryNote EntryKind = "note"
)
