package core

import (
	"context"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/redact"
	"example.com/orchestrator/core/runner"
	"example.com/orchestrator/core/store"
)

// active is a run that this engine is carrying out. It is also its Journal.
type active struct {
	engine *Engine
	ctx    context.Context
	stop   context.CancelCauseFunc
	job    *job.Job

	mu        sync.Mutex
	latest    store.Record
	allowance *job.Allowance
	noting    bool
}

// passID stands in Engine.active for a pass that is under way.
const passID = ""

// enter counts something as under way. A pass is refused once the engine is stopping.
func (e *Engine) enter(id string, a *active) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if a == nil && e.stopping {
		return false
	}
	if e.active[id] = a; a != nil {
		e.keepAwake()
		if e.halted != nil {
			a.stop(e.halted)
		} else if !e.leased() {
			a.stop(process.Lapsed().Err())
		}
	}
	return true
}

func (e *Engine) leave(id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.active, id)
	e.keepAwake()
	if len(e.active) == 0 {
		signal(e.idle)
	}
}

// running counts this engine's runs. The caller holds e.mu.
func (e *Engine) running() int {
	if _, passing := e.active[passID]; passing {
		return len(e.active) - 1
	}
	return len(e.active)
}

// underWay counts this engine's runs and its pass.
func (e *Engine) underWay() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.active)
}

// carries reports whether this engine has yet to record a run's verdict.
func (e *Engine) carries(runID string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.active[runID] != nil
}

// keepAwake holds or releases the machine. The caller holds e.mu.
func (e *Engine) keepAwake() {
	mode := e.file().KeepAwake
	e.awake.Set(mode == "always" && !e.since.IsZero() || mode != "never" && e.running() > 0)
}

func (e *Engine) launch(file *config.File, start queue.Start) {
	ctx, stop := context.WithCancelCause(context.Background())
	j := start.Job
	a := &active{engine: e, ctx: ctx, stop: stop, job: j}
	e.enter(start.ID, a)
	go func() {
		defer e.leave(start.ID)
		defer stop(nil)
		if e.serving() && (j.Agent != nil || e.log.IsLevelEnabled(logrus.DebugLevel)) {
			e.log.WithFields(logrus.Fields{"job": j.Name, "run": start.ID, "trigger": string(start.Trigger)}).Info("started")
		}
		var log *shipment
		stopShipping := func() {}
		if e.fleet != nil {
			log = &shipment{store: e.store, logs: e.setup.Logs, runID: start.ID, kind: start.Kind, names: redact.Steps(j, nil)}
			stopShipping = log.follow()
		}
		var ending queue.Ending
		if e.takeTask(start) {
			ending = e.setup.Run(ctx, runner.Work{Start: start, File: file, Journal: a})
		}
		stopShipping()
		if start.EndedAt == nil {
			start.EndedAt = new(time.Now().Truncate(time.Millisecond))
		}
		e.settle(j, settlement{e.share(j, *start.Record), ending}, log)
	}()
}

// obeyStops stops the runs that someone has asked to stop, here or in another process.
func (e *Engine) obeyStops() {
	e.mu.Lock()
	running := e.running()
	e.mu.Unlock()
	if running == 0 {
		return
	}
	var stops map[string]job.Verdict
	// After a failure the requests are still there for the next look.
	_ = e.store.Read(e.life, func(tx *store.Tx) error { stops = tx.Stops(e.here().Owner); return nil })
	e.mu.Lock()
	defer e.mu.Unlock()
	for id, a := range e.active {
		if verdict, asked := stops[id]; asked {
			a.stop(verdict.Err())
		}
	}
}

// halt starts no more runs and interrupts those under way.
func (e *Engine) halt() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stopping, e.halted = true, context.Canceled
	e.stopAll(e.halted)
}

// stopAll stops every run under way. The caller holds e.mu.
func (e *Engine) stopAll(cause error) {
	for _, a := range e.active {
		if a != nil {
			a.stop(cause)
		}
	}
}

// drain returns when nothing is under way. The engine must be stopping.
func (e *Engine) drain() {
	for e.underWay() > 0 {
		<-e.idle
	}
}
