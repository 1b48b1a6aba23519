package process

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/windows"

	"example.com/orchestrator/core/process/keeper"
)

// system is a job object around all the pool's trees, and the watchdog that
// terminates it when the lease runs out.
type system struct {
	job handle

	mu       sync.Mutex
	err      error // why nothing can start
	closed   bool
	renewal  keeper.Renewal
	watchdog handle
	renewals *os.File
}

var (
	kernel32              = windows.NewLazySystemDLL("kernel32.dll")
	isProcessInJob        = kernel32.NewProc("IsProcessInJob")
	setConsoleCtrlHandler = kernel32.NewProc("SetConsoleCtrlHandler")
)

func (s *system) open() {
	programFile() // before an upgrade can move it
	// A host that was started with Ctrl-C disabled would pass that on.
	_, _, _ = setConsoleCtrlHandler.Call(0, 0)
	s.job, s.err = newJob()
}

func (s *system) warm(int) {}

func (s *system) refuse() {}

func (s *system) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.closed = true
		s.endWatchdog()
		closeHandle(s.job)
	}
}

func (s *system) ready() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lapsed() {
		return errLapsed
	}
	return s.err
}

func (s *system) lapsed() bool { return s.renewal.Deadline != 0 && keeper.Now() >= s.renewal.Deadline }

func (s *system) lease(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.job == 0 {
		return
	}
	if s.lapsed() { // the watchdog may not have acted yet, and must not hit the runs that start now
		s.endWatchdog()
		_ = windows.TerminateJobObject(s.job, keeper.LapsedCode)
	}
	s.renewal.Deadline = keeper.Now() + int64(d)
	if _, err := s.renewals.Write(s.renewal.Bytes()); err == nil {
		return
	}
	s.endWatchdog()
	if s.err = s.startWatchdog(); s.err != nil {
		s.err = fmt.Errorf("the lease's watchdog did not start: %w", s.err)
		_ = windows.TerminateJobObject(s.job, keeper.LapsedCode) // nothing may run unwatched
	}
}

func (s *system) startWatchdog() error {
	ours, theirs, err := pipe(false)
	if err != nil {
		return err
	}
	defer closeHandle(theirs)
	if s.watchdog, err = createKeeper(keeper.Watchdog, theirs); err != nil {
		ours.Close()
		return err
	}
	s.renewals = ours
	var job handle
	if err = windows.DuplicateHandle(windows.CurrentProcess(), s.job, s.watchdog, &job, 0, false, windows.DUPLICATE_SAME_ACCESS); err == nil {
		s.renewal.Job = uint64(job)
		_, err = ours.Write(s.renewal.Bytes())
	}
	if err != nil {
		s.endWatchdog()
	}
	return err
}

func (s *system) endWatchdog() {
	if s.renewals != nil {
		s.renewals.Close()
		terminate(s.watchdog)
		closeHandle(s.watchdog)
		s.renewals = nil
	}
}

// Sweep has nothing to do on Windows, where the kernel ends every tree with its host.
func Sweep([]string) int { return 0 }
