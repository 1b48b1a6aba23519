package process

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"example.com/orchestrator/core/process/keeper"
)

// link is the host's side of one keeper.
type link struct {
	pid    int
	socket *os.File
	conn   syscall.RawConn
	since  time.Time // when it became idle or busy; guarded by system.mu

	// For whoever has acquired the keeper.
	env   []string // what the keeper remembers
	inbox []byte

	mu     sync.Mutex // guards writing
	tree   *tree      // nil between runs, so that a late rung cannot reach the next
	outbox []byte
}

func privatePipe(fds []int) error { return unix.Pipe2(fds, unix.O_CLOEXEC) }

func startKeeper() (k *link, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("its keeper process did not start: %w", err)
		}
	}()
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer closeHandle(null)
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	k = &link{socket: pollable(pair[0]), inbox: make([]byte, 0, 64)}
	k.conn, _ = k.socket.SyscallConn()

	env := []string{keeper.Variable + "=1", "GOMAXPROCS=1", "GOGC=25", "GODEBUG=asyncpreemptoff=1"}
	if path, ok := os.LookupEnv("LD_LIBRARY_PATH"); ok { // an embedding program may not load without it
		env = append(env, "LD_LIBRARY_PATH="+path)
	}
	restore := laxTimers()
	// A session of its own has no terminal: Ctrl-C does not reach it, and /dev/tty does not open.
	k.pid, err = syscall.ForkExec("/proc/self/exe", []string{"orchestrator-keeper"}, &syscall.ProcAttr{
		Dir: "/", Env: env, Sys: &syscall.SysProcAttr{Setsid: true},
		Files: []uintptr{uintptr(null), uintptr(null), uintptr(null), uintptr(pair[1])},
	})
	restore()
	closeHandle(pair[1])
	if err != nil {
		k.socket.Close()
		return nil, err
	}
	_ = k.socket.SetReadDeadline(time.Now().Add(time.Minute))
	m, err := k.receive()
	_ = k.socket.SetReadDeadline(time.Time{})
	if err == nil && m.Kind != keeper.Ready {
		err = syscall.Errno(m.Value)
	}
	if err != nil {
		k.end()
		return nil, err
	}
	return k, nil
}

// laxTimers lets the timers of a process that is started next fire late. The Go
// runtime's monitor thread, of no use to a keeper, would else wake every 20 µs
// around each run and cost nearly as much as the run.
func laxTimers() (restore func()) {
	runtime.LockOSThread()
	before, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(250*time.Millisecond), 0, 0, 0)
	return func() {
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(before), 0, 0, 0)
		runtime.UnlockOSThread()
	}
}

// end kills and collects the keeper. Until then its pid cannot be reused.
func (k *link) end() {
	k.socket.Close()
	_ = unix.Kill(k.pid, unix.SIGKILL)
	for {
		if _, err := unix.Wait4(k.pid, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

func (k *link) receive() (keeper.Message, error) {
	for {
		if m, size := keeper.Decode(k.inbox); size > 0 {
			k.inbox = k.inbox[:copy(k.inbox, k.inbox[size:])]
			return m, nil
		}
		n, err := k.socket.Read(k.inbox[len(k.inbox):cap(k.inbox)])
		if err != nil {
			return keeper.Message{}, err
		}
		k.inbox = k.inbox[:len(k.inbox)+n]
	}
}

// send writes one message, with descriptors. The caller holds k.mu.
func (k *link) send(m keeper.Message, fds ...int) (err error) {
	k.outbox = m.Append(k.outbox[:0])
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	for rest := k.outbox; len(rest) > 0 && err == nil; rights = nil {
		var n int
		if closed := k.conn.Write(func(fd uintptr) bool {
			n, err = unix.SendmsgN(int(fd), rest, rights, nil, unix.MSG_NOSIGNAL)
			if !errors.Is(err, unix.EAGAIN) {
				return true
			}
			k.wake()
			return false
		}); closed != nil {
			return closed
		}
		rest = rest[max(n, 0):]
	}
	return err
}

// wake is for a keeper that someone has stopped.
func (k *link) wake() { _ = unix.Kill(k.pid, unix.SIGCONT) }
