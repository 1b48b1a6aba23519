package job

import (
	"slices"
	"time"
)

// Notifier is a [notify.NAME] table. One with a url uses the bundled action
// notify.send, and url is then among its options.
type Notifier struct {
	Name    string            `json:"name"`
	Plugin  string            `json:"plugin"`
	Action  string            `json:"action"`
	Options map[string]Option `json:"options,omitempty"`
	On      []EventKind       `json:"on"`
	// Jobs limits it to those jobs' events, besides the ones about no job.
	Jobs []string `json:"jobs,omitempty"`
}

// Wants reports whether the event is for this notifier.
func (n *Notifier) Wants(e *Event) bool {
	return slices.Contains(n.On, e.Kind) && (len(n.Jobs) == 0 || e.Job == "" || slices.Contains(n.Jobs, e.Job))
}

// Event is something that a person should hear of.
type Event struct {
	// ID is the same on every delivery of the event, so a receiver can drop repeats.
	ID   string    `json:"id"`
	Kind EventKind `json:"kind"`
	At   time.Time `json:"at"`
	Job  string    `json:"job,omitempty"`
	// Title is one line, such as "bump failed: permission_denied".
	Title   string `json:"title"`
	Message string `json:"message,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
	// Run is absent from events that no single run caused.
	Run *Run `json:"run,omitempty"`
}

// EventKind is a value of a notifier's on.
type EventKind string

// The kinds of event.
const (
	EventFailure   EventKind = "failure"
	EventRecovery  EventKind = "recovery"
	EventReport    EventKind = "report"
	EventAttention EventKind = "attention"
	EventSuccess   EventKind = "success"
)
