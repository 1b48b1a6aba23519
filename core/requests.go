package core

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
)

func (e *Engine) mayRun() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.options.Reading:
		return report.Refusal(ErrBusy, "the daemon is not running; start it with: orchestrator serve")
	case e.stopping:
		return report.Refusal(ErrBusy, "orchestrator is stopping, and starts no more runs")
	}
	return nil
}

func (e *Engine) job(name string) (*job.Job, error) {
	e.Refresh()
	l := e.loaded.Load()
	j, err := l.Job(name)
	switch {
	case err == nil:
		return j, nil
	case l.broken != nil:
		return nil, invalid("%v", l.broken)
	}
	return nil, report.Refusal(ErrNotFound, "%v", err)
}

// Run runs a job now and returns its record once it has a verdict; a run that
// fails is not an error. If ctx ends first, the run is canceled and waited for.
func (e *Engine) Run(ctx context.Context, jobName string) (*job.Run, error) {
	run, err := e.Start(jobName)
	if err != nil {
		return nil, err
	}
	ended, err := e.Wait(ctx, run.ID)
	if ctx.Err() == nil {
		return ended, err
	}
	ctx = context.WithoutCancel(ctx)
	if _, err := e.Cancel(ctx, run.ID); err != nil && !errors.Is(err, ErrInvalid) {
		return nil, err
	}
	return e.Wait(ctx, run.ID)
}

// Start asks for a run by hand, and does not wait for it. Such a run obeys
// budgets and limits, but not pauses or windows.
func (e *Engine) Start(jobName string) (*job.Run, error) {
	j, err := e.runnable(jobName)
	if err != nil {
		return nil, err
	}
	if j.Agent != nil && j.Agent.Prompt == "" {
		return nil, invalid("%s takes its prompt from a task; give it one with: orchestrator submit %[1]s FILE", j.Name)
	}
	return e.submit(j, queue.Request{Trigger: job.TriggerManual})
}

// Submit queues a run with input, which waits for as long as the job is held.
// For a job with an inbox the input is a task; for any other it is data. A
// repeated key returns the run that it first made.
func (e *Engine) Submit(jobName, input, key string) (*job.Run, error) {
	j, err := e.job(jobName)
	if err != nil {
		return nil, err
	}
	request := queue.Request{Trigger: job.TriggerSubmit, Key: key}
	switch {
	case j.Agent != nil && j.Agent.Prompt == "" && blank(input):
		return nil, invalid("the task is empty")
	case j.Inbox != "":
		request.Prompt = input
	case input != "":
		request.Inputs = []job.Input{{Label: "Submitted input", Text: input}}
	}
	return e.submit(j, request)
}

// Resume goes on with a run's conversation, under its job's present
// definition and with a new budget. ref is as for Cancel; message may be empty.
func (e *Engine) Resume(ctx context.Context, ref, message string) (*job.Run, error) {
	if _, err := e.abandonDead(); err != nil {
		return nil, err
	}
	run, err := e.Report().Started(ctx, ref)
	if err != nil {
		return nil, err
	}
	j, err := e.runnable(run.Job)
	switch {
	case err != nil:
		return nil, err
	case !run.Status.Ended():
		return nil, invalid("run %s is still %s", run.ID, run.Status)
	case j.Agent == nil || run.SessionID == "":
		return nil, invalid("run %s has no conversation to resume; start afresh with: orchestrator run %s", run.ID, run.Job)
	}
	if e.setup.Owes(run.ID) {
		// Clean-up is what keeps the work that the new run starts from.
		if err := e.cleanUp(ctx, run.ID); err != nil {
			return nil, fmt.Errorf("run %s must be cleaned up first: %w", run.ID, err)
		}
	}
	return e.submit(j, queue.Request{Trigger: job.TriggerResume, Prompt: strings.TrimSpace(message), Resumes: run})
}

func (e *Engine) runnable(jobName string) (*job.Job, error) {
	if err := e.mayRun(); err != nil {
		return nil, err
	}
	return e.job(jobName)
}

func (e *Engine) submit(j *job.Job, request queue.Request) (run *job.Run, err error) {
	runs := e.mayRun() == nil
	if runs && !e.serving() {
		if _, err := e.abandonDead(); err != nil {
			return nil, err
		}
		e.cleanUpLeftovers(e.life)
	}
	reader := e.Report()
	_, err = e.apply(true, func(q *queue.Queue) error {
		r, err := q.Submit(j, request)
		if err != nil {
			return err
		}
		// A person is told at once, rather than left to wait for a machine that is not there.
		if run = new(r.Run); queue.Attended(r.Trigger) && r.Status == job.Queued && r.Owner == "" {
			if why, remedy := reader.Stranded(q.Tx(), j, r); why != "" {
				return report.Refusal(ErrBusy, "%s was not started. %s\n%s", j.Name, why, remedy)
			}
		}
		return nil
	})
	if errors.Is(err, queue.ErrFull) {
		return nil, report.Refusal(ErrBusy, "%v", err)
	}
	if err != nil {
		return nil, err
	}
	if runs && !e.serving() {
		e.startLoop()
	}
	return run, nil
}

// Cancel stops a run, named by a unique prefix of its id, or all of a job's
// runs that have not ended. It returns them, and does not wait for them to stop.
func (e *Engine) Cancel(ctx context.Context, ref string) (runs []*job.Run, err error) {
	if _, err := e.abandonDead(); err != nil {
		return nil, err
	}
	named, err := e.Report().Run(ctx, ref)
	if err != nil {
		return nil, err
	}
	_, err = e.apply(true, func(q *queue.Queue) error {
		runs = nil
		for _, r := range q.Tx().LiveOf(named.Job) {
			if r.ID == named.ID || strings.EqualFold(ref, named.Job) {
				q.Cancel(r, "It was canceled by hand.")
				runs = append(runs, &r.Run)
			}
		}
		return nil
	})
	if err == nil && len(runs) == 0 {
		err = invalid("there is nothing to cancel: run %s of %s has ended (%s)", named.ID, named.Job, named.Label())
	}
	return runs, err
}

// Pause keeps a job, or every job if the name is empty, from starting by
// itself until Unpause, across restarts. Runs under way go on.
func (e *Engine) Pause(jobName string) error { return e.setPause(jobName, (*queue.Queue).Pause) }

// Unpause lifts a job's pause and any hold on its credential, or all of them
// if the name is empty.
func (e *Engine) Unpause(jobName string) error { return e.setPause(jobName, (*queue.Queue).Unpause) }

func (e *Engine) setPause(jobName string, set func(*queue.Queue, string)) error {
	scope := store.All
	if jobName != "" {
		j, err := e.job(jobName)
		if err != nil {
			return err
		}
		scope = j.Name
	}
	defer e.kick()
	_, err := e.apply(true, func(q *queue.Queue) error { set(q, scope); return nil })
	return err
}

// Drop puts a task in a job's inbox and returns its file's name. name may be empty.
func (e *Engine) Drop(jobName, name, task string) (string, error) {
	j, err := e.job(jobName)
	switch {
	case err != nil:
		return "", err
	case j.Inbox == "":
		return "", invalid("%s has no inbox", j.Name)
	case !e.place.Takes(j):
		return "", invalid("the inbox of %s is on the machine with the label %q; submit the task there", j.Name, j.RunsOn)
	}
	if _, err := taskInput(j, task); err != nil {
		return "", invalid("%v", err)
	}
	if name, err = e.inboxOf(j).Drop(name, task); errors.Is(err, text.ErrTooLarge) {
		return "", invalid("%v", err)
	}
	return name, err
}
