package keeper

import (
	"syscall"
	"unsafe"
)

// The descriptors that a keeper is started with.
const (
	null   = 0
	socket = 3
)

// MarkLimit is RLIMIT_LOCKS, which Linux no longer enforces. A keeper sets it to
// a Request's Mark. Every descendant inherits it whatever becomes of its parent,
// session and environment, so they can be found if the keeper dies.
const MarkLimit = 10

func setMark(mark uint64) {
	var limit syscall.Rlimit
	if syscall.Getrlimit(MarkLimit, &limit) == nil {
		limit.Cur = mark
		_ = syscall.Setrlimit(MarkLimit, &limit)
	}
}

func init() {
	if value, _ := syscall.Getenv(Variable); value == "" {
		return
	}
	const setChildSubreaper = 36
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0); errno != 0 {
		send(Message{Kind: Failed, Value: int64(errno)})
		syscall.Exit(1)
	}
	name := []byte("keeper\x00") // for ps, which would say "exe"
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_NAME, uintptr(unsafe.Pointer(&name[0])), 0)

	// The host gave lax timers to the runtime's threads. This one, and so each child, gets the usual.
	const usualSlack = 50_000
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, usualSlack, 0)

	resetSignals()
	closeInherited()
	new(keeper).serve()
	syscall.Exit(0)
}

// resetSignals undoes what the host's own parent ignored or blocked, as nohup
// and a shell's & do: a child that ignores SIGINT could not be stopped politely.
func resetSignals() {
	const byDefault, ignore, setMask = 0, 1, 2
	handle := func(sig syscall.Signal, how uintptr) {
		action := [8]uintptr{how}
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), 0, 8, 0, 0)
	}
	// The Go runtime resets all others in a child.
	for _, sig := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU, syscall.SIGCONT} {
		handle(sig, byDefault)
	}
	// A shutdown sends SIGTERM to everyone, and the host needs its keepers for the ladder.
	handle(syscall.SIGTERM, ignore)
	var none uint64
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, setMask, uintptr(unsafe.Pointer(&none)), 0, 8, 0, 0)
}

// closeInherited drops the descriptors that the host leaked, so no child gets them.
func closeInherited() {
	syscall.CloseOnExec(socket)
	for _, fd := range numbersIn("/proc/self/fd") {
		flags, _, errno := syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFD, 0)
		if fd > socket && errno == 0 && flags&syscall.FD_CLOEXEC == 0 {
			_ = syscall.Close(fd)
		}
	}
}
