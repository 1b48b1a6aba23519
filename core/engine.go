// Package core is orchestrator's engine, for a Go program to embed: it fires
// the jobs of a schedules.toml, runs them under their limits and keeps their
// history, exactly as the command line does.
//
// Keepers and bundled plugins are the running program started again; they take
// over during package initialisation, so main needs no call for them. To use
// the bundled plugins, import them for their effect:
//
//	import _ "example.com/orchestrator/plugins/git"
//	import _ "example.com/orchestrator/plugins/notify"
package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core/awake"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/outbox"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/schedule"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/store"
)

// Options says what to open. The zero value finds schedules.toml as the
// command line does and logs nothing.
type Options struct {
	// Config is the path of schedules.toml.
	Config string
	// StateDir overrides the file's state_dir.
	StateDir string
	// Env is the environment that jobs draw on; nil is this process's.
	Env []string
	// Labels are matched against runs_on, besides the OS and the host's name.
	Labels []string
	// Worker makes Serve run a fleet's jobs without claiming slots.
	Worker bool
	// Fleet connects to the database that [fleet] names. To allow fleets, set it to fleet.Open.
	Fleet func(ctx context.Context, url string, log *logrus.Logger) (Fleet, error)
	Log   *logrus.Logger
	// Reading opens the history even if the file is broken, and starts no
	// plugin. Such an engine can report, pause and cancel, but runs nothing.
	Reading bool
	// Ready, if set, is called by Serve once it holds the state folder. An
	// error from it ends Serve.
	Ready func(*Engine) error
	// Ended, if set, is told of every verdict that this engine records. It must not block.
	Ended func(*job.Run)
}

// Engine runs the jobs of one file. Its methods are safe for concurrent use,
// and any number of engines and command lines may share a state folder.
type Engine struct {
	options Options
	log     *logrus.Logger
	setup   *setup.Setup
	store   *store.Store
	self    process.Identity
	place   queue.Place
	outbox  outbox.Outbox
	awake   *awake.Lock
	// current is place with the owner of the present lease.
	current atomic.Pointer[queue.Place]

	// fleet is nil for a machine on its own, and then the rest of this group is idle.
	fleet Fleet
	lease lease
	clock clock
	// copies is what otherCopies last returned.
	copies atomic.Pointer[string]

	// loaded is the file in force. reloading serialises changes to it.
	loaded    atomic.Pointer[loaded]
	reloading sync.Mutex
	// unplanned asks the chores to put the file in force again.
	unplanned atomic.Bool

	// life ends when the engine is closed, and background counts what it covers.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
	startLoop  func()
	timer      *schedule.Timer
	kicked     chan struct{}
	// dueNext is how many jobs share the next slot, so that keepers can be ready for them.
	dueNext atomic.Int32
	chores  chores
	// doubtful is what a pass admitted before its commit failed. It belongs to the loop.
	doubtful []admitted

	mu sync.Mutex
	// since is when Serve began; zero while the engine does not serve.
	since    time.Time
	stopping bool
	// halted is set once runs are being stopped, and holds their verdict.
	halted  error
	stopped chan struct{}
	active  map[string]*active
	idle    chan struct{}
	waiters map[string][]chan struct{}
	inboxes map[string]*taskFolder
}

// Open loads the file and opens its history. A file with mistakes gives an
// error that lists them all, and changes nothing.
func Open(o Options) (*Engine, error) {
	if o.Log == nil {
		o.Log = logrus.New()
		o.Log.SetOutput(io.Discard)
		o.Log.SetLevel(logrus.PanicLevel)
	}
	s, err := setup.Load(setup.Options{Config: o.Config, StateDir: o.StateDir, Env: o.Env, Log: o.Log, Reading: o.Reading})
	if err != nil {
		return nil, err
	}
	e := &Engine{
		options: o, log: o.Log, setup: s, self: process.Self(), awake: awake.New(), kicked: make(chan struct{}, 1), idle: make(chan struct{}, 1),
		active: map[string]*active{}, waiters: map[string][]chan struct{}{}, inboxes: map[string]*taskFolder{},
	}
	e.life, e.end = context.WithCancel(context.Background())
	e.loaded.Store(newLoaded(s.File, s.Broken, s.Named()))
	s.File = nil // Reloads replace it, and it may be large.
	if err := e.open(); err != nil {
		return nil, errors.Join(err, e.release())
	}
	e.outbox = outbox.Outbox{
		Sender: s.Sender(), Store: e.store, Log: e.log,
		Owner: e.place.Owner, Alive: e.alive, Shared: e.place.Fleet,
	}
	e.startLoop = sync.OnceFunc(func() {
		e.timer = schedule.NewTimer(func() { s.Pool.Warm(int(e.dueNext.Load())) }, e.kick)
		e.background.Go(func() { _ = e.reserve().Fill() }) // The chores try again on a disk that is full already.
		e.background.Go(e.loop)
	})
	return e, nil
}

