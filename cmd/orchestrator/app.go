package main

import (
	"context"
	"errors"
	"runtime/debug"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core"
	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/control"
	"example.com/orchestrator/core/fleet"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/setup"
)

// app is what every command is given: the global flags and the streams.
type app struct {
	config, stateDir string
	json             bool
	// Results go to out; progress and errors go to err.
	out, err *screen.Screen

	// parsed is set once the command line has been understood.
	parsed bool
	// ended is told of the verdicts of an engine in this process.
	ended  func(*job.Run)
	engine *core.Engine
	setup  *setup.Setup
}

func (a *app) close() (err error) {
	if a.setup != nil {
		a.setup.Close()
	}
	if a.engine != nil {
		err = a.engine.Close()
	}
	a.setup, a.engine = nil, nil
	return err
}

// load reads the file without opening the history.
func (a *app) load(o setup.Options) (s *setup.Setup, err error) {
	o.Config, o.StateDir, o.Log = a.config, a.stateDir, a.quietLog()
	a.setup, err = setup.Load(o)
	return a.setup, err
}

// open opens the file's engine in this process.
func (a *app) open(o core.Options) (*core.Engine, error) {
	o.Config, o.StateDir, o.Fleet = a.config, a.stateDir, fleet.Open
	return core.Open(o)
}

// use is what a command will do with its client.
type use bool

const (
	reading use = true
	running use = false
)

// connect returns a client of the daemon, or if none is up, of an engine in this process.
func (a *app) connect(ctx context.Context, u use) (*api.Client, error) {
	// A command is soon over, and collecting from a small heap was a sixth of its time.
	debug.SetGCPercent(800)
	client, err := a.dial(ctx)
	if !errors.Is(err, control.ErrDown) {
		return client, err
	}
	a.engine, err = a.open(core.Options{Log: a.quietLog(), Reading: bool(u), Ended: a.ended})
	if err != nil {
		return nil, err
	}
	// Another file may have started the daemon of the state folder that this one names.
	if client, err := api.Dial(ctx, a.engine.StateDir()); err == nil {
		return client, a.close()
	}
	return api.Direct(api.Handler(a.engine)), nil
}

// dial finds the daemon without reading the file, which may be broken or large.
func (a *app) dial(ctx context.Context) (*api.Client, error) {
	dir, err := a.lastStateDir()
	if err != nil {
		return nil, err
	}
	return api.Dial(ctx, dir)
}

func (a *app) lastStateDir() (string, error) {
	if a.stateDir != "" {
		return a.stateDir, nil
	}
	path, err := config.Find(a.config)
	if err != nil {
		return "", usagef("%v", err)
	}
	return setup.LastStateDir(path)
}

// loadJob loads the file, which must be sound, and finds a job in it.
func (a *app) loadJob(o setup.Options, name string) (*setup.Setup, *job.Job, error) {
	s, err := a.load(o)
	if err != nil {
		return nil, nil, err
	}
	if s.Broken != nil {
		return nil, nil, s.Broken
	}
	j, err := s.File.Job(name)
	if err != nil {
		return nil, nil, usagef("%v", err)
	}
	return s, j, nil
}
