package process

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process/keeper"
)

// tree is one run in the hands of a keeper.
type tree struct {
	pid    int
	mark   uint64
	system *system
	link   *link

	pruning sync.Mutex
	pruned  chan struct{} // closed when the tree is gone
}

// start opens the streams only once it has a keeper, so a queue of runs holds no descriptors.
func (s *system) start(ctx context.Context, l *launch, open func() ([3]handle, error)) (*tree, error) {
	k, err := s.acquire(ctx)
	if err != nil {
		return nil, err
	}
	child, err := open()
	if err != nil {
		s.release(k)
		return nil, err
	}
	request := keeper.Request{Dir: l.dir, Path: l.path, Args: l.args, Line: l.line, Announce: l.announce}
	fds := make([]int, 0, len(child))
	for i, h := range child {
		if h != noHandle {
			request.Streams |= 1 << i
			fds = append(fds, h)
		}
	}
	t := &tree{system: s, link: k, pruned: make(chan struct{}, 1)}
	for err = t.hand(&request, l.env, fds); err != nil; err = t.hand(&request, l.env, fds) {
		t.detach()
		if errors.Is(err, errLapsed) {
			s.release(t.link)
			return nil, err
		}
		s.drop(t.link)
		if !errors.Is(err, unix.EPIPE) { // which means that it died while idle
			return nil, err
		}
		if t.link, err = s.acquire(ctx); err != nil {
			return nil, err
		}
	}
	if !l.announce {
		return t, nil
	}
	stop := context.AfterFunc(ctx, t.link.wake)
	m, err := t.link.receive()
	stop()
	if m.Kind == keeper.Failed {
		t.detach()
		s.release(t.link)
		return nil, syscall.Errno(m.Value)
	}
	if err == nil { // else wait finds the keeper lost
		t.pid = int(m.Value)
	}
	return t, nil
}

func (t *tree) hand(request *keeper.Request, env []string, fds []int) error {
	k := t.link
	k.mu.Lock()
	defer k.mu.Unlock()
	deadline := t.system.deadline.Load()
	if deadline != 0 && keeper.Now() >= deadline {
		return errLapsed
	}
	same := 0
	for same < min(len(env), len(k.env)) && env[same] == k.env[same] {
		same++
	}
	request.KeepEnv, request.Env = same, env[same:]
	t.mark = newMark(Getenv(env, runVariable), k.pid)
	k.tree, k.env, request.Mark = t, env, t.mark
	return k.send(keeper.Message{Kind: keeper.Start, Value: deadline, Strings: request.Strings()}, fds...)
}

func (t *tree) detach() {
	t.link.mu.Lock()
	t.link.tree = nil
	t.link.mu.Unlock()
}

func (t *tree) wait() (Exit, error) {
	defer close(t.pruned)
	m, err := t.link.receive()
	for ; err == nil && m.Kind == keeper.Prune; m, err = t.link.receive() {
		t.pruned <- struct{}{}
	}
	t.detach()
	if err != nil {
		return t.lost(), nil
	}
	if m.Value&keeper.Survivors != 0 {
		t.system.drop(t.link)
	} else {
		t.system.release(t.link)
	}
	if m.Kind == keeper.Failed {
		return Exit{}, syscall.Errno(m.Value)
	}
	exit := exitOf(syscall.WaitStatus(m.Value))
	exit.Survivors = m.Value&keeper.Survivors != 0
	if m.Value&keeper.Lapsed != 0 {
		exit.Stopped = new(Lapsed())
	}
	return exit, nil
}

// lost does the work of a keeper that was killed.
func (t *tree) lost() Exit {
	exit := exitOf(syscall.WaitStatus(unix.SIGKILL))
	exit.Survivors = !t.killDescendants()
	t.system.drop(t.link)
	exit.Stopped = new(job.Fail(job.ReasonInterrupted, "The run was killed because its keeper process died.").
		Fix("See whether the machine ran out of memory or someone killed it, then run the job again."))
	return exit
}

// tell reports whether the tree is still there to be told.
func (t *tree) tell(kind keeper.Kind) bool {
	k := t.link
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.tree != t {
		return false
	}
	k.wake()
	return k.send(keeper.Message{Kind: kind}) == nil
}

func (t *tree) interrupt() { t.tell(keeper.Interrupt) }

func (t *tree) kill() { t.tell(keeper.Kill) }

func (t *tree) prune() {
	t.pruning.Lock()
	defer t.pruning.Unlock()
	if t.tell(keeper.Prune) {
		<-t.pruned
	}
}

func (s *system) lease(d time.Duration) {
	s.deadline.Store(keeper.Now() + int64(d))
	s.mu.Lock()
	links := slices.Collect(maps.Keys(s.all))
	s.mu.Unlock()
	for _, k := range links {
		k.mu.Lock()
		if k.tree != nil {
			_ = k.send(keeper.Message{Kind: keeper.Lease, Value: s.deadline.Load()}) // wait finds a lost keeper
		}
		k.mu.Unlock()
	}
}
