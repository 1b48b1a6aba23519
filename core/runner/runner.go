// Package runner takes one admitted run from its first step to its verdict.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/environ"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/sidecar"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
)

// Runner holds what all runs share.
type Runner struct {
	Pool    *process.Pool
	Plugins *sidecar.Host
	Environ *environ.Source
	Logs    runlog.Dir
	// SharedLog, if set, reads the logs of ended runs in place of Logs, as a fleet's are.
	SharedLog func(runID string, offset int64, limit int) (runlog.Chunk, error)
	// StateDir is kept from agents, and holds the clean-ups that are owed.
	StateDir string
	// ScratchDir, which is outside StateDir, holds each run's scratch folder.
	ScratchDir string
}

// Work is an admitted run.
type Work struct {
	queue.Start
	File *config.File
	// Journal is told of the run's progress.
	Journal Journal
}

// Journal keeps a running run's record up to date. It is given copies.
type Journal interface {
	// Note saves the record soon, without making the run wait.
	Note(r store.Record, a *job.Allowance)
	// Save returns once the record is on disk.
	Save(r store.Record) error
}

// unjournaled is the Journal of a run that has ended already.
type unjournaled struct{}

func (unjournaled) Note(store.Record, *job.Allowance) {}
func (unjournaled) Save(store.Record) error           { return nil }

// run is the state of one run.
type run struct {
	*Runner
	Work
	*environ.Resolver

	log    *output
	ending queue.Ending
	// env is the job's own variables and those that steps added; marks name the run.
	env, marks   []string
	placeholders job.Placeholders
	inputs       []job.Input
	states       map[string][]byte
	owed         []owed
	// added is the part of env that steps gave.
	added []string
	// kept has the names under which command steps' files are kept, by their paths.
	kept map[string]string
	// folder is the scratch folder, once it has been made.
	folder string
	// provisional is the verdict that after steps and clean-up are shown.
	provisional job.Verdict
	conversation
}

// Run carries out the work and leaves the verdict in its record. When it
// returns, no process of the run is left and its clean-up has been done.
func (rn *Runner) Run(ctx context.Context, w Work) queue.Ending {
	r, untimed := rn.newRun(w), ctx
	if limit := w.Job.Timeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, &timeoutError{w.Job})
		defer cancel()
	}

	verdict := r.prepare(ctx)
	prepared := verdict.Status == job.Succeeded
	if prepared {
		verdict = r.before(ctx)
	}
	if verdict.Status == job.Succeeded {
		verdict = r.attempts(ctx, job.CauseFirst, "")
	}
	if prepared {
		verdict = r.after(ctx, untimed, verdict)
	}
	return r.finish(r.cleanUp(untimed, verdict))
}

func (rn *Runner) newRun(w Work) *run {
	r := &run{Runner: rn, Work: w, Resolver: rn.Environ.Resolver(w.File.Dir), inputs: w.Inputs}
	r.log = newOutput(rn.Logs.Append(w.ID), w.Kind, r.Mask)
	zone := queue.Zone(w.File, w.Job)
	r.marks = environ.Marks(&w.Run, zone)
	if w.Job.Agent != nil || len(w.Job.Before)+len(w.Job.After) > 0 {
		slot := w.TaskSlot().In(zone)
		r.placeholders = job.Placeholders{
			Job: w.Job.Name, Date: slot.Format(time.DateOnly),
			// Without colons, so that it can be part of a file's or a branch's name.
			Slot: slot.Format("2006-01-02T150405"), Task: strings.TrimSuffix(w.Task, filepath.Ext(w.Task)),
		}
	}
	return r
}

// timeoutError puts off wording the verdict until a run does time out.
type timeoutError struct{ job *job.Job }

func (e *timeoutError) Error() string { return e.Unwrap().Error() }

func (e *timeoutError) Unwrap() error {
	return job.Fail(job.ReasonTimeout, "It was stopped at its timeout of %s.", text.Duration(e.job.Timeout)).
		Fix("If it needs longer, set in [jobs.%s]:  timeout = %q", e.job.Name, text.Duration(2*e.job.Timeout)).Err()
}

// prepare finds out all that would stop the run before any step has run.
func (r *run) prepare(ctx context.Context) job.Verdict {
	var err error
	if r.env, err = r.Env(ctx, r.Job.Env); err != nil {
		return unlessStopped(ctx, text.Verdict(job.ReasonStartFailed, fmt.Errorf("jobs.%s.%w", r.Job.Name, err)))
	}
	if cmp.Or(r.Origin, r.Trigger) == job.TriggerFollows && len(r.inputs) == 1 {
		r.inputs = []job.Input{r.withLogTail(r.inputs[0])}
	}
	if r.Job.Agent != nil {
		return r.prepareAgent(ctx)
	}
	return job.Success()
}

// unlessStopped prefers the reason for stopping a run to the errors that follow from it.
func unlessStopped(ctx context.Context, v job.Verdict) job.Verdict {
	if ctx.Err() != nil {
		return job.Stopped(ctx)
	}
	return v
}

// environment is that of the job's command or agent, or with more, of a step.
func (r *run) environment(own []string, more ...string) []string {
	return process.Merge(r.Base(r.Job), slices.Concat(own, more, r.marks)...)
}

func (r *run) finish(verdict job.Verdict) queue.Ending {
	if verdict.Status == job.Failed && r.SessionID != "" && resumable(verdict.Reason) && !strings.Contains(verdict.Remedy, "orchestrator resume") {
		verdict.Remedy = strings.TrimSpace(verdict.Remedy + "\nThen continue where it stopped: orchestrator resume " + r.ID)
	}
	if err := r.log.Close(); err != nil {
		verdict.Message = strings.TrimSpace(verdict.Message + " Part of its log could not be written: " + text.Sentence(err))
	}
	if verdict.Status == job.Succeeded {
		r.ending.States = r.states
	} else if !verdict.OK() {
		r.ending.States = nil
	}
	r.Verdict, r.EndedAt = verdict, now()
	r.Record.Run = r.masked(r.Record.Run)
	if r.log.Used() || len(r.Files) > 0 {
		r.Bytes += r.Logs.Size(r.ID)
	}
	if r.Job.Agent != nil {
		r.Bytes += r.transcriptSize()
	}
	return r.ending
}

func resumable(reason job.Reason) bool {
	switch reason {
	case job.ReasonTimeout, job.ReasonStalled, job.ReasonInterrupted, job.ReasonPermissionDenied,
		job.ReasonMaxTurns, job.ReasonBudget, job.ReasonAPIError, job.ReasonStepFailed, job.ReasonBadOutput, job.ReasonNoResult:
		return true
	}
	return false
}

func now() *time.Time { return new(time.Now().Truncate(time.Millisecond)) }
