package main

import (
	"context"
	"errors"
	"fmt"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
)

// The exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitLogin       = 3
	exitServing     = 4
	exitTimeout     = 124
	exitInterrupted = 130
)

// exit is an ending that has been explained already.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit code ", int(e)) }

func usagef(format string, args ...any) error {
	return report.Refusal(core.ErrInvalid, format, args...)
}

// exitCode is the one place that turns an error into a message and an exit code.
func (a *app) exitCode(err error) int {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exit](err); ok {
		return int(code)
	}
	if problems, ok := errors.AsType[config.Problems](err); ok {
		a.err.Say(screen.Plain, "%v", problems)
		return exitUsage
	}
	if errors.Is(err, context.Canceled) {
		return exitInterrupted
	}
	a.err.Say(screen.Plain, "orchestrator: %v", err)
	switch {
	case !a.parsed || errors.Is(err, core.ErrInvalid) || errors.Is(err, core.ErrNotFound):
		return exitUsage
	case errors.Is(err, core.ErrServing):
		return exitServing
	}
	return exitFailed
}

// exitFor is what a command that waited for a run ends with.
func exitFor(r *job.Run) error {
	switch {
	case r.OK():
		return nil
	case r.Reason == job.ReasonAuth || r.Reason == job.ReasonNoCredit:
		return exit(exitLogin)
	case r.Reason == job.ReasonTimeout:
		return exit(exitTimeout)
	}
	return exit(exitFailed)
}
