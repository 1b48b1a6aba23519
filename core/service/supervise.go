package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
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

// TakeStopFile reports whether the state folder has a file named stop, and
// removes it so that it does not stop the next daemon as well.
func TakeStopFile(stateDir string) bool {
	path := stopFile(stateDir)
	if !exists(path) {
		return false
	}
	// Windows removes no file that its writer, or a virus scanner, still has open.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = poll(ctx, func() (bool, error) { return remove(path) == nil, nil })
	return true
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

// runDaemon returns nil after a deliberate stop, an *ExitError, or how it crashed.
func runDaemon(ctx context.Context, program string, args []string, crashReport string, out io.Writer) error {
	crashReport, err := filepath.Abs(crashReport)
	if err != nil {
		return err
	}
	_ = os.Remove(crashReport)
	defer func() { _ = os.Remove(crashReport) }() // The log has the same report.
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), supervisorVariable+"="+crashReport)
	cmd.SysProcAttr = withoutWindow()
	// The end of its stdin stops the daemon. That needs no signal, and happens
	// by itself when the supervisor is killed.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	cmd.Cancel, cmd.WaitDelay = stdin.Close, stopTime
	output, drain, err := relay(out)
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = output, output
	err = cmd.Run()
	drain()
	if report, _ := os.Stat(crashReport); report != nil && report.Size() > 0 {
		return errors.New("it panicked")
	}
	if code := cmd.ProcessState.ExitCode(); code == exitConfiguration || code == exitLogin || code == exitHeld {
		return &ExitError{code}
	}
	return err
}

// relay copies what is written to pipe to out. drain waits for the rest, but
// not for long: a dead daemon's children may still hold the pipe.
func relay(out io.Writer) (pipe *os.File, drain func(), err error) {
	r, pipe, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer r.Close()
		buffer := make([]byte, 32<<10)
		for {
			n, err := r.Read(buffer)
			if err != nil {
				return
			}
			_, _ = out.Write(buffer[:n]) // A full disk costs these lines, and must not block the daemon.
		}
	}()
	return pipe, func() {
		pipe.Close()
		select {
		case <-done:
		case <-time.After(2 * time.Second):
		}
	}, nil
}

func daemonArgs(args []string) (kept []string) {
	for i := 0; i < len(args); i++ {
		switch flag, _, _ := strings.Cut(args[i], "="); {
		case args[i] == "--log-file":
			i++
		case flag != "--log-file" && flag != "--supervise":
			kept = append(kept, args[i])
		}
	}
	return kept
}

// take locks path. It tries for a while, because looking at a lock holds it briefly.
func take(path string) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return lock, nil
}

func held(path string) (bool, error) {
	if !exists(path) {
		return false, nil
	}
	lock := flock.New(path)
	free, err := lock.TryRLock()
	return !free && err == nil, errors.Join(err, lock.Unlock())
}

func stopFile(stateDir string) string { return filepath.Join(stateDir, "stop") }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