// open opens the history, and takes this process's place in it.
func (e *Engine) open() error {
	if err := disk.Private(e.StateDir()); err != nil {
		return err
	}
	database, err := e.fleetDatabase()
	machine := hostName()
	switch {
	case err != nil:
	case !database.IsZero():
		machine, err = e.openFleet(database, machine)
	case e.options.Worker:
		err = invalid(`a worker needs a fleet; add to the file:  [fleet] database = { secret = "database" }  or, on one machine, use: orchestrator serve`)
	default:
		err = e.openSQLite()
	}
	if err != nil {
		return err
	}
	e.place = e.newPlace(machine)
	e.current.Store(&e.place)
	if e.options.Reading {
		return nil
	}
	if err := e.setup.Remember(); err != nil {
		return fmt.Errorf("noting the state folder: %w", err)
	}
	if e.fleet == nil {
		return nil
	}
	e.warnOfHistory()
	e.lease.id, e.lease.role = e.place.Owner, store.Guest
	return e.join()
}

func (e *Engine) openSQLite() (err error) {
	path := filepath.Join(e.StateDir(), setup.Database)
	_, missing := os.Stat(path)
	// Even to be read, the database needs room for its index of the write-ahead log.
	if free, err := disk.FreeSpace(e.StateDir()); err == nil && free < 64<<10 && missing == nil {
		e.reserve().Release()
	}
	if e.store, err = store.OpenSQLite(e.life, path); err == nil && errors.Is(missing, fs.ErrNotExist) {
		e.log.Warnf("Starting a new history and ledger in %s. Budgets count from zero; to keep an earlier ledger, name its folder in state_dir", e.StateDir())
	}
	return err
}

// lock keeps other processes of this state folder out until unlock is called.
func (e *Engine) lock(ctx context.Context, name string) (unlock func(), err error) {
	lock := flock.New(filepath.Join(e.StateDir(), name))
	_, err = lock.TryLockContext(ctx, pollEvery/10)
	return func() { _ = lock.Close() }, err // Exiting releases it too.
}

// StateDir is the folder that holds the history, logs and secrets.
func (e *Engine) StateDir() string { return e.setup.StateDir }

func (e *Engine) file() *config.File { return e.loaded.Load().File }

// lookUp returns a run's record, or nil if the history has none.
func (e *Engine) lookUp(ctx context.Context, runID string) (r *store.Record, err error) {
	err = e.store.Read(ctx, func(tx *store.Tx) error { r = tx.Run(runID); return nil })
	return r, err
}

// flushTime is how long a closing engine tries to deliver notifications. The
// rest stay queued.
const flushTime = 10 * time.Second

// Close stops this engine's runs as a shutdown does, records their verdicts
// and releases everything. Call it after Serve has returned.
func (e *Engine) Close() error {
	e.halt()
	var err error
	if e.timer != nil {
		e.drain()
		_, err = e.apply(true, func(q *queue.Queue) error { q.Leave(); return nil })
		giveUp := time.AfterFunc(flushTime, e.end)
		e.stopChores()
		e.deliver()
		e.outbox.Wait()
		giveUp.Stop()
	}
	return errors.Join(err, e.release())
}

func (e *Engine) release() error {
	e.resign()
	e.background.Wait()
	e.awake.Close()
	e.setup.Close()
	switch {
	case e.fleet != nil:
		return e.fleet.Close()
	case e.store != nil:
		return e.store.Close()
	}
	return nil
}

// Report reads the history and the state of things as they are now.
func (e *Engine) Report() *report.Reader {
	l := e.loaded.Load()
	reader := &report.Reader{Store: e.store, Setup: e.setup, File: l.File, Broken: l.broken, Place: e.here(), Alive: e.alive}
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.since.IsZero() {
		reader.Daemon = &report.Daemon{PID: e.self.PID, Start: e.self.Start, Since: e.since, Stopping: e.stopping}
		if l.broken != nil {
			reader.Daemon.ConfigError = l.broken.Error()
		}
	}
	return reader
}
