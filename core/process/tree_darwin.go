package process

import (
	"context"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// system is a best effort: macOS has no subreapers, so a tree is a process
// group. What leaves the group escapes, and nothing acts for a dead or frozen host.
type system struct {
	mu       sync.Mutex
	trees    map[*tree]struct{}
	deadline time.Time
	timer    *time.Timer
}

type tree struct {
	pid    int
	system *system
	lapsed bool // guarded by system.mu
}

func privatePipe(fds []int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := unix.Pipe(fds); err != nil {
		return err
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	return nil
}

func (s *system) open()    { s.trees = map[*tree]struct{}{} }
func (s *system) warm(int) {}
func (s *system) refuse()  {}
func (s *system) close()   {}

func (s *system) lease(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.deadline = time.Now().Add(d); s.timer != nil {
		s.timer.Reset(d)
		return
	}
	s.timer = time.AfterFunc(d, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for t := range s.trees {
			t.lapsed = true
			_ = unix.Kill(-t.pid, unix.SIGKILL)
		}
	})
}

func (s *system) start(_ context.Context, l *launch, open func() ([3]handle, error)) (*tree, error) {
	child, err := open()
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	attr := &syscall.ProcAttr{Dir: l.dir, Env: l.env, Sys: &syscall.SysProcAttr{Setsid: true}}
	for _, h := range child {
		if h == noHandle {
			h = handle(null.Fd())
		}
		attr.Files = append(attr.Files, uintptr(h))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil && time.Now().After(s.deadline) {
		return nil, errLapsed
	}
	t := &tree{system: s}
	if t.pid, err = syscall.ForkExec(l.path, l.args, attr); err != nil && l.line != "" {
		t.pid, err = syscall.ForkExec(systemShell, []string{systemShell, "-c", l.line}, attr)
	}
	if err != nil {
		return nil, err
	}
	s.trees[t] = struct{}{}
	return t, nil
}

func (t *tree) wait() (Exit, error) {
	var status syscall.WaitStatus
	for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
		_, err = syscall.Wait4(t.pid, &status, 0, nil)
	}
	t.kill()
	t.system.mu.Lock()
	defer t.system.mu.Unlock()
	delete(t.system.trees, t)
	exit := exitOf(status)
	if t.lapsed {
		exit.Stopped = new(Lapsed())
	}
	return exit, nil
}

func (t *tree) signal(sig syscall.Signal) {
	t.system.mu.Lock()
	defer t.system.mu.Unlock()
	if _, ok := t.system.trees[t]; ok {
		_ = unix.Kill(-t.pid, sig)
	}
}

func (t *tree) interrupt() {
	t.signal(unix.SIGINT)
	t.signal(unix.SIGCONT)
}

func (t *tree) kill() { t.signal(unix.SIGKILL) }

func (t *tree) prune() {
	members, _ := unix.SysctlKinfoProcSlice("kern.proc.pgrp", t.pid)
	for i := range members {
		if pid := int(members[i].Proc.P_pid); pid != t.pid {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
}
