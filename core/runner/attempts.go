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
)

// attempts runs the command or the agent until there is a verdict that no
// retry or continuation may change. prompt is what a repair tells the agent.
func (r *run) attempts(ctx context.Context, cause job.AttemptCause, prompt string) job.Verdict {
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

		switch {
		case verdict.Status != job.Failed || ctx.Err() != nil || verdict.Reason == job.ReasonInterrupted:
			return verdict
		case verdict.Reason == job.ReasonMaxTurns && r.mayGoOn() && r.count(job.CauseContinuation) < r.Job.Agent.Continuations:
			cause = job.CauseContinuation
			r.log.note("It reached max_turns; continuing.")
			continue
		case r.count(job.CauseRetry) >= retries:
			return verdict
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
