package runner

import (
	"cmp"
	"context"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/sidecar"
	"example.com/orchestrator/core/text"
)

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
