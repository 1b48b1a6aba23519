package core

import (
	"time"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
)

// apply runs rules in a transaction under the file in force, and acts on what
// they decide. Unless it is urgent it waits a moment for others to share its commit.
func (e *Engine) apply(urgent bool, rules func(*queue.Queue) error) (queue.Effects, error) {
	effects, err := e.applyTo(e.file(), urgent, rules)
	if effects.Queued > 0 || len(effects.Ended) > 0 {
		e.kick()
	}
	return effects, err
}

func (e *Engine) applyTo(file *config.File, urgent bool, rules func(*queue.Queue) error) (queue.Effects, error) {
	write, serving := e.store.WriteSoon, e.serving()
	if urgent {
		write = e.store.Write
	}
	var q *queue.Queue
	var others []string
	sent := time.Now()
	err := write(func(tx *store.Tx) error {
		if e.fleet != nil {
			e.clock.observe(tx, sent)
		}
		q = queue.In(tx, file, e.here())
		q.Serving = serving
		err := rules(q)
		others = e.toWake(q)
		return err
	})
	if err != nil {
		return queue.Effects{}, err
	}
	if len(others) > 0 {
		e.fleet.Wake(others)
	}
	for _, start := range q.Started {
		e.launch(file, start)
	}
	for _, r := range q.Ended {
		e.announce(file, r)
	}
	if q.Stopping {
		e.obeyStops()
	}
	if q.Notified {
		e.hurryChores()
	}
	return q.Effects, nil
}

// announce tells all who care that a run has its verdict.
func (e *Engine) announce(file *config.File, r *store.Record) {
	e.taskEnded(file, r)
	level := logrus.InfoLevel
	if r.Status == job.Failed || r.Status == job.Skipped && !r.OK() {
		level = logrus.WarnLevel
	}
	if e.log.IsLevelEnabled(level) && e.serving() {
		fields := logrus.Fields{"job": r.Job, "run": r.ID}
		if r.StartedAt != nil {
			fields["took"] = text.Duration(r.Duration())
		}
		if r.Cost > 0 {
			fields["cost"] = r.Cost.String()
		}
		if r.Message != "" {
			fields["why"] = text.Line(r.Message, 300)
		} else if r.Result != "" {
			fields["result"] = text.Line(r.Result, 100)
		}
		e.log.WithFields(fields).Log(level, r.Label())
	}
	if e.options.Ended != nil {
		e.options.Ended(&r.Run)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, waiter := range e.waiters[r.ID] {
		signal(waiter)
	}
}
