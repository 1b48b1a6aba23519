package runner

import (
	"context"
	"errors"
	"slices"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/sidecar"
)

func (r *run) pluginStep(ctx context.Context, step *job.Step, phase job.Phase, state []byte) (o outcome, err error) {
	call := sidecar.Call{
		Action: step.Action, Run: r.shown(phase), Placeholders: r.placeholders, State: state, Resumes: r.Resumes,
		Dir: r.Dir, JobDir: r.Job.Dir, ConfigDir: r.File.Dir, Keep: r.Logs.Files(r.ID), Grace: r.Job.Grace,
	}
	if call.Plugin, err = r.Plugin(ctx, r.File.Plugin(step.Plugin)); err != nil {
		return o, err
	}
	if call.Options, err = r.Options(ctx, step.Options); err != nil {
		return o, err
	}
	if call.Env, err = r.Env(ctx, step.Env); err != nil {
		return o, err
	}
	if call.Scratch, err = r.scratch(); err != nil {
		return o, err
	}
	log := r.log.stream()
	defer log.Close()
	call.Env, call.Log = append(call.Env, r.marks...), log

	do := r.Plugins.Step
	if phase == job.PhaseCleanup {
		do = r.Plugins.Cleanup
	} else if err := r.oweIfDeclared(ctx, step, call.Plugin); err != nil {
		return o, err
	}
	o.Result, err = do(ctx, call)
	o.Verdict = job.Success()
	if failure, ok := errors.AsType[*sidecar.Failure](err); ok && failure.Reported && !failure.Permanent {
		o.complaint = &job.Input{Label: "Why " + step.Name() + " failed", Text: r.Mask.String(failure.Message)}
	}
	return o, err
}

func (r *run) oweIfDeclared(ctx context.Context, step *job.Step, plugin sidecar.Plugin) error {
	actions, err := r.Plugins.Actions(ctx, plugin)
	if err == nil && slices.ContainsFunc(actions, func(a job.Action) bool { return a.Name == step.Action && a.Cleanup }) {
		return r.owe(step)
	}
	return err
}
