package runner

import (
	"context"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

const (
	// passingRetries is how often a passing API failure is retried, whatever retries says.
	passingRetries = 2
	longestDelay   = time.Hour
	// lookEvery is how soon a window that closed while the machine slept is noticed.
	lookEvery = 5 * time.Second
)

// attempts runs the command or the agent until there is a verdict that no
// retry or continuation may change. prompt is what a repair tells the agent.
func (r *run) attempts(ctx context.Context, cause job.AttemptCause, prompt string) job.Verdict {
	ctx, release := r.inWindow(ctx)
	defer release()
	delay := r.Job.RetryDelay
	for {
		if ctx.Err() != nil {
			return job.Stopped(ctx)
		}
		var verdict job.Verdict
		var retries int
		if r.Job.Agent == nil {
			verdict, retries = r.command(ctx, cause), r.Job.Retries
		} else {
			verdict, retries, prompt = r.agent(ctx, cause, prompt)
		}

		if verdict.Status != job.Failed || verdict.Reason == job.ReasonInterrupted {
			return verdict
		}
		continuing := verdict.Reason == job.ReasonMaxTurns && r.begun && r.count(job.CauseContinuation) < r.Job.Agent.Continuations
		if !continuing && r.count(job.CauseRetry) >= retries {
			return verdict
		}
		if ctx.Err() != nil {
			// Only work that its window cut is taken up again.
			if stopped := job.Stopped(ctx); stopped.Reason == job.ReasonWindow {
				return stopped
			}
			return verdict
		}
		if r.Job.Agent != nil {
			if v, stuck := r.stuck(); stuck {
				verdict.Message += " " + v.Message
				if continuing {
					verdict.Remedy = v.Remedy
				}
				return verdict
			}
		}
		if continuing {
			cause = job.CauseContinuation
			r.log.note("It reached max_turns; continuing.")
			continue
		}
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= delay {
			verdict.Message += " There was no time left to retry."
			return verdict
		}
		r.log.note("%s Retrying in %s.", verdict.Message, text.Duration(delay))
		r.note()
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		}
		cause, delay = job.CauseRetry, min(2*delay, max(longestDelay, delay))
	}
}

// inWindow returns a context that ends when the job's window closes. Only the
// agent gets it: a step that is publishing its finished work is left to finish.
func (r *run) inWindow(ctx context.Context) (context.Context, func()) {
	if r.Closes.IsZero() {
		return ctx, func() {}
	}
	ctx, stop := context.WithCancelCause(ctx)
	closed := job.Skip(job.ReasonWindow, "It was interrupted when its window, %s, closed.", r.Job.Window).Err()
	if time.Until(r.Closes) <= 0 {
		stop(closed)
	}
	go func() {
		defer stop(closed)
		for ctx.Err() == nil && time.Until(r.Closes) > 0 {
			select {
			case <-ctx.Done():
			case <-time.After(min(time.Until(r.Closes), lookEvery)):
			}
		}
	}()
	return ctx, func() { stop(nil) }
}

func (r *run) count(cause job.AttemptCause) (n int) {
	for i := range r.Attempts {
		if r.Attempts[i].Cause == cause {
			n++
		}
	}
	return n
}

func (r *run) beginAttempt(cause job.AttemptCause) *job.Attempt {
	r.Attempts = append(r.Attempts, job.Attempt{Cause: cause, Verdict: job.Verdict{Status: job.Running}, StartedAt: *now()})
	return &r.Attempts[len(r.Attempts)-1]
}
