package service

import (
	"context"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"
)

// supervisorVariable tells a daemon what restarts it: bySystemd, or else our
// own supervisor, which names a file for the report of a crash.
const (
	supervisorVariable = "ORCHESTRATOR_SUPERVISOR"
	bySystemd          = "systemd"
)

// supervised means that stdin is a pipe from our supervisor.
var supervised bool

// A Go program that panics exits with 2, which would pass for bad configuration
// and keep the daemon down. This makes the difference plain to what restarts it.
func init() {
	supervisor := os.Getenv(supervisorVariable)
	if supervisor == "" {
		return
	}
	_ = os.Unsetenv(supervisorVariable) // A job may run this program too.
	if supervisor == bySystemd {
		debug.SetTraceback("crash")
		return
	}
	supervised = true
	if report, err := os.OpenFile(supervisor, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err == nil {
		_ = debug.SetCrashOutput(report, debug.CrashOptions{})
		report.Close()
	}
	// The log is a pipe to the supervisor, and the ladder must outlast it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
}

// NotifyStop returns a context that ends when this process is told to stop: by
// SIGINT, SIGTERM or SIGHUP; by Ctrl-C, a closed console, logoff or shutdown on
// Windows; or by its supervisor stopping or dying. Call cancel when everything
// is wound down: until then Windows is asked to wait.
func NotifyStop(parent context.Context) (ctx context.Context, cancel context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // nohup means what it says.
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := context.WithCancel(parent)
	ctx, unsubscribe := signal.NotifyContext(ctx, signals...)
	if supervised {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			stop()
		}()
	}
	released := make(chan struct{})
	go watchSession(stop, released)
	return ctx, sync.OnceFunc(func() {
		unsubscribe()
		stop()
		close(released)
	})
}
