package service

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/text"
)

const (
	firstDelay   = 5 * time.Second
	longestDelay = 5 * time.Minute
	// healthyTime is how long a daemon must last for the delay to start over.
	healthyTime = 10 * time.Minute

	exitConfiguration = 2
	exitLogin         = 3
	exitHeld          = 4

	// The supervisor holds the first lock for life, and the second during a delay.
	supervisorLock = "supervisor.lock"
	delayLock      = "restart.lock"
)

// ExitError is an ending that no restart can mend. The supervisor should exit
// with the same code.
type ExitError struct{ Code int }

func (e *ExitError) Error() string {
	switch e.Code {
	case exitLogin:
		return "the daemon stopped over a login or billing; orchestrator doctor shows the fix"
	case exitHeld:
		return "another daemon holds the state folder; orchestrator stop ends it"
	}
	return "the daemon stopped over its options or configuration; orchestrator check shows the fix"
}

// ExitCode returns Code.
func (e *ExitError) ExitCode() int { return e.Code }

// Supervise runs this program with args as the daemon, and restarts it after a
// crash. It returns nil after a deliberate stop, and an *ExitError when a person
// is needed. When ctx ends it sends the daemon down its ladder and waits for it.
//
// The daemon must use NotifyStop. Its output goes to log.Out, so that one
// process rotates the file and a crash is in it; args may be the supervisor's
// own, since --supervise and --log-file are left out.
func Supervise(ctx context.Context, args []string, stateDir string, log *logrus.Logger) error {
	if err := disk.Private(stateDir); err != nil {
		return err
	}
	lock, err := take(filepath.Join(stateDir, supervisorLock))
	if errors.Is(err, context.DeadlineExceeded) {
		return &ExitError{exitHeld}
	} else if err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	program, err := daemonProgram(stateDir, log)
	if err != nil {
		return err
	}
	return supervise(ctx, stateDir, log, func() error {
		return runDaemon(ctx, program, daemonArgs(args), filepath.Join(stateDir, "crash.log"), log.Out)
	})
}

func supervise(ctx context.Context, stateDir string, log logrus.FieldLogger, run func() error) error {
	delay := firstDelay
	for {
		began := time.Now()
		err := run()
		if ctx.Err() != nil {
			return nil
		}
		if _, final := errors.AsType[*ExitError](err); final || err == nil {
			return err
		}
		if time.Since(began) >= healthyTime {
			delay = firstDelay
		}
		log.WithError(err).Errorf("the daemon crashed; restarting it in %s", text.Duration(delay))
		if !waitOut(ctx, delay, stateDir) {
			log.Info("stopped before the restart")
			return nil
		}
		delay = min(2*delay, longestDelay)
	}
}

// waitOut reports whether the whole delay passed with no request to stop.
func waitOut(ctx context.Context, delay time.Duration, stateDir string) bool {
	if lock, err := take(filepath.Join(stateDir, delayLock)); err == nil {
		defer func() { _ = lock.Unlock() }()
	}
	end := time.Now().Add(delay)
	asked := false
	err := poll(ctx, func() (bool, error) {
		asked = TakeStopFile(stateDir)
		return asked || !time.Now().Before(end), nil
	})
	return err == nil && !asked
}

// CancelRestart is for a stop that finds the daemon down. It ends the service
// or supervisor that is about to bring one up, and reports whether there was one.
func CancelRestart(stateDir string) (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), stopTime)
	defer cancel()
	if d, err := recorded(stateDir); err == nil {
		if now, err := d.manager().phase(ctx); err == nil && now != stopped {
			return true, d.Stop(ctx, nil)
		}
	}
	found := false
	err := poll(ctx, func() (bool, error) {
		alive, err := held(filepath.Join(stateDir, supervisorLock))
		if !alive {
			return true, err
		}
		found = true
		return false, os.WriteFile(stopFile(stateDir), nil, 0o600)
	})
	if found {
		err = errors.Join(err, remove(stopFile(stateDir)))
	}
	return found, err
}
