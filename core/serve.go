package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/service"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
)

// daemonLock is the file in the state folder that its daemon holds.
const daemonLock = "daemon.lock"

// Serve is the daemon: it fires the schedules, watches the file and the
// inboxes, and delivers notifications. When ctx ends, the runs under way are
// asked to stop, and killed after their grace. It returns nil once they have
// their verdicts, as it does after Stop. An engine serves once.
func (e *Engine) Serve(ctx context.Context) error {
	if err := e.mayRun(); err != nil {
		return err
	}
	// A child of a daemon that was killed just now may hold its lock for a moment.
	waiting, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	unlock, err := e.lock(waiting, daemonLock)
	switch {
	case ctx.Err() != nil && err != nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w %s; see it with `orchestrator status`, or end it with `orchestrator stop`", ErrServing, e.StateDir())
	case err != nil:
		return fmt.Errorf("locking the state folder: %w", err)
	}
	defer unlock()

	service.TakeStopFile(e.StateDir()) // One that was left for an earlier daemon must not stop this one.
	stopped := make(chan struct{}, 1)
	e.mu.Lock()
	e.since, e.stopped = time.Now(), stopped
	e.mu.Unlock()
	defer context.AfterFunc(ctx, func() { e.Stop(true) })()
	defer e.retire()
	if err := e.takeOver(); err != nil {
		return err
	}

	watching, stopWatching := context.WithCancel(e.life)
	defer stopWatching()
	e.background.Go(func() { _ = config.Watch(watching, e.setup.Named, e.reload) }) // It polls if it must.
	e.background.Go(func() { e.warnOfAgents(watching) })
	<-stopped
	return nil
}

// takeOver settles what an earlier daemon left, and then starts on the slots.
func (e *Engine) takeOver() error {
	if err := e.recordKept(); err != nil {
		return err
	}
	if _, err := e.abandonDead(); err != nil {
		return err
	}
	if e.fleet != nil {
		if err := e.enlist(); err != nil {
			return err
		}
	}
	e.reloading.Lock()
	err := e.install(new(*e.loaded.Load()))
	e.reloading.Unlock()
	if err != nil {
		return err
	}
	file := e.file()
	_, err = e.apply(true, func(q *queue.Queue) error {
		if e.alone(q.Tx()) {
			q.Expire()
		}
		for _, j := range file.Jobs {
			if s := file.Schedule(j); s != nil && s.Reboot() && j.Enabled && e.place.Takes(j) {
				q.Reboot(j, process.BootID())
			}
		}
		return nil
	})
	if err == nil && e.options.Ready != nil {
		err = e.options.Ready(e)
	}
	if err != nil {
		return err
	}
	fields := logrus.Fields{"state": e.StateDir()}
	if e.fleet != nil {
		fields["machine"], fields["labels"], fields["schedules"] = e.place.Machine, strings.Join(e.place.Labels, ","), !e.options.Worker
	}
	e.log.WithFields(fields).Infof("Serving %s: %s", file.Path, text.Count(len(file.Jobs), "job"))
	e.startLoop()
	e.freeMemory()
	return nil
}

// retire waits for the runs under way and ends what only a daemon does.
func (e *Engine) retire() {
	e.Stop(false)
	e.drain()
	e.mu.Lock()
	e.since = time.Time{}
	e.keepAwake()
	e.mu.Unlock()
	e.watchInboxes()
	e.log.Info("Stopped")
}

// Stop makes Serve start no more runs and return once those under way have
// ended; if now is set, they are interrupted. It does not wait.
// Slots that come meanwhile are caught up or recorded by the next daemon.
func (e *Engine) Stop(now bool) {
	e.mu.Lock()
	if running := e.running(); running > 0 && now && e.halted == nil {
		e.log.Infof("Stopping %s", text.Count(running, "run"))
	} else if running > 0 && !e.stopping {
		e.log.Infof("Waiting for %s to end", text.Count(running, "run"))
	}
	e.stopping = true
	signal(e.stopped)
	e.mu.Unlock()
	if now {
		e.halt()
	}
}

func (e *Engine) serving() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return !e.since.IsZero()
}

// warnOfAgents says at start-up what agent jobs would otherwise find out at night.
func (e *Engine) warnOfAgents(ctx context.Context) {
	file := e.file()
	agents := slices.DeleteFunc(slices.Clone(file.Jobs), func(j *job.Job) bool { return j.Agent == nil || !j.Enabled || !e.place.Takes(j) })
	if len(agents) == 0 {
		return
	}
	if _, err := claude.Find(ctx, e.setup.Pool, file.Claude, e.setup.Environ.Allowed); err != nil && ctx.Err() == nil {
		e.log.Warnf("Agent jobs cannot run, though command jobs can. %s", text.Sentence(err))
	}
	var standings map[string]store.Standing
	_ = e.store.Read(ctx, func(tx *store.Tx) error { standings = tx.Standings(); return nil }) // Without pins it is still worth saying.
	said := map[string]bool{}
	for _, j := range agents {
		if _, _, err := e.setup.Environ.Foresee(j, standings[j.Name].Billing); err != nil && !said[err.Error()] {
			said[err.Error()] = true
			e.log.WithField("job", j.Name).Warnf("Agent jobs cannot run, though command jobs can. %s", text.Sentence(err))
		}
	}
}
