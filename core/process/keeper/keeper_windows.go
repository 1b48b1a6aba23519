package keeper

import (
	"strconv"
	"syscall"
	"time"
	"unsafe"
)

// Watchdog is the value of Variable for the process that enforces a lease. It
// reads Renewals from stdin. A pid instead asks for Ctrl-C on that process's console.
const Watchdog = "watchdog"

// LapsedCode is the exit code of a process killed because the lease ran out.
const LapsedCode = 0xE04C5345

// Renewal tells the watchdog when to terminate a job object.
type Renewal struct {
	Job      uint64 // a handle in the watchdog's process
	Deadline int64  // by Now
}

// Bytes is the renewal as it travels.
func (r *Renewal) Bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(r)), unsafe.Sizeof(*r)) }

var kernel32 = syscall.NewLazyDLL("kernel32.dll")

func call(name string, args ...uintptr) uintptr {
	result, _, _ := kernel32.NewProc(name).Call(args...)
	return result
}

// Now is the time since boot in nanoseconds. It counts sleep, and is the same in every process.
func Now() int64 { return int64(call("GetTickCount64")) * int64(time.Millisecond) }

func init() {
	role, _ := syscall.Getenv(Variable)
	if role == Watchdog {
		watch()
		syscall.Exit(0)
	}
	if pid, err := strconv.ParseUint(role, 10, 32); err == nil {
		interrupt(uintptr(pid))
		syscall.Exit(0)
	}
}

// interrupt needs a process of its own: Ctrl-C can only be sent to the sender's console.
func interrupt(pid uintptr) {
	call("FreeConsole")
	for range 50 { // a child that has only just started has no console yet
		if call("AttachConsole", pid) != 0 {
			call("SetConsoleCtrlHandler", 0, 1)
			call("GenerateConsoleCtrlEvent", syscall.CTRL_C_EVENT, 0)
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func watch() {
	renewals := make(chan Renewal)
	go func() {
		defer close(renewals)
		for {
			var r Renewal
			if n, err := syscall.Read(syscall.Stdin, r.Bytes()); err != nil || n != len(r.Bytes()) {
				return
			}
			renewals <- r
		}
	}()
	for r, ok := <-renewals; ok; {
		left := time.Duration(r.Deadline - Now())
		if left <= 0 { // and again every second, for a start that was under way
			call("TerminateJobObject", uintptr(r.Job), LapsedCode)
			left = time.Second
		}
		select {
		case r, ok = <-renewals:
		case <-time.After(min(left, time.Second)):
		}
	}
}
