package awake

import (
	"context"
	"errors"
	"runtime"

	"golang.org/x/sys/windows"
)

const (
	continuous     = 0x80000000 // ES_CONTINUOUS
	systemRequired = 0x00000001 // ES_SYSTEM_REQUIRED
)

// inhibit stops the idle timer, and leaves the display free to turn off. The
// state belongs to a thread, so the goroutine stays on it until the release.
func inhibit(context.Context) (func(), error) {
	runtime.LockOSThread()
	if setState(continuous|systemRequired) == 0 {
		runtime.UnlockOSThread()
		return nil, errors.New("SetThreadExecutionState failed")
	}
	return func() {
		setState(continuous)
		runtime.UnlockOSThread()
	}, nil
}

// setState returns the thread's previous state, or 0 on failure.
func setState(state uintptr) uintptr {
	previous, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("SetThreadExecutionState").Call(state)
	return previous
}
