package sidecar

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/orchestrator/core/job"
)

// pool holds one plugin's sidecars. Each serves one call at a time, so killing
// one hurts no other run.
type pool struct {
	host *Host
	// busy has an element for each sidecar that is taken or starting.
	busy     chan struct{}
	declared atomic.Pointer[declared]

	mu sync.Mutex
	// idle has the most recently used last, so that a burst's extras expire.
	idle []*sidecar
}

type declared struct {
	version string
	actions []job.Action
}

func (h *Host) pool(name string) *pool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.pools[name] == nil {
		h.pools[name] = &pool{host: h, busy: make(chan struct{}, h.size)}
	}
	return h.pools[name]
}

// take returns a live sidecar of the program, whose output goes to the audience
// until it is given back.
func (p *pool) take(ctx context.Context, program program, to *audience) (*sidecar, error) {
	select {
	case p.busy <- struct{}{}:
	case <-ctx.Done():
		return nil, stopped(ctx, program.Name)
	}
	for ctx.Err() == nil {
		s := p.reuse(program.version)
		if s == nil {
			s, err := p.host.start(ctx, program, to)
			if err != nil {
				<-p.busy
			}
			return s, err
		}
		// Once a step is sent, it cannot be sent again without the risk of doing it
		// twice, so a sidecar that died while it was idle must be noticed first.
		if s.answers(ctx) {
			s.output.attach(to)
			return s, nil
		}
		s.stop()
	}
	<-p.busy
	return nil, stopped(ctx, program.Name)
}

// reuse takes an idle sidecar of that version, or else makes room for one.
func (p *pool) reuse(version string) *sidecar {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, s := range slices.Backward(p.idle) {
		if s.version == version {
			return p.remove(i)
		}
	}
	if len(p.idle)+len(p.busy) > cap(p.busy) {
		p.remove(0).kill()
	}
	return nil
}

func (p *pool) remove(i int) *sidecar {
	s := p.idle[i]
	s.expiry.Stop()
	p.idle = slices.Delete(p.idle, i, i+1)
	return s
}

// give takes a sidecar back. Nothing that its call started is left running.
func (p *pool) give(s *sidecar) {
	if s.life.Err() != nil {
		s.stop()
		s.output.detach()
		<-p.busy
		return
	}
	s.process.Prune()
	s.output.detach()
	p.mu.Lock()
	defer p.mu.Unlock()
	s.expiry = time.AfterFunc(p.host.idleFor, func() { p.expire(s) })
	p.idle = append(p.idle, s)
	<-p.busy
}

func (p *pool) expire(s *sidecar) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.idle, s); i >= 0 {
		p.remove(i).kill()
	}
}
