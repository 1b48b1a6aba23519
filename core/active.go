package core

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/runner"
	"example.com/orchestrator/core/schedule"
	"example.com/orchestrator/core/store"
)

// active is a run that this engine is carrying out. It is also its Journal.
type active struct {
	engine *Engine
	stop   context.CancelCauseFunc
	// closes is when the job's window ends the run, if it does.
	closes time.Time
	window job.Window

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

// keepAwake holds or releases the machine. The caller holds e.mu.
func (e *Engine) keepAwake() {
	mode := e.file().KeepAwake
	e.awake.Set(mode == "always" && !e.since.IsZero() || mode != "never" && e.running() > 0)
}

func (e *Engine) launch(file *config.File, start queue.Start) {
	ctx, stop := context.WithCancelCause(context.Background())
	a := &active{engine: e, stop: stop}
	j := start.Job
	if j.Agent != nil && !j.Window.IsZero() && !queue.Attended(start.Trigger) {
		a.window, a.closes = j.Window, schedule.WindowCloses(j.Window, queue.Zone(file, j), *start.StartedAt)
	}
	e.enter(start.ID, a)
	go func() {
		defer e.leave(start.ID)
		defer stop(nil)
		if !a.closes.IsZero() {
			defer time.AfterFunc(time.Until(a.closes), a.closeWindow).Stop()
		}
		if e.serving() && (j.Agent != nil || e.log.IsLevelEnabled(logrus.DebugLevel)) {
			e.log.WithFields(logrus.Fields{"job": j.Name, "run": start.ID, "trigger": string(start.Trigger)}).Info("started")
		}
		var ending queue.Ending
		if e.takeTask(start) {
			ending = e.setup.Run(ctx, runner.Work{Start: start, File: file, Journal: a})
		}
		e.settle(start, ending)
	}()
}

func (a *active) closeWindow() {
	a.stop(job.Skip(job.ReasonWindow, "It was interrupted when its window, %s, closed.", a.window).Err())
}

// patience is how long a stopping engine keeps trying to record a verdict.
// After that the run reads as interrupted, like any whose owner died.
const patience = 30 * time.Second

// settle records the verdict, and keeps trying while the database refuses.
func (e *Engine) settle(start queue.Start, ending queue.Ending) {
	e.mu.Lock()
	urgent := e.running() == 1 || queue.Attended(start.Trigger)
	e.mu.Unlock()
	for waited := time.Duration(0); ; {
		_, err := e.apply(urgent, func(q *queue.Queue) error {
			record := *start.Record
			q.Settle(start.Job, &record, ending)
			return nil
		})
		if err == nil {
			e.chores.written.Add(start.Size())
			return
		}
		e.log.WithError(err).WithField("run", start.ID).Error("Cannot record the verdict; trying again")
		e.mu.Lock()
		if e.halted != nil {
			waited += afterError
		}
		e.mu.Unlock()
		if waited > patience {
			return
		}
		time.Sleep(afterError)
	}
}

// Note saves the record in the background. Only the newest is written.
func (a *active) Note(r store.Record, allowance *job.Allowance) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.latest, a.allowance = r, allowance; !a.noting {
		a.noting = true
		// What this loses, the next note or the verdict records.
		a.engine.background.Go(func() { _ = a.write(false) })
	}
}

// Save returns once the record is on disk.
func (a *active) Save(r store.Record) error {
	a.mu.Lock()
	a.latest = r
	a.mu.Unlock()
	return a.write(true)
}

var errDisowned = errors.New("the run has been given up for dead")

func (a *active) write(urgent bool) error {
	saved := false
	_, err := a.engine.apply(urgent, func(q *queue.Queue) error {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.noting, saved = false, q.Progress(&a.latest, a.allowance)
		return nil
	})
	if err != nil {
		a.mu.Lock()
		a.noting = false
		a.mu.Unlock()
		return err
	}
	if !saved {
		return errDisowned
	}
	return nil
}

// obeyStops stops the runs that someone has asked to stop, here or in another
// process, and those whose window closed while the machine slept.
func (e *Engine) obeyStops() {
	e.mu.Lock()
	running := e.running()
	e.mu.Unlock()
	if running == 0 {
		return
	}
	var stops map[string]job.Verdict
	// After a failure the requests are still there for the next look.
	_ = e.store.Read(e.life, func(tx *store.Tx) error { stops = tx.Stops(e.place.Owner); return nil })
	e.mu.Lock()
	defer e.mu.Unlock()
	for id, a := range e.active {
		if verdict, asked := stops[id]; asked {
			a.stop(verdict.Err())
		} else if a != nil && !a.closes.IsZero() && time.Now().After(a.closes) {
			a.closeWindow()
		}
	}
}

// halt starts no more runs and sends those under way down the ladder.
func (e *Engine) halt() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stopping, e.halted = true, context.Canceled
	for _, a := range e.active {
		if a != nil {
			a.stop(e.halted)
		}
	}
}

// drain returns when nothing is under way. The engine must be stopping.
func (e *Engine) drain() {
	for {
		e.mu.Lock()
		left := len(e.active)
		e.mu.Unlock()
		if left == 0 {
			return
		}
		<-e.idle
	}
}
