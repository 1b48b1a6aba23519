package core

import (
	"slices"
	"time"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
)

const (
	// atOnce is how many slots one transaction claims and starts. Small enough
	// that a burst's first runs are under way while the rest are being written.
	atOnce = 48
	// pollEvery is how often an engine that is no daemon looks for what other
	// processes have changed.
	pollEvery = 200 * time.Millisecond
	// afterError is waited before the database is tried again.
	afterError = time.Second
)

func (e *Engine) kick() { signal(e.kicked) }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// loop makes a pass whenever a slot, a verdict, a request or the timer's
// heartbeat says that something may have changed.
func (e *Engine) loop() {
	defer e.timer.Stop()
	var last time.Time
	var failure string
	for {
		var poll <-chan time.Time
		if !e.serving() {
			poll = time.After(pollEvery)
		}
		select {
		case <-e.life.Done():
			return
		case <-e.kicked:
		case <-poll:
		}
		l, now := e.loaded.Load(), e.clock.now()
		if l.plan != nil && now.Before(last.Add(-time.Minute)) {
			e.log.Warnf("The clock went back by %s", text.Duration(last.Sub(now)))
			l.plan.reset()
		}
		last = now
		if err := e.pass(l, now); err != nil {
			if failure != err.Error() {
				failure = err.Error()
				e.log.WithError(err).Error("Cannot start runs; trying again")
			}
			select {
			case <-e.life.Done():
			case <-time.After(afterError):
				e.kick()
			}
		} else {
			failure = ""
		}
		e.startChores()
	}
}

// pass claims the slots that have come and starts the runs that may start.
func (e *Engine) pass(l *loaded, now time.Time) error {
	// A pass counts as a run, so that a stop cannot miss one that it admits.
	if !e.leased() || !e.enter(passID, nil) {
		return nil
	}
	defer e.leave(passID)

	slots := l.plan
	if slots == nil {
		slots = &plan{}
	}
	due := slots.due(now, atOnce)
	next, more := make([]time.Time, len(due)), false
	var confirmed []admitted
	var started []queue.Start
	effects, err := e.applyTo(l.File, true, func(q *queue.Queue) error {
		if e.fleet != nil && !granted(q.Tx(), e.here().Owner) {
			return errLapsed
		}
		confirmed = e.confirm(q.Tx())
		for i, j := range due {
			next[i] = q.Claim(j)
		}
		more = q.Admit(atOnce)
		started = q.Started
		return nil
	})
	for i, j := range due {
		if err != nil {
			next[i] = now
		}
		slots.add(j, next[i])
	}
	if err != nil {
		for _, start := range started {
			e.doubtful = append(e.doubtful, admitted{l.File, start})
		}
		return err
	}
	e.doubtful = nil
	for _, a := range confirmed {
		e.launch(a.file, a.Start)
	}
	if more || len(due) == atOnce {
		e.kick()
		return nil
	}
	at, jobs := slots.next()
	if wake := effects.Wake; !wake.IsZero() && (at.IsZero() || wake.Before(at)) {
		at, jobs = wake, 1
	}
	e.dueNext.Store(int32(min(jobs, l.MaxCommands)))
	e.timer.Set(e.clock.local(at))
	return nil
}

type admitted struct {
	file *config.File
	queue.Start
}

// confirm returns the doubtful runs that were admitted after all: a commit may
// succeed although its answer is lost.
func (e *Engine) confirm(tx *store.Tx) (confirmed []admitted) {
	for _, a := range e.doubtful {
		r := tx.Run(a.ID)
		if r != nil && r.Status == job.Running && r.Owner == e.here().Owner && r.StartedAt.Equal(*a.StartedAt) &&
			!slices.ContainsFunc(confirmed, func(other admitted) bool { return other.ID == a.ID }) {
			confirmed = append(confirmed, a)
		}
	}
	return confirmed
}
