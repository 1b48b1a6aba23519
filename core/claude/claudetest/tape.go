package claudetest

import (
	"embed"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed recordings/*.jsonl
var recordings embed.FS

// Tape is what the stand-in prints in one start: the lines of a real CLI's
// stdout. In them {session}, {tools}, {mode}, {key} and {account} stand for
// what the real one would report of the flags and the credential it was given.
type Tape []string

// Answer is the answer on the tapes that end with one.
const Answer = "All is well."

// Recorded is the tape of that name in the folder recordings, which
// go test ./core/claude -run TestEndings -record makes again. It panics on an unknown name.
func Recorded(name string) Tape {
	data, err := recordings.ReadFile("recordings/" + name + ".jsonl")
	if err != nil {
		panic(err)
	}
	return strings.Split(strings.TrimSpace(string(data)), "\n")
}

// Replace changes text throughout, such as Answer.
func (t Tape) Replace(old, replacement string) Tape {
	return strings.Split(strings.ReplaceAll(strings.Join(t, "\n"), old, replacement), "\n")
}

// ResetsAt sets when a subscription's limits reset. Left alone, it is an hour after the start.
func (t Tape) ResetsAt(at time.Time) Tape {
	return t.Replace(`"{resets}"`, strconv.FormatInt(at.Unix(), 10))
}

// Before is the tape up to the first line that holds text, where the stand-in then dies.
// It panics if no line does.
func (t Tape) Before(text string) Tape {
	end := slices.IndexFunc(t, func(line string) bool { return strings.Contains(line, text) })
	return slices.Clone(t[:end])
}

// Hang makes the stand-in ignore its stdin at the end of the tape, and never exit.
func (t Tape) Hang() Tape { return append(slices.Clone(t), `{"type":"hang"}`) }

// Ungated makes the stand-in a CLI that answers every control request but interrupt with an error.
func (t Tape) Ungated() Tape { return append(Tape{`{"type":"refuse"}`}, t...) }

// Deaf makes the stand-in a CLI that answers no control request but interrupt.
func (t Tape) Deaf() Tape { return append(Tape{`{"type":"ignore"}`}, t...) }
