package keeper

import "syscall"

// reap collects the children that have exited and reports whether none is left.
func (t *tree) reap() (empty bool) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, nil)
		if pid <= 0 {
			return err == syscall.ECHILD
		}
		if pid == t.leader && !t.exited {
			t.exited, t.status = true, status
		}
	}
}

// interrupt does what Ctrl-C does at a terminal, and wakes the stopped so that they see it.
func (t *tree) interrupt() {
	if t.exited {
		return
	}
	walk(syscall.Getpid(), func(pid int) {
		if s, ok := ReadStat(pid); ok && s.Group == t.leader && s.CatchesInterrupt {
			t.finishing = append(t.finishing, pid)
		}
	})
	target := -t.leader
	if group, _ := syscall.Getpgid(t.leader); group != t.leader {
		target = t.leader
	}
	_ = syscall.Kill(target, syscall.SIGINT)
	_ = syscall.Kill(target, syscall.SIGCONT)
}

func (t *tree) stillFinishing() bool {
	for len(t.finishing) > 0 {
		if s, ok := ReadStat(t.finishing[0]); ok && !s.Dead && s.Group == t.leader {
			return true
		}
		t.finishing = t.finishing[1:]
	}
	return false
}

// kill reports whether it emptied the tree. Only wait can say so: a listing misses what forks meanwhile.
func (t *tree) kill() bool {
	self := syscall.Getpid()
	return Persist(func() bool {
		walk(self, func(pid int) { KillWithGroup(pid, self) })
		return t.reap()
	})
}

func (t *tree) prune() {
	pass := func() (clean bool) {
		clean = true
		walk(syscall.Getpid(), func(pid int) {
			if pid == t.leader {
				return
			}
			if s, ok := ReadStat(pid); ok && !s.Dead && KillWithGroup(pid, t.leader) {
				clean = false
			}
		})
		return clean
	}
	// A pass misses a process whose parent dies during it. By the next, that process is our child.
	Persist(func() bool {
		first := pass()
		return first && pass()
	})
}

// KillWithGroup kills a process and reports whether that was allowed. Unless its
// group is spared or the caller's, that goes too, in one step which no fork outruns.
func KillWithGroup(pid, spared int) bool {
	if group, _ := syscall.Getpgid(pid); group > 1 && group != spared && group != syscall.Getpgrp() {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
	return syscall.Kill(pid, syscall.SIGKILL) == nil
}

// Persist repeats pass until it succeeds or Patience is over.
func Persist(pass func() bool) bool {
	for began := Now(); !pass(); {
		spent := Now() - began
		if spent > Patience {
			return false
		}
		sleep(min(spent/8, 20*millisecond))
	}
	return true
}

func sleep(d int64) { _ = syscall.Nanosleep(new(syscall.NsecToTimespec(d)), nil) }
