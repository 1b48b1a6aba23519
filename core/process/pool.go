// Package process starts commands, stops them by one ladder, and sees to it
// that nothing they started outlives them. See docs/processes.md.
package process

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/orchestrator/core/job"
)

// Spec describes one command to run.
type Spec struct {
	// Command's Args run as they are, looked up on Env's PATH and relative to Dir.
	// A Line goes to Shell, or skips it when that is provably the same.
	Command job.Command
	// Shell is a program, optionally with flags; empty is /bin/sh, or cmd on Windows.
	Shell string
	Dir   string
	// Env is the whole environment.
	Env []string
	// Stdin is the null device if nil. An *os.File is handed over as it is. The
	// run ends even if a Read is blocked; that Read's bytes are then lost.
	Stdin io.Reader
	// Stdout and Stderr discard if nil. They may be written concurrently, unless
	// they are the same, and never after the run. After a failed Write the rest
	// is discarded. Without Idle, an *os.File is handed over as it is.
	Stdout, Stderr io.Writer
	// Grace is the time from the ladder's first rung to the kill; zero kills at once.
	Grace time.Duration
	// Idle, if not zero, stops a command that has written nothing for this long.
	Idle time.Duration
	// Ask, if set, is the ladder's first rung, and SIGINT waits for half of Grace.
	// It may block or fail without delaying the next rung.
	Ask func()
	// Started, if set, is called once the command runs.
	Started func(pid int)
}

// Exit is how a command ended.
type Exit struct {
	// Code is 128+n after signal n, and -1 if the command was stopped before it started.
	Code int
	// Signal is a name such as "SIGKILL", or empty.
	Signal string
	// Stopped is why the command was stopped, if that began before it exited.
	Stopped *job.Verdict
	// Survivors is set if a descendant could not be killed, as one run with sudo.
	Survivors bool
}

// Pool runs commands. It is safe for concurrent use.
type Pool struct {
	system system

	mu      sync.Mutex
	closed  bool
	running map[*Process]struct{}
	trees   sync.WaitGroup
}

var (
	errClosed = errors.New("orchestrator is shutting down")
	errLapsed = errors.New("this worker's lease has run out; check its connection to the fleet's database")
)

// NewPool makes a pool. It starts no process until it is used.
func NewPool() *Pool {
	p := &Pool{running: map[*Process]struct{}{}}
	p.system.open()
	return p
}

// Close kills what still runs, and returns when the pool's processes are gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	running := slices.Collect(maps.Keys(p.running))
	p.mu.Unlock()
	for _, r := range running {
		r.abort(job.Stopped(context.Background()))
	}
	p.system.refuse()
	p.trees.Wait()
	p.system.close()
}

// Warm gets ready for n runs that are about to start. It does not block.
func (p *Pool) Warm(n int) { p.system.warm(n) }

// Lease has every tree of the pool killed unless it is called again within d,
// even if this process is frozen by then. Nothing starts while it has run out.
func (p *Pool) Lease(d time.Duration) {
	const century = 100 * 365 * 24 * time.Hour // no deadline overflows
	p.system.lease(min(max(d, 0), century))
}

// Run runs a command until its whole tree is gone and its output is drained.
// The end of ctx begins the ladder. The error says why it could not start.
func (p *Pool) Run(ctx context.Context, spec Spec) (Exit, error) {
	r, err := p.begin(ctx, &spec, spec.Started != nil)
	if err != nil {
		return Exit{}, err
	}
	if r.tree == nil {
		return r.exit, nil
	}
	err = r.finish()
	return r.exit, err
}

// Start is Run without the waiting.
func (p *Pool) Start(ctx context.Context, spec Spec) (*Process, error) {
	r, err := p.begin(ctx, &spec, true)
	if err == nil && r.tree != nil {
		go r.finish() //nolint:errcheck // an announced start has failed by now or not at all
	}
	return r, err
}

// begin starts the command. Unless announce is set, it does not wait to hear
// whether that worked. If ctx ends first, the process has an exit and no tree.
func (p *Pool) begin(ctx context.Context, spec *Spec, announce bool) (*Process, error) {
	l, err := prepare(spec)
	if err != nil {
		return nil, err
	}
	l.announce = announce
	r := &Process{pool: p, launch: l, grace: spec.Grace, ask: spec.Ask, done: make(chan struct{})}

	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return nil, l.failure(errClosed)
	}
	p.trees.Add(1)
	p.mu.Unlock()

	if err = ctx.Err(); err == nil {
		r.tree, err = p.system.start(ctx, l, func() ([3]handle, error) { return r.streams.open(spec) })
	}
	r.streams.closeChildEnds()
	if err != nil {
		p.trees.Done()
		r.streams.close()
		if ctx.Err() == nil {
			return nil, l.failure(err)
		}
		r.exit = Exit{Code: -1, Stopped: new(job.Stopped(ctx))}
		close(r.done)
		return r, nil
	}

	p.mu.Lock()
	p.running[r] = struct{}{}
	closed := p.closed
	p.mu.Unlock()
	if closed {
		r.abort(job.Stopped(context.Background()))
	}
	r.watch(ctx, spec.Idle)
	if spec.Started != nil && r.Pid() != 0 {
		spec.Started(r.Pid())
	}
	r.streams.flow()
	return r, nil
}

func (p *Pool) forget(r *Process) {
	p.mu.Lock()
	delete(p.running, r)
	p.mu.Unlock()
	p.trees.Done()
}
