// Package sidecar starts plugins as contained processes and calls them.
package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"example.com/orchestrator/core/job"
)

// Plugin is a plugin with its environment resolved.
type Plugin struct {
	job.Plugin
	// Environ is the sidecar's whole environment, but for the handshake. A change
	// of it, or of the program file, gets a fresh sidecar.
	Environ []string
	// Mask, if set, hides secrets in all that the plugin prints and in its errors.
	Mask func(string) string
}

// Call is one step, or its clean-up.
type Call struct {
	Plugin Plugin
	Action string
	// Options is a JSON object, with secrets resolved.
	Options      json.RawMessage
	Run          *job.Run
	Placeholders job.Placeholders
	// Dir is the run's folder now.
	Dir, JobDir, ConfigDir string
	// Env is the step's own env, with ORCHESTRATOR_JOB, _RUN and _SLOT.
	Env []string
	// Scratch is the run's private folder outside the state folder, the same for
	// all its steps and clean-ups. It must exist: large inputs come back as files in it.
	Scratch string
	// Keep is the folder, which may not exist yet, for files kept with the run.
	Keep string
	// State is this step's stored state.
	State []byte
	// Resumes is the run that this one resumes, with its files.
	Resumes *job.Run
	// Log is the run's log. It gets whole lines, one write at a time, and none
	// after the call has returned.
	Log io.Writer
	// Mask, if set, is applied besides Plugin.Mask.
	Mask func(string) string
	// Grace is how long the step has to wind up once its context has ended, before
	// the sidecar is killed. Zero means five seconds.
	Grace time.Duration
}

// Result is what a step did. Its paths are absolute. A step that fails may
// still have Links and Files.
type Result struct {
	Inputs  []job.Input
	Dir     string
	Env     []string
	Skip    bool
	Message string
	// State is nil when it is unchanged.
	State []byte
	Links []job.Link
	Files []job.File
}

// Failure is a call's error, in words for a user.
type Failure struct {
	Message, Remedy string
	// RetryAfter and Permanent are a notifier's advice on offering the event again.
	RetryAfter time.Duration
	Permanent  bool
	// Reported means that the action itself said so, as against a plugin that
	// crashed, hung or could not be started.
	Reported bool

	cause error
}

func (f *Failure) Error() string { return f.Message }

// Unwrap returns the cause of the context, if that is what ended the call.
func (f *Failure) Unwrap() error { return f.cause }

func failf(format string, args ...any) *Failure {
	return &Failure{Message: fmt.Sprintf(format, args...)}
}

func (f *Failure) fix(format string, args ...any) *Failure {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

func stopped(ctx context.Context, name string) *Failure {
	f := failf("The plugin %s was stopped before it had finished.", name)
	f.cause = context.Cause(ctx)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		f.Message = fmt.Sprintf("The plugin %s did not finish in time and was stopped.", name)
	}
	return f
}
