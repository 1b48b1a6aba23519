package job

import (
	"context"
	"errors"
	"fmt"
)

// Status is where a run stands.
type Status string

// The statuses. Every run ends in one of the last four.
const (
	Queued    Status = "queued"
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Skipped   Status = "skipped"
	Canceled  Status = "canceled"
)

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s != Queued && s != Running }

// Reason names why a run failed or was skipped.
type Reason string

// Reasons for failing. ReasonBudget is also a reason for skipping.
const (
	ReasonExitCode         Reason = "exit_code"
	ReasonStartFailed      Reason = "start_failed"
	ReasonTimeout          Reason = "timeout"
	ReasonStalled          Reason = "stalled"
	ReasonInterrupted      Reason = "interrupted"
	ReasonStepFailed       Reason = "step_failed"
	ReasonPermissionDenied Reason = "permission_denied"
	ReasonMaxTurns         Reason = "max_turns"
	ReasonBudget           Reason = "budget"
	ReasonAuth             Reason = "auth"
	ReasonNoCredit         Reason = "no_credit"
	ReasonUsageLimit       Reason = "usage_limit"
	ReasonAPIError         Reason = "api_error"
	ReasonBadModel         Reason = "bad_model"
	ReasonMCP              Reason = "mcp"
	ReasonNoResult         Reason = "no_result"
	ReasonBadOutput        Reason = "bad_output"
)

// Reasons for skipping.
const (
	ReasonNothingToDo Reason = "nothing_to_do"
	ReasonOverlap     Reason = "overlap"
	ReasonMissed      Reason = "missed"
	ReasonPaused      Reason = "paused"
	ReasonWindow      Reason = "window"
	ReasonQuota       Reason = "quota"
)

// Verdict is how a run, an attempt or a step ended.
type Verdict struct {
	Status Status `json:"status"`
	Reason Reason `json:"reason"`
	// Message says what happened and Remedy what to do, each in whole sentences.
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

// Success is the verdict on work that was shown to be done.
func Success() Verdict { return Verdict{Status: Succeeded} }

// Fail makes a failed verdict with a formatted message.
func Fail(reason Reason, format string, args ...any) Verdict {
	return Verdict{Status: Failed, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Skip makes a skipped verdict with a formatted message.
func Skip(reason Reason, format string, args ...any) Verdict {
	return Verdict{Status: Skipped, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Fix returns the verdict with a formatted remedy.
func (v Verdict) Fix(format string, args ...any) Verdict {
	v.Remedy = fmt.Sprintf(format, args...)
	return v
}

// OK reports whether the work was done or there was none.
func (v Verdict) OK() bool { return v.Status == Succeeded || v.Reason == ReasonNothingToDo }

// Label is the status with its reason, as in "failed: timeout".
func (v Verdict) Label() string {
	if v.Reason == "" {
		return string(v.Status)
	}
	return string(v.Status) + ": " + string(v.Reason)
}

// Err wraps the verdict so that whoever stops a run can give it as the cause of
// the context: the child's exit code does not say why it was stopped.
func (v Verdict) Err() error { return &stopError{v} }

// stopError carries the verdict of whoever stopped a run.
type stopError struct{ Verdict Verdict }

func (e *stopError) Error() string { return e.Verdict.Label() + ": " + e.Verdict.Message }

// Stopped returns the verdict that ended ctx. A context that was ended
// without one, as by an embedding program, gives an interruption.
func Stopped(ctx context.Context) Verdict {
	if stop, ok := errors.AsType[*stopError](context.Cause(ctx)); ok {
		return stop.Verdict
	}
	return Fail(ReasonInterrupted, "The run was stopped because orchestrator was told to stop.").
		Fix("Run the job again. To let runs finish next time, use: orchestrator stop")
}
