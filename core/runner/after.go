package runner

import (
	"context"
	"fmt"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// after runs the steps for success while all is well, and then those that the
// verdict still calls for, which the run's timeout does not bind.
func (r *run) after(ctx, untimed context.Context, verdict job.Verdict) job.Verdict {
	steps := r.Job.After
	done, repairs := make([]bool, len(steps)), make([]int, len(steps))
	for i := 0; i < len(steps) && verdict.Status == job.Succeeded; i++ {
		step := &steps[i]
		// A repair changes the work, so the checks start again. Only a step that has
		// repair is known to bear that: any other may have an outside effect.
		if step.On == job.OnFailure || done[i] && step.Repair == 0 {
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
