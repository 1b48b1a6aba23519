package core

import (
	"context"
	"errors"
	"strings"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/inbox"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// taskEnded has a run's task filed and the next one let in. The loop calls it,
// so it leaves the disk, which may be a slow share, to another goroutine.
func (e *Engine) taskEnded(file *config.File, r *store.Record) {
	if !e.hasTask(r) {
		return
	}
	if j := file.Lookup(r.Job); j != nil && j.Inbox != "" {
		e.inboxOf(j) // Without a daemon, the loop below would not know it.
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, f := range e.inboxes {
		switch {
		case !strings.EqualFold(f.jobName, r.Job):
		case f.stop != nil:
			signal(f.wake)
		case e.life.Err() == nil:
			e.background.Go(func() {
				// A feeder that takes the turn first does the filing, and ends with the engine.
				f.turn.Lock()
				defer f.turn.Unlock()
				if r.Trigger == job.TriggerInbox {
					f.queued = r.ID
				}
				e.fileLast(f)
			})
		}
	}
}

// fileLast is the filing that no feeder will try again. The next daemon does.
func (e *Engine) fileLast(f *taskFolder) {
	if err := errors.Join(e.claimCanceled(f), e.fileTasks(f)); err != nil {
		e.log.WithError(err).WithField("inbox", f.dir).Error("Cannot file a task")
	}
}

// claimCanceled claims the task of a run that ended in the queue. Left in the
// inbox, it would only be queued again.
func (e *Engine) claimCanceled(f *taskFolder) error {
	if f.queued == "" {
		return nil
	}
	r, err := e.lookUp(context.Background(), f.queued)
	if err != nil || r != nil && r.Status == job.Queued {
		return err
	}
	f.queued = ""
	// A job that has left the file leaves its tasks waiting.
	if j := e.jobOf(e.file(), f); r != nil && r.StartedAt == nil && j != nil && strings.EqualFold(j.Name, r.Job) {
		if _, err := f.Claim(r.Task, r.ID); !errors.Is(err, inbox.ErrGone) {
			return err
		}
	}
	return nil
}

// fileTasks files every claimed task whose runs have ended, which after a crash
// includes the one that was cut.
func (e *Engine) fileTasks(f *taskFolder) error {
	tasks, err := f.Claimed()
	for _, task := range tasks {
		err = errors.Join(err, e.fileTask(f, task))
	}
	return err
}

// notFound is a POSIX shell's exit code for a program that is not there.
const notFound = 127

func (e *Engine) fileTask(f *taskFolder, task inbox.Task) error {
	last := &job.Run{ID: task.RunID, Task: task.Name, Trigger: job.TriggerInbox,
		Verdict: job.Fail(job.ReasonInterrupted, "The task was claimed by a run that is not in this history.")}
	err := e.store.Read(context.Background(), func(tx *store.Tx) error {
		for r := tx.Run(task.RunID); r != nil; r = tx.Run(r.Continued) {
			last = &r.Run
		}
		return nil
	})
	if err != nil || !last.Status.Ended() {
		return err
	}
	file := e.file()
	switch j := e.jobOf(file, f); {
	case j != nil && neverBegan(last):
		// If the task is sound the fault is the job's, and would fail every task in turn.
		if _, err := readTask(j, task); err == nil {
			f.rest.begin(file)
			return f.Release(task)
		}
	case last.Kind == job.KindCommand && last.ExitCode != nil && *last.ExitCode == notFound:
		// The shell may have done part of the work, so this task is spent.
		f.rest.begin(file)
	default:
		f.rest = rest{}
	}
	return f.File(task, last)
}

// neverBegan reports whether a run is known to have done nothing with its task.
func neverBegan(r *job.Run) bool {
	if r.Trigger != job.TriggerInbox || r.Reason != job.ReasonStartFailed || r.Cost > 0 || r.Turns > 0 {
		return false
	}
	for _, attempt := range r.Attempts {
		if attempt.Reason != job.ReasonStartFailed {
			return false
		}
	}
	return true
}
