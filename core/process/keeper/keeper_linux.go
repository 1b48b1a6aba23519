package keeper

import (
	"syscall"
	"unsafe"
)

// Durations, in the nanoseconds of Now.
const (
	millisecond int64 = 1e6
	second            = 1000 * millisecond
	// Patience is how long a keeper tries to kill a tree before it reports survivors.
	Patience = 10 * second
)

// keeper holds one tree at a time. It is a subreaper, so whatever the leader
// starts stays its descendant, and the tree is gone when it has no children.
// It runs on the main thread alone.
type keeper struct {
	inbox    []byte
	received []int // descriptors for the next Start
	orphaned bool  // the host is gone
	env      []string
}

// tree is the state of one run.
type tree struct {
	leader   int
	exited   bool
	status   syscall.WaitStatus
	deadline int64
	// finishing caught the SIGINT. They keep their grace even if the leader, often a shell, exits first.
	finishing []int
}

func (k *keeper) serve() {
	k.inbox = make([]byte, 0, 16<<10)
	send(Message{Kind: Ready})
	for !k.orphaned {
		m, ok := k.next()
		if !ok {
			if wait(-1, -1) {
				k.receive()
			}
			continue
		}
		if m.Kind != Start {
			continue
		}
		report := k.run(parseRequest(m.Strings), m.Value)
		// Closing only now lets the host see the end of the output and of the run in one wake-up.
		for _, fd := range k.received {
			closeFD(fd)
		}
		k.received = k.received[:0]
		send(report)
		if report.Value&Survivors != 0 {
			return
		}
	}
}

func (k *keeper) run(r Request, deadline int64) Message {
	k.env = append(k.env[:r.KeepEnv], r.Env...)
	files, sent := []uintptr{null, null, null}, k.received
	for i := range files {
		if r.Streams&(1<<i) == 0 {
			continue
		}
		if len(sent) == 0 {
			return Message{Kind: Failed, Value: int64(syscall.EMFILE)}
		}
		files[i], sent = uintptr(sent[0]), sent[1:]
	}
	setMark(r.Mark)
	attr := &syscall.ProcAttr{Dir: r.Dir, Env: k.env, Files: files, Sys: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}}
	pid, err := syscall.ForkExec(r.Path, r.Args, attr)
	// A program that was just written is busy while any fork of its writer has yet to exec.
	for tries := 0; err == syscall.ETXTBSY && tries < 20; tries++ {
		sleep(10 * millisecond)
		pid, err = syscall.ForkExec(r.Path, r.Args, attr)
	}
	if err != nil && r.Line != "" {
		pid, err = syscall.ForkExec("/bin/sh", []string{"/bin/sh", "-c", r.Line}, attr)
	}
	if err != nil {
		errno, _ := err.(syscall.Errno) //nolint:errorlint // never wrapped
		return Message{Kind: Failed, Value: int64(errno)}
	}
	if r.Announce {
		send(Message{Kind: Started, Value: int64(pid)})
	}
	if files[0] != null { // whoever feeds stdin must notice when the child closes it
		closeFD(k.received[0])
		k.received = append(k.received[:0], k.received[1:]...)
	}
	t := tree{leader: pid, deadline: deadline}
	empty, flags := k.watch(&t)
	if !empty && !t.kill() {
		flags |= Survivors
	}
	if !t.exited {
		t.status = syscall.WaitStatus(syscall.SIGKILL)
	}
	return Message{Kind: Ended, Value: int64(t.status) | flags}
}

// watch returns when the tree is empty or what is left of it is to be killed.
func (k *keeper) watch(t *tree) (empty bool, flags int64) {
	const pidfdOpen = 434
	pidfd := -1
	if fd, _, errno := syscall.RawSyscall(pidfdOpen, uintptr(t.leader), 0, 0); errno == 0 {
		pidfd = int(fd)
		defer closeFD(pidfd)
	}
	for {
		for m, ok := k.next(); ok; m, ok = k.next() {
			switch m.Kind {
			case Kill:
				return false, 0
			case Lease:
				t.deadline = m.Value
			case Interrupt:
				t.interrupt()
			case Prune:
				t.prune()
				send(m)
			}
		}
		if k.orphaned {
			return false, 0
		}
		// SIGCHLD cuts the wait short. The limit is for one that came just before
		// it, and for a lease that ran out while the machine slept.
		timeout, leader := 2*second, pidfd
		if t.exited || pidfd < 0 {
			timeout, leader = 20*millisecond, -1
		}
		if t.deadline != 0 {
			timeout = max(0, min(timeout, t.deadline-Now()))
		}
		readable := wait(leader, timeout)
		if t.reap() {
			return true, 0
		}
		if t.exited && !t.stillFinishing() {
			return false, 0
		}
		if readable {
			k.receive()
		} else if t.deadline != 0 && Now() >= t.deadline {
			return false, Lapsed
		}
	}
}

func (k *keeper) next() (Message, bool) {
	m, size := Decode(k.inbox)
	k.inbox = k.inbox[:copy(k.inbox, k.inbox[size:])]
	return m, size > 0
}

func (k *keeper) receive() {
	if len(k.inbox) == cap(k.inbox) {
		k.inbox = append(k.inbox, 0)[:len(k.inbox)]
	}
	var control [64]byte
	n, controlSize, _, _, err := syscall.Recvmsg(socket, k.inbox[len(k.inbox):cap(k.inbox)], control[:], syscall.MSG_CMSG_CLOEXEC)
	if n <= 0 {
		k.orphaned = err != syscall.EINTR
		return
	}
	k.inbox = k.inbox[:len(k.inbox)+n]
	messages, _ := syscall.ParseSocketControlMessage(control[:controlSize])
	for i := range messages {
		fds, _ := syscall.ParseUnixRights(&messages[i])
		k.received = append(k.received, fds...)
	}
}

// send reports to the host. If the host is gone, the next receive says so.
func send(m Message) {
	var buffer [headerSize]byte
	_ = syscall.Sendto(socket, m.Append(buffer[:0]), syscall.MSG_NOSIGNAL, nil)
}

// wait sleeps until the socket or other is readable, a signal arrives or the
// timeout, if not negative, is over. It reports whether the socket is readable.
func wait(other int, timeout int64) bool {
	const pollIn = 1
	fds := [2]struct {
		fd              int32
		events, revents int16
	}{{fd: socket, events: pollIn}, {fd: int32(other), events: pollIn}}
	var limit *syscall.Timespec
	if timeout >= 0 {
		limit = new(syscall.NsecToTimespec(timeout))
	}
	_, _, _ = syscall.Syscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&fds)), 2, uintptr(unsafe.Pointer(limit)), 0, 0, 0)
	return fds[0].revents != 0
}

func closeFD(fd int) { _, _, _ = syscall.RawSyscall(syscall.SYS_CLOSE, uintptr(fd), 0, 0) }

// Now is the time since boot in nanoseconds. It counts sleep, and is the same in every process.
func Now() int64 {
	const clockBoottime = 7
	var now syscall.Timespec
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockBoottime, uintptr(unsafe.Pointer(&now)), 0)
	return now.Nano()
}
