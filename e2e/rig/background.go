package rig

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// Background is a command that is still running. The end of the test kills it.
type Background struct {
	rig   *Rig
	cmd   *exec.Cmd
	ended chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// Start runs orchestrator without waiting for it.
func (r *Rig) Start(args ...string) *Background {
	r.T.Helper()
	b := &Background{rig: r, cmd: r.Command(context.Background(), args...), ended: make(chan struct{})}
	b.cmd.Stdout, b.cmd.Stderr = b, b
	if err := b.cmd.Start(); err != nil {
		r.T.Fatal(err)
	}
	go func() {
		_ = b.cmd.Wait() // The exit code says it.
		close(b.ended)
	}()
	r.T.Cleanup(func() {
		// The ladder lets its runs' processes go before their folders are removed.
		if b.cmd.Process.Signal(os.Interrupt) == nil {
			select {
			case <-b.ended:
			case <-time.After(5 * time.Second):
			}
		}
		b.Kill()
		if output := b.Output(); r.T.Failed() || strings.Contains(output, "DATA RACE") || strings.Contains(output, "\ngoroutine ") {
			r.T.Errorf("orchestrator %q wrote:\n%s", args, output[max(len(output)-8000, 0):])
		}
	})
	return b
}

// Serve starts the daemon and returns once it answers.
func (r *Rig) Serve(args ...string) *Background {
	r.T.Helper()
	b := r.Start(append([]string{"serve"}, args...)...)
	b.AwaitOutput("Serving ")
	return b
}

func (b *Background) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.output.Write(p)
}

// Output is its stdout and stderr so far.
func (b *Background) Output() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.output.String()
}

// AwaitOutput waits until it has written some text.
func (b *Background) AwaitOutput(text string) {
	b.rig.T.Helper()
	b.rig.Until("orchestrator writes "+text, func() bool {
		ended := b.Ended()
		found := strings.Contains(b.Output(), text)
		if ended && !found {
			b.rig.T.Fatalf("orchestrator ended without writing %q", text)
		}
		return found
	})
}

// Ended reports whether it has exited.
func (b *Background) Ended() bool {
	select {
	case <-b.ended:
		return true
	default:
		return false
	}
}

// Process is for sending signals.
func (b *Background) Process() *os.Process { return b.cmd.Process }

// Kill ends it with no chance to clean up, and waits.
func (b *Background) Kill() {
	_ = b.cmd.Process.Kill() // It may have ended already.
	<-b.ended
}

// Wait returns its exit code.
func (b *Background) Wait() int {
	b.rig.T.Helper()
	b.rig.Until("orchestrator exits", b.Ended)
	return b.cmd.ProcessState.ExitCode()
}
