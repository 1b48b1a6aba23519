package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, append(hangUp(), os.Interrupt, syscall.SIGTERM)...)
}

// untilCanceled ends when the person wants the run stopped. A daemon's run outlasts
// the terminal. One in this process is stopped when the terminal
// closes, and goes on when the reader of a pipe leaves.
func (a *app) untilCanceled(ctx context.Context) (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if a.engine != nil {
		signals = append(signals, hangUp()...)
		// This is never undone: a hang-up often comes twice, from the shell and the system.
		signal.Notify(make(chan os.Signal, 1), append(hangUp(), syscall.SIGPIPE)...)
	}
	return signal.NotifyContext(ctx, signals...)
}

// hangUp is the signal of a closed terminal, or none under nohup.
func hangUp() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return nil
	}
	return []os.Signal{syscall.SIGHUP}
}
