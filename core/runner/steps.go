package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/redact"
	"example.com/orchestrator/core/sidecar"
	"example.com/orchestrator/core/text"
)

const (
	// maxState bounds what a step may store for its job.
	maxState = 64 << 10
	// maxMessage bounds, in characters, what a step's record says.
	maxMessage = 2000
	logsRemedy = "Read its output: orchestrator logs "
)

// outcome is what a step did, whether it was a command or a plugin's action.
type outcome struct {
	sidecar.Result
	job.Verdict
	// complaint is what a failing check said, for the agent to repair; nil if
	// the step could not run at all.
	complaint *job.Input
	// broke means that a plugin gave no answer.
	broke bool
}

// step runs one step and records it.
func (r *run) step(ctx context.Context, step *job.Step, phase job.Phase, key string) outcome {
	if ctx.Err() != nil {
		return outcome{Verdict: job.Stopped(ctx)}
	}
	if step.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, step.Timeout, stepTimeout(step, step.Timeout))
		defer cancel()
	}
	r.Steps = append(r.Steps, job.StepRecord{Name: step.Name(), Phase: phase, Status: job.Running, StartedAt: *now()})
	r.note()
	if r.Job.Agent != nil {
		r.log.note("%s: %s", phase, label(step))
	}

	call := r.commandStep
	if step.Plugin != "" {
		call = r.pluginStep
	}
	o, err := call(ctx, step, phase, r.States[key])
	if failure, ok := errors.AsType[*sidecar.Failure](err); ok {
		o.Verdict = stepFailed(step, "failed: %s", text.Line(failure.Message, maxMessage))
		o.Remedy, o.broke = failure.Remedy, !failure.Reported
	} else if err != nil {
		o.Verdict = stepFailed(step, "could not run: %s", text.Sentence(err))
	} else if len(o.State) > maxState {
		o.Verdict = stepFailed(step, "stored more than the limit of 64 KiB of state.")
	}
	if o.Status != job.Succeeded {
		if o.Remedy == "" {
			o.Remedy = logsRemedy + r.ID
		}
		o.Verdict = unlessStopped(ctx, o.Verdict)
	} else if o.State == nil {
		delete(r.states, key) // It may have run before a repair.
	} else if phase != job.PhaseCleanup {
		if r.states == nil {
			r.states = map[string][]byte{}
		}
		r.states[key] = o.State
	}

	r.Links = merge(r.Links, o.Links, func(l job.Link) string { return l.URL })
	r.Files = merge(r.Files, o.Files, func(f job.File) string { return f.Name })
	o.Result.Message = text.Line(r.Mask.String(o.Result.Message), maxMessage)
	record := &r.Steps[len(r.Steps)-1]
	record.Status, record.Message, record.EndedAt = o.Status, o.Verdict.Message, now()
	if o.Status == job.Succeeded {
		record.Message = o.Result.Message
	}
	return o
}

func label(step *job.Step) string {
	if step.Plugin != "" {
		return step.Name()
	}
	return redact.Quoted(step.Name())
}

func stepFailed(step *job.Step, format string, args ...any) job.Verdict {
	return job.Fail(job.ReasonStepFailed, "The step %s %s", label(step), fmt.Sprintf(format, args...))
}

func stepTimeout(step *job.Step, limit time.Duration) error {
	return stepFailed(step, "did not finish within %s.", text.Duration(limit)).Fix("If it needs longer, raise the step's timeout.").Err()
}

// stateKey names a step's state so that it survives other steps being added,
// moved or removed, and the step's own options being changed.
func stateKey(phase job.Phase, steps []job.Step, i int) string {
	name, twins := steps[i].Name(), 0
	for _, earlier := range steps[:i] {
		if earlier.Name() == name {
			twins++
		}
	}
	if steps[i].Plugin == "" {
		name = fmt.Sprintf("%.8x", sha256.Sum256([]byte(name)))
	}
	return fmt.Sprintf("%s %s %d", phase, name, twins)
}

// merge adds items to a list, each in place of an earlier one with its key.
func merge[T job.Link | job.File](list job.List[T], more []T, key func(T) string) job.List[T] {
	for _, item := range more {
		if i := slices.IndexFunc(list, func(earlier T) bool { return key(earlier) == key(item) }); i >= 0 {
			list[i] = item
		} else {
			list = append(list, item)
		}
	}
	return list
}
