package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/orchestrator/core/job"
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

func (r *run) before(ctx context.Context) job.Verdict {
	for i := range r.Job.Before {
		step := &r.Job.Before[i]
		key := stateKey(job.PhaseBefore, r.Job.Before, i)
		o := r.step(ctx, step, job.PhaseBefore, key)
		if o.Status != job.Succeeded {
			return o.Verdict
		}
		// What a resumed run was begun for is still to do, whatever a gate says now.
		if o.Skip && !r.Midway {
			if step.Plugin != "" && o.State != nil {
				// Only the plugin that found nothing may note how far it looked.
				r.ending.States = map[string][]byte{key: o.State}
			}
			if o.Result.Message == "" {
				return job.Skip(job.ReasonNothingToDo, "The step %s found nothing to do.", label(step))
			}
			return job.Skip(job.ReasonNothingToDo, "%s", o.Result.Message)
		}
		if err := r.adopt(o.Result); err != nil {
			return stepFailed(step, "gave a result that could not be used: %s", text.Sentence(err))
		}
	}
	r.mentionMove()
	return job.Success()
}

// adopt shapes the run as a before step asks.
func (r *run) adopt(result sidecar.Result) error {
	r.Dir = cmp.Or(result.Dir, r.Dir)
	r.env, r.added = append(r.env, result.Env...), append(r.added, result.Env...)
	if len(result.Env) > 0 && len(r.owed) > 0 {
		if err := r.saveDebt(); err != nil {
			return err
		}
	}
	return r.attach(result.Inputs)
}

// after runs the steps for success while all is well, and then those that the
// verdict still calls for, which the run's timeout does not bind.
func (r *run) after(ctx, untimed context.Context, verdict job.Verdict) job.Verdict {
	steps := r.Job.After
	done, repairs := make([]bool, len(steps)), make([]int, len(steps))
	for i := 0; i < len(steps) && verdict.Status == job.Succeeded; i++ {
		step := &steps[i]
		// A repair changes the work that earlier steps checked or prepared, so they run
		// again. One that runs however things went is not about the work.
		if step.On == job.OnFailure || step.On == job.OnAlways && done[i] && step.Repair == 0 {
			continue
		}
		if ctx.Err() != nil {
			verdict = job.Stopped(ctx)
			break
		}
		o := r.afterStep(ctx, i, verdict)
		verdict, done[i] = o.Verdict, true
		if o.complaint != nil && ctx.Err() == nil && repairs[i] < step.Repair && r.mayGoOn() {
			repairs[i]++
			verdict, i = r.repair(ctx, step, *o.complaint), -1
		} else if verdict.Status == job.Failed && repairs[i] > 0 {
			verdict.Message += fmt.Sprintf(" The agent had tried %s.", text.Count(repairs[i], "repair"))
		}
	}

	for i := range steps {
		step := &steps[i]
		if done[i] || step.On != job.OnAlways && (step.On != job.OnFailure || verdict.Status != job.Failed) {
			continue
		}
		ctx, cancel := windUp(untimed, step, 0)
		verdict = worse(verdict, r.afterStep(ctx, i, verdict).Verdict)
		cancel()
	}
	return verdict
}

// afterStep shows the step the verdict so far.
func (r *run) afterStep(ctx context.Context, i int, verdict job.Verdict) outcome {
	r.provisional = verdict
	return r.step(ctx, &r.Job.After[i], job.PhaseAfter, stateKey(job.PhaseAfter, r.Job.After, i))
}

// worse lets a late failure fail a good run, but never hide why a run failed.
func worse(verdict, late job.Verdict) job.Verdict {
	switch {
	case late.Status == job.Succeeded:
		return verdict
	case verdict.OK():
		return late
	}
	verdict.Message += " " + late.Message
	return verdict
}

func (r *run) repair(ctx context.Context, step *job.Step, complaint job.Input) job.Verdict {
	r.log.note("Handing the failure of %s back to the agent.", label(step))
	r.feedback = []job.Input{complaint}
	defer func() { r.feedback = nil }()
	return r.attempts(ctx, job.CauseRepair, "A check of your work failed; its output is attached. Fix the cause, without weakening the check. "+
		"It will be run again when you finish. End with your complete final answer to the whole task.")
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
	return "`" + text.Line(step.Name(), 60) + "`"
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

// shown is the run as a step sees it: after the job, with the verdict so far.
func (r *run) shown(phase job.Phase) *job.Run {
	shown := r.Record.Run
	if phase != job.PhaseBefore {
		shown.Verdict = r.provisional
	}
	return new(r.masked(shown))
}
