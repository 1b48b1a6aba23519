package service

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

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
