package core

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/inbox"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
)

// taskFolder is an inbox in use. A task's file stays where it is while its run
// is queued, is claimed when the run starts, and is filed after the verdict.
type taskFolder struct {
	*inbox.Folder
	// filing keeps a task from being filed twice at once.
	filing sync.Mutex
	wake   chan struct{}
	// stop ends the watching; it is nil while the folder is not watched.
	stop context.CancelFunc
}

func (e *Engine) folder(dir string) (*taskFolder, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.inboxes[dir] == nil {
		folder, err := inbox.Open(dir)
		if err != nil {
			return nil, err
		}
		e.inboxes[dir] = &taskFolder{Folder: folder, wake: make(chan struct{}, 1)}
	}
	return e.inboxes[dir], nil
}

// watchInboxes makes the folders that are watched those of the file in force.
func (e *Engine) watchInboxes() {
	wanted := map[*taskFolder]string{}
	for _, j := range e.file().Jobs {
		if j.Inbox == "" || !e.serving() || !e.place.Takes(j) {
			continue
		}
		if f, err := e.folder(j.Inbox); err != nil {
			e.log.WithError(err).WithField("job", j.Name).Error("Cannot open the inbox")
		} else {
			wanted[f] = j.Name
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for dir, f := range e.inboxes {
		_, want := wanted[f]
		switch {
		case !want && f.stop != nil:
			f.stop()
			f.stop = nil
		case want && f.stop == nil:
			ctx, stop := context.WithCancel(e.life)
			f.stop = stop
			e.background.Go(func() { f.Watch(ctx, func() { signal(f.wake) }) })
			e.background.Go(func() { e.feed(ctx, dir, f) })
		}
		signal(f.wake)
	}
}

// feed queues a folder's tasks, one at a time.
func (e *Engine) feed(ctx context.Context, dir string, f *taskFolder) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-f.wake:
		case <-retry:
		}
		retry = nil
		jobs := e.file().Jobs
		if i := slices.IndexFunc(jobs, func(j *job.Job) bool { return j.Inbox == dir }); i >= 0 {
			if err := e.feedOne(jobs[i], f); err != nil && ctx.Err() == nil {
				e.log.WithError(err).WithField("job", jobs[i].Name).Error("Cannot take the next task")
				retry = time.After(10 * afterError)
			}
		}
	}
}

func (e *Engine) feedOne(j *job.Job, f *taskFolder) error {
	unfiled := e.fileTasks(f)
	busy := false
	err := e.store.Read(e.life, func(tx *store.Tx) error {
		busy = slices.ContainsFunc(tx.LiveOf(j.Name), func(r *store.Record) bool {
			return r.Task != "" && (!e.place.Fleet || r.Machine == e.place.Machine)
		})
		return nil
	})
	if err != nil || busy || e.mayRun() != nil {
		return errors.Join(unfiled, err)
	}
	// A run that ended unstarted just now must have its task claimed before the next look.
	f.filing.Lock()
	name, ready, err := f.Next()
	f.filing.Unlock()
	if ready {
		_, err = e.apply(true, func(q *queue.Queue) error {
			_, err := q.Submit(j, queue.Request{Trigger: job.TriggerInbox, Task: name})
			return err
		})
	}
	return errors.Join(unfiled, err)
}

// takeTask claims and reads an inbox run's file. If it cannot, it gives the
// run its verdict and reports false.
func (e *Engine) takeTask(start queue.Start) bool {
	if start.Trigger != job.TriggerInbox {
		return true
	}
	task, err := inbox.Task{}, inbox.ErrGone
	if start.Job.Inbox != "" {
		var f *taskFolder
		if f, err = e.folder(start.Job.Inbox); err == nil {
			task, err = f.Claim(start.Task, start.ID)
		}
	}
	if err == nil {
		start.Prompt, err = task.Read()
	}
	switch {
	case errors.Is(err, inbox.ErrGone):
		start.Verdict = job.Skip(job.ReasonNothingToDo, "The task was removed or changed before it could start.")
	case err != nil:
		start.Verdict = text.Verdict(job.ReasonStartFailed, err)
	case start.Job.Agent != nil && blank(start.Prompt):
		start.Verdict = job.Fail(job.ReasonStartFailed, "The task is empty.").Fix("Write the task in the file, then move it back into the inbox.")
	default:
		return true
	}
	return false
}

// taskEnded files a run's task and lets the next one in.
func (e *Engine) taskEnded(file *config.File, r *store.Record) {
	if r.Task == "" {
		return
	}
	j := file.Lookup(r.Job)
	if j == nil || j.Inbox == "" {
		return
	}
	f, err := e.folder(j.Inbox)
	if err == nil {
		if r.Trigger == job.TriggerInbox && r.StartedAt == nil {
			// Left in the inbox, a canceled task would only be queued again.
			f.filing.Lock()
			_, _ = f.Claim(r.Task, r.ID)
			f.filing.Unlock()
		}
		err = e.fileTasks(f)
		signal(f.wake)
	}
	if err != nil {
		e.log.WithError(err).WithField("run", r.ID).Error("Cannot file the task")
	}
}

// fileTasks files every claimed task whose runs have ended, which after a crash
// includes the one that was cut.
func (e *Engine) fileTasks(f *taskFolder) error {
	f.filing.Lock()
	defer f.filing.Unlock()
	tasks, err := f.Claimed()
	errs := []error{err}
	for _, task := range tasks {
		var last *store.Record
		err := e.store.Read(e.life, func(tx *store.Tx) error {
			for r := tx.Run(task.RunID); r != nil; r = tx.Run(r.Continued) {
				last = r
			}
			return nil
		})
		if last == nil {
			last = &store.Record{Run: job.Run{ID: task.RunID, Task: task.Name, Trigger: job.TriggerInbox,
				Verdict: job.Fail(job.ReasonInterrupted, "The task was claimed by a run that is not in this history.")}}
		}
		if err == nil && last.Status.Ended() {
			err = f.File(task, &last.Run)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Drop puts a task in a job's inbox and returns its file's name. name may be empty.
func (e *Engine) Drop(jobName, name, task string) (string, error) {
	j, err := e.job(jobName)
	switch {
	case err != nil:
		return "", err
	case j.Inbox == "":
		return "", invalid("%s has no inbox", j.Name)
	case j.Agent != nil && blank(task):
		return "", invalid("the task is empty")
	}
	f, err := e.folder(j.Inbox)
	if err != nil {
		return "", err
	}
	return f.Drop(name, task)
}
