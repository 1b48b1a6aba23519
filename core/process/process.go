package process

import (
	"context"
	"sync"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// Process is a started command with all its descendants.
type Process struct {
	pool    *Pool
	launch  *launch
	tree    *tree // nil if it was stopped before it started
	streams streams
	grace   time.Duration
	ask     func()
	unwatch func() bool

	mu      sync.Mutex
	ended   bool
	stopped *job.Verdict
	timers  []*time.Timer

	done chan struct{}
	exit Exit
}

// Pid is the leader's process id, or 0 if it was stopped before that was known.
func (r *Process) Pid() int {
	if r.tree == nil {
		return 0
	}
	return r.tree.pid
}

// Wait returns when the whole tree is gone and its output is drained. It may be called many times.
func (r *Process) Wait() Exit {
	<-r.done
	return r.exit
}

// Kill kills the whole tree, with no ladder. It does not wait.
func (r *Process) Kill() {
	if r.tree != nil {
		r.tree.kill()
	}
}

// Prune kills every descendant but the leader, and returns when they are gone.
func (r *Process) Prune() {
	if r.tree != nil {
		r.tree.prune()
	}
}

// watch sets up the two causes for the ladder. Neither takes a goroutine until it fires.
func (r *Process) watch(ctx context.Context, idle time.Duration) {
	if ctx.Done() != nil {
		r.unwatch = context.AfterFunc(ctx, func() { r.stop(job.Stopped(ctx)) })
	}
	if idle <= 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var timer *time.Timer
	timer = time.AfterFunc(idle, func() {
		silence := r.streams.silence()
		if silence >= idle {
			r.stop(job.Fail(job.ReasonStalled, "It wrote no output for %s.", text.Duration(idle)).
				Fix("See in its log what it waited for. If it needs longer, raise idle_timeout."))
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if !r.ended {
			timer.Reset(idle - silence)
		}
	})
	r.timers = append(r.timers, timer)
}

// stop goes down the ladder. Each rung has a timer of its own, so none can hold up the next.
func (r *Process) stop(why job.Verdict) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended || r.stopped != nil {
		return
	}
	r.stopped = &why
	rung := func(after time.Duration, f func()) { r.timers = append(r.timers, time.AfterFunc(after, f)) }
	rung(r.grace, r.tree.kill)
	switch {
	case r.grace <= 0:
	case r.ask != nil:
		rung(0, r.ask)
		rung(r.grace/2, r.tree.interrupt)
	default:
		rung(0, r.tree.interrupt)
	}
}

// abort skips to the ladder's last rung.
func (r *Process) abort(why job.Verdict) {
	r.mu.Lock()
	if !r.ended && r.stopped == nil {
		r.stopped = &why
	}
	r.mu.Unlock()
	r.tree.kill()
}

// finish waits for the tree and its output. The error is from a start that was not announced.
func (r *Process) finish() error {
	defer close(r.done)
	exit, err := r.tree.wait()

	r.mu.Lock()
	r.ended = true
	for _, t := range r.timers {
		t.Stop()
	}
	if r.stopped != nil {
		exit.Stopped = r.stopped
	}
	r.mu.Unlock()
	if r.unwatch != nil {
		r.unwatch()
	}
	r.pool.forget(r)
	r.streams.close()
	if err != nil {
		return r.launch.failure(err)
	}
	r.exit = exit
	return nil
}

// Lapsed is the verdict on a run that was killed because the lease ran out.
func Lapsed() job.Verdict {
	return job.Fail(job.ReasonInterrupted, "The run was killed because this worker's lease ran out.").
		Fix("Check the worker's connection to the fleet's database, then run the job again.")
}
