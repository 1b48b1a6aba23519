package runner

import (
	"cmp"
	"context"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// Failure steps and clean-up run when the run's own time may be over, so each
// has windUpTime unless it sets a timeout; hurriedTime at most once the run has
// been told to stop.
const (
	windUpTime  = 5 * time.Minute
	hurriedTime = 30 * time.Second
)

// windUp returns a context for a step that must run although ctx may have
// ended. If ctx ends while the step runs, the step has respite to finish.
func windUp(ctx context.Context, step *job.Step, respite time.Duration) (context.Context, context.CancelFunc) {
	limit := cmp.Or(step.Timeout, windUpTime)
	late := stepTimeout(step, limit)
	hurried := stepFailed(step, "was given %s because the run was told to stop, and did not finish.", text.Duration(hurriedTime)).Err()
	if ctx.Err() != nil && limit > hurriedTime {
		limit, late = hurriedTime, hurried
	}
	own, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), limit, late)
	if ctx.Err() != nil {
		return own, cancel
	}
	own, stop := context.WithCancelCause(own)
	release := context.AfterFunc(ctx, func() {
		if respite == 0 {
			stop(context.Cause(ctx))
			return
		}
		select {
		case <-own.Done():
		case <-time.After(respite):
			stop(hurried)
		}
	})
	return own, func() {
		release()
		cancel()
		stop(nil)
	}
}
