// Package service keeps the daemon running: it installs it as a systemd user
// unit or a Windows logon task, and supervises it where the system does not.
// Every operation can be repeated safely.
package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/orchestrator/core/control"
	"example.com/orchestrator/core/disk"
)

// Status is the state of a service.
type Status struct {
	Name      string `json:"name"`
	Installed bool   `json:"installed"`
	// Enabled means that it starts at logon.
	Enabled bool `json:"enabled"`
	// Running is also true while it waits to restart the daemon.
	Running bool `json:"running"`
	// Answering means that a daemon takes commands, whoever started it.
	Answering bool `json:"answering"`
	// Log is the file, or the command, that shows the daemon's log.
	Log string `json:"log"`
}

// ErrNotInstalled is returned by Start when there is nothing to start.
var ErrNotInstalled = errors.New("the service is not installed; run: orchestrator service install")

// A manager is the system's own way to start a program at logon.
type manager interface {
	// render returns the unit or task that register would install.
	render() (string, error)
	register(context.Context) error
	unregister(context.Context) error
	// registration fills in Installed, Enabled and Log.
	registration(context.Context) (Status, error)
	phase(context.Context) (phase, error)
	// start returns once the service has begun to run.
	start(context.Context) error
	// halt ends the service without the help of the control channel.
	halt(context.Context) error
	notes(context.Context) []string
	verify(context.Context) ([]Finding, error)
}

type phase int

const (
	stopped phase = iota
	running
	restarting // between one daemon and the next
)

const (
	reinstall   = "orchestrator service install"
	startLinger = "loginctl enable-linger"
	// startTime is how long Start waits for the daemon to answer.
	startTime = 30 * time.Second
	// stopTime is how long a daemon may take over its ladder before it is killed.
	stopTime = 5 * time.Minute
	pollTime = 100 * time.Millisecond

	sleepNote = "Nothing runs while this machine sleeps, and it is not woken for a slot. On waking, each job's newest missed slot runs once, " +
		"if it is within catch_up. For night-time jobs to run on time, set keep_awake = \"always\"; a closed lid still sleeps."
)

// Print writes the unit or task that Install would register, and changes nothing.
func (d Definition) Print(w io.Writer) error {
	content, err := d.render()
	if err == nil {
		_, err = io.WriteString(w, content)
	}
	return err
}

func (d Definition) render() (string, error) {
	if err := d.expressible(); err != nil {
		return "", err
	}
	return d.manager().render()
}

// Install registers the service, starts it, and returns what the user should
// know. A daemon that the service already runs is left to its jobs.
func (d Definition) Install(ctx context.Context) (notes []string, err error) {
	if _, err := d.render(); err != nil {
		return nil, err
	}
	if builtByGoRun(d.Executable) {
		return nil, errors.New(`"go run" keeps this program only for a while, so a service cannot rely on it; ` +
			`run "go install ./cmd/orchestrator", then "` + reinstall + `"`)
	}
	m := d.manager()
	before, err := m.phase(ctx)
	if err != nil {
		return nil, err
	}
	if err := disk.Private(d.StateDir); err != nil {
		return nil, err
	}
	old, _ := recorded(d.StateDir)
	if err := m.register(ctx); err != nil {
		return nil, err
	}
	if err := d.record(); err != nil {
		return nil, err
	}
	if before == running && (old.Executable != d.Executable || !slices.Equal(old.serveArgs(), d.serveArgs()) || !slices.Equal(old.Env, d.Env)) {
		notes = append(notes, "The daemon still runs with the earlier settings. To use the new ones, run: orchestrator service stop, then orchestrator service start")
	}
	notes = append(append(notes, m.notes(ctx)...), sleepNote)
	if err := d.Start(ctx); err != nil {
		return notes, fmt.Errorf("the service is installed, but %w", err)
	}
	return notes, nil
}

// Uninstall stops the service as Stop does, and removes it. History and secrets stay.
func (d Definition) Uninstall(ctx context.Context, graceful func() error) error {
	if err := d.Stop(ctx, graceful); err != nil {
		return err
	}
	if err := d.manager().unregister(ctx); err != nil {
		return err
	}
	// Only our own files: the state folder may be one that has other uses.
	record := file(d.StateDir, definitionFile)
	err := remove(record)
	_ = os.Remove(filepath.Dir(record))
	return err
}

// Start starts the service and returns once its daemon answers.
func (d Definition) Start(ctx context.Context) error {
	status, err := d.Status(ctx)
	switch {
	case err != nil:
		return err
	case !status.Installed:
		return ErrNotInstalled
	case status.Answering && status.Running:
		return nil
	case status.Answering:
		return errors.New("a daemon that was started by hand, or is still stopping, holds the state folder; run: orchestrator stop, then orchestrator service start")
	}
	// A service that is running but silent is waiting to restart, for up to
	// five minutes. Whoever asks for a start wants it now.
	m := d.manager()
	if now, err := m.phase(ctx); err == nil && now == restarting {
		if err := d.Stop(ctx, nil); err != nil {
			return err
		}
	}
	if err := remove(stopFile(d.StateDir)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	if err = m.start(ctx); err == nil {
		err = poll(ctx, func() (bool, error) {
			now, err := m.phase(ctx)
			if err == nil && now != running {
				err = errors.New("it exited")
			}
			return answering(ctx, d.StateDir), err
		})
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("it does not answer")
	}
	if err != nil {
		return fmt.Errorf("the daemon did not start: %w; see %s", err, status.Log)
	}
	return nil
}

// Stop stops the service until the next logon, and returns once it has ended.
// graceful asks the daemon to stop, and need not wait. If it is nil or fails,
// or the daemon crashes meanwhile, the service is stopped from outside.
func (d Definition) Stop(ctx context.Context, graceful func() error) error {
	m := d.manager()
	if now, err := m.phase(ctx); err != nil || now == stopped {
		return err
	}
	asked := graceful != nil && graceful() == nil
	err := poll(ctx, func() (bool, error) {
		now, err := m.phase(ctx)
		if err != nil || now == stopped {
			return true, err
		}
		if !asked || now == restarting {
			// A daemon that is still starting takes a stop file for an old one.
			asked = answering(ctx, d.StateDir)
			err = m.halt(ctx)
		}
		return false, err
	})
	if err != nil {
		return fmt.Errorf("the service has not stopped yet: %w", err)
	}
	// A request that nobody read must not stop the next daemon.
	return remove(stopFile(d.StateDir))
}

// Status reports on the service and its daemon.
func (d Definition) Status(ctx context.Context) (Status, error) {
	m := d.manager()
	status, err := m.registration(ctx)
	if err != nil {
		return Status{}, err
	}
	now, err := m.phase(ctx)
	status.Name, status.Running, status.Answering = d.Name(), now != stopped, answering(ctx, d.StateDir)
	return status, err
}

func answering(ctx context.Context, stateDir string) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	conn, err := control.Dial(ctx, stateDir)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// poll calls check until it is done or fails, or ctx ends.
func poll(ctx context.Context, check func() (done bool, err error)) error {
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-time.After(pollTime):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
