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
)

// taskFolder is an inbox in use. A task's file stays where it is while its run
// is queued, is claimed when the run starts, and is filed after the verdict.
type taskFolder struct {
	*inbox.Folder
	dir  string
	wake chan struct{}
	// stop ends the feeding; it is nil while the folder is not fed. Engine.mu guards both.
	stop    context.CancelFunc
	jobName string

	// turn is held by the one goroutine that files and queues the folder's tasks, and guards the rest.
	turn sync.Mutex
	// queued is the run that was last seen waiting with its task unclaimed.
	queued string
	rest   rest
}

// rest spaces out the tries of a job that cannot start, whatever its task.
type rest struct {
	length time.Duration
	until  time.Time
	// under is the file that was in force. A new one may have mended the job.
	under *config.File
}

const shortestRest, longestRest = 15 * time.Second, 10 * time.Minute

func (r *rest) begin(file *config.File) {
	r.length = min(max(2*r.length, shortestRest), longestRest)
	r.until, r.under = time.Now().Add(r.length), file
}

func (r *rest) left(file *config.File) time.Duration {
	if file != r.under {
		*r = rest{}
	}
	return time.Until(r.until)
}

// inboxOf returns a job's inbox, which is known to the engine from then on.
func (e *Engine) inboxOf(j *job.Job) *taskFolder {
	e.mu.Lock()
	defer e.mu.Unlock()
	f := e.inboxes[j.Inbox]
	if f == nil {
		f = &taskFolder{Folder: inbox.New(j.Inbox), dir: j.Inbox, wake: make(chan struct{}, 1)}
		e.inboxes[j.Inbox] = f
	}
	f.jobName = j.Name
	return f
}

// jobOf returns the job that has an inbox here, or nil.
func (e *Engine) jobOf(file *config.File, f *taskFolder) *job.Job {
	if i := slices.IndexFunc(file.Jobs, func(j *job.Job) bool { return j.Inbox == f.dir && e.place.Takes(j) }); i >= 0 {
		return file.Jobs[i]
	}
	return nil
}

// watchInboxes makes the folders that are fed those of the file in force.
func (e *Engine) watchInboxes() {
	wanted := map[*taskFolder]bool{}
	for _, j := range e.file().Jobs {
		if j.Inbox == "" || !e.serving() || !e.place.Takes(j) {
			continue
		}
		f := e.inboxOf(j)
		// It is watched all the same: its drive may be mounted later.
		if err := f.Prepare(); err != nil {
			e.log.WithError(err).WithField("job", j.Name).Error("Cannot open the inbox")
		}
		wanted[f] = true
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, f := range e.inboxes {
		switch {
		case !wanted[f] && f.stop != nil:
			f.stop()
			f.stop = nil
		case wanted[f] && f.stop == nil:
			ctx, stop := context.WithCancel(e.life)
			f.stop = stop
			e.background.Go(func() { e.feed(ctx, f) })
		}
		signal(f.wake)
	}
}

// feed queues a folder's tasks, one at a time, and files them.
func (e *Engine) feed(ctx context.Context, f *taskFolder) {
	f.turn.Lock()
	defer f.turn.Unlock()
	var watcher sync.WaitGroup
	defer watcher.Wait()
	watcher.Go(func() { f.Watch(ctx, func() { signal(f.wake) }) })
	for ctx.Err() == nil {
		var again <-chan time.Time
		if err := e.feedOne(f); err != nil {
			e.log.WithError(err).WithField("inbox", f.dir).Error("Cannot take the next task; trying again")
			again = time.After(10 * afterError)
		} else if left := f.rest.left(e.file()); left > 0 {
			again = time.After(left)
		}
		select {
		case <-ctx.Done():
		case <-f.wake:
		case <-again:
		}
	}
	e.fileLast(f)
}

func (e *Engine) feedOne(f *taskFolder) error {
	file := e.file()
	j := e.jobOf(file, f)
	if j == nil {
		return nil
	}
	// This look comes before the filing, so that a run which has ended by now is filed first.
	var live *store.Record
	err := e.store.Read(context.Background(), func(tx *store.Tx) error {
		runs := tx.LiveOf(j.Name)
		if i := slices.IndexFunc(runs, e.hasTask); i >= 0 {
			live = runs[i]
		}
		return nil
	})
	if err != nil {
		return err
	}
	waiting := live != nil && live.Trigger == job.TriggerInbox && live.Status == job.Queued
	if waiting {
		f.queued = live.ID
	}
	if err := e.claimCanceled(f); err != nil {
		return err
	}
	unfiled := e.fileTasks(f)
	if live != nil && !waiting || f.rest.left(file) > 0 || e.mayRun() != nil {
		return unfiled
	}
	name, ready, err := f.Next()
	if !ready || waiting && name >= live.Task {
		return errors.Join(unfiled, err)
	}
	var next string
	_, err = e.apply(true, func(q *queue.Queue) error {
		if next = f.queued; waiting {
			// The waiting run only held the inbox's place, and a task before its own has come.
			r := q.Tx().Run(live.ID)
			if r == nil || r.Status != job.Queued {
				return nil
			}
			q.Tx().Delete(r)
		}
		r, err := q.Submit(j, queue.Request{Trigger: job.TriggerInbox, Task: name})
		if err == nil {
			next = r.ID
		}
		return err
	})
	if err == nil {
		f.queued = next
	}
	return errors.Join(unfiled, err)
}

// hasTask reports whether a run is for a task on this machine.
func (e *Engine) hasTask(r *store.Record) bool {
	return r.Task != "" && (!e.place.Fleet || r.Machine == e.place.Machine)
}
