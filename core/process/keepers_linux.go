package process

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/orchestrator/core/process/keeper"
)

const (
	// linger is how long an idle keeper is kept. It must exceed the notice that Warm gets.
	linger = 2 * time.Second
	// tick is how long runs wait for a keeper to come free before more are started.
	tick = 5 * time.Millisecond
)

// system is the pool of keepers. A keeper costs several instant commands to
// start, so in a burst it is quicker to wait for one while they keep coming
// free, and to start more only while they do not or a core is idle.
type system struct {
	step int // keepers started at a time: enough to keep every core busy

	mu       sync.Mutex
	closed   bool
	all      map[*link]struct{}
	idle     []*link // longest idle first
	waiting  []chan grant
	starting int
	taken    time.Time // when a keeper was last handed out
	flowing  bool      // a quick run has ended in this tick
	growing  bool      // grower is set
	retiring bool      // retirer is set
	grower   *time.Timer
	retirer  *time.Timer
	deadline atomic.Int64 // of the lease, by keeper.Now; zero is none
	alive    sync.WaitGroup
}

type grant struct {
	link *link
	err  error
}

func (s *system) open() {
	s.step = min(max(4, 2*runtime.GOMAXPROCS(0)), 32)
	s.all = map[*link]struct{}{}
	s.grower, s.retirer = time.AfterFunc(time.Hour, s.grow), time.AfterFunc(time.Hour, s.retire)
	s.grower.Stop()
	s.retirer.Stop()
}

// refuse ends the idle keepers and turns away all runs that have none.
func (s *system) refuse() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.grower.Stop()
	s.retirer.Stop()
	for _, w := range s.waiting {
		w <- grant{err: errClosed}
	}
	for _, k := range s.idle {
		s.dropLocked(k)
	}
	s.waiting, s.idle = nil, nil
}

func (s *system) close() { s.alive.Wait() }

func (s *system) warm(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n = min(max(n, 0), 4*s.step)
	now := time.Now()
	for _, k := range s.idle[max(0, len(s.idle)-n):] {
		k.since = now
	}
	s.spawn(n - len(s.idle) - s.starting)
}

func (s *system) acquire(ctx context.Context) (*link, error) {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return nil, errClosed
	}
	if last := len(s.idle) - 1; last >= 0 {
		k := s.idle[last]
		s.idle = s.idle[:last]
		s.take(k)
		s.mu.Unlock()
		return k, nil
	}
	w := make(chan grant, 1)
	s.waiting = append(s.waiting, w)
	if s.starting < min(len(s.waiting), s.step) && (len(s.all)+s.starting < s.step || !s.growing && time.Since(s.taken) > tick) {
		s.spawn(1)
	}
	if !s.growing {
		s.growing, s.flowing = true, false
		s.grower.Reset(tick)
	}
	s.mu.Unlock()

	select {
	case g := <-w:
		return g.link, g.err
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.waiting, w); i >= 0 {
		s.waiting = slices.Delete(s.waiting, i, i+1)
	} else if g := <-w; g.link != nil {
		s.offer(g.link)
	}
	return nil, ctx.Err()
}

func (s *system) take(k *link) {
	s.taken = time.Now()
	k.since = s.taken
}

// release takes back a keeper whose tree is gone.
func (s *system) release(k *link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A run that took longer than sharing the cores explains was asleep, and more keepers would help.
	if time.Since(k.since) < 4*tick+time.Duration(len(s.all))*2*time.Millisecond/time.Duration(s.step) {
		s.flowing = true
	}
	s.offer(k)
}

func (s *system) offer(k *link) {
	switch {
	case s.closed:
		s.dropLocked(k)
	case len(s.waiting) > 0:
		s.take(k)
		s.answer(grant{link: k})
	default:
		k.since = time.Now()
		s.idle = append(s.idle, k)
		if !s.retiring {
			s.retiring = true
			s.retirer.Reset(linger)
		}
	}
}

func (s *system) answer(g grant) {
	s.waiting[0] <- g
	s.waiting = s.waiting[1:]
}

func (s *system) grow() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.growing = len(s.waiting) > 0; !s.growing {
		return
	}
	if !s.flowing || coreIdle() {
		s.spawn(min(len(s.waiting), s.step) - s.starting)
	}
	s.flowing = false
	s.grower.Reset(tick)
}

// coreIdle reports whether a core has nothing better to do than to start keepers.
func coreIdle() bool {
	n := keeper.Runnable()
	return n > 0 && n <= runtime.GOMAXPROCS(0)
}

func (s *system) spawn(n int) {
	for ; n > 0 && !s.closed; n-- {
		s.starting++
		s.alive.Go(func() {
			k, err := startKeeper()
			s.mu.Lock()
			defer s.mu.Unlock()
			s.starting--
			if err == nil {
				s.all[k] = struct{}{}
				s.alive.Add(1)
				s.offer(k)
			} else if len(s.waiting) > 0 {
				s.answer(grant{err: err})
			}
		})
	}
}

func (s *system) retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.idle) > 0 && time.Since(s.idle[0].since) >= linger {
		s.dropLocked(s.idle[0])
		s.idle = s.idle[1:]
	}
	if s.retiring = len(s.idle) > 0; s.retiring {
		s.retirer.Reset(linger - time.Since(s.idle[0].since))
	} else {
		s.idle = nil
	}
}

// drop ends a keeper that holds no tree.
func (s *system) drop(k *link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropLocked(k)
}

func (s *system) dropLocked(k *link) {
	delete(s.all, k)
	go func() {
		defer s.alive.Done()
		k.end()
	}()
}
