package process

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"example.com/orchestrator/core/process/keeper"
)

const (
	// killedCode is what SIGKILL gives elsewhere.
	killedCode = 128 + 9
	// patience is how long a kill may take before the tree counts as having survivors.
	patience = 10 * time.Second
)

// tree is a job object, which no descendant of the leader can leave.
type tree struct {
	pid    int
	leader handle

	mu     sync.Mutex
	job    handle // 0 once the tree is gone
	killed bool
}

func (s *system) start(_ context.Context, l *launch, open func() ([3]handle, error)) (*tree, error) {
	if err := s.ready(); err != nil {
		return nil, err
	}
	child, err := open()
	if err != nil {
		return nil, err
	}
	t := &tree{}
	if t.job, err = newJob(); err != nil {
		return nil, err
	}
	// A hidden console of its own keeps the host's Ctrl-C from it, and its Ctrl-C from all others.
	if t.leader, t.pid, err = create(l, child, windows.CREATE_NO_WINDOW, s.job, t.job); err != nil {
		closeHandle(t.job)
		return nil, err
	}
	return t, nil
}

func (t *tree) wait() (Exit, error) {
	code := uint32(killedCode)
	_, _ = windows.WaitForSingleObject(t.leader, windows.INFINITE)
	_ = windows.GetExitCodeProcess(t.leader, &code)

	t.mu.Lock()
	defer t.mu.Unlock()
	exit := Exit{Code: int(code), Survivors: !t.killMembers(true)}
	closeHandle(t.job)
	closeHandle(t.leader)
	t.job = 0
	switch {
	case code == keeper.LapsedCode:
		exit.Code, exit.Signal, exit.Stopped = killedCode, "SIGKILL", new(Lapsed())
	case code == killedCode && t.killed:
		exit.Signal = "SIGKILL"
	case code == uint32(windows.STATUS_CONTROL_C_EXIT):
		exit.Code, exit.Signal = 128+2, "SIGINT"
	}
	return exit, nil
}

func (t *tree) interrupt() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job == 0 {
		return
	}
	if sender, err := createKeeper(strconv.Itoa(t.pid), noHandle, t.job); err == nil {
		closeHandle(sender)
	}
}

func (t *tree) kill() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job != 0 {
		t.killed = true
		_ = windows.TerminateJobObject(t.job, killedCode)
	}
}

func (t *tree) prune() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job != 0 {
		t.killMembers(false)
	}
}

// killMembers kills all, or all but the leader and its console, and waits until
// they have let go of their files. It reports whether they did.
func (t *tree) killMembers(all bool) bool {
	for began := time.Now(); time.Since(began) < patience; {
		members := t.openMembers()
		if all {
			_ = windows.TerminateJobObject(t.job, killedCode)
		}
		clean := true
		for pid, h := range members {
			if all || pid != t.pid && !isConsoleHost(h) {
				if running(h) && time.Since(began) < patience {
					terminate(h)
					clean = false
				}
			}
			closeHandle(h)
		}
		if clean && time.Since(began) < patience {
			return true
		}
	}
	return false
}

func (t *tree) openMembers() map[int]handle {
	// Two 32-bit counts, then the pids.
	const header = 8 / unsafe.Sizeof(uintptr(0))
	var pinner runtime.Pinner
	defer pinner.Unpin()
	var list []uintptr
	for size := 64; ; size *= 4 {
		list = make([]uintptr, size)
		pinner.Pin(&list[0])
		err := windows.QueryInformationJobObject(t.job, windows.JobObjectBasicProcessIdList,
			uintptr(unsafe.Pointer(&list[0])), uint32(uintptr(size)*unsafe.Sizeof(list[0])), nil)
		if !errors.Is(err, windows.ERROR_MORE_DATA) {
			break
		}
	}
	count := (*[2]uint32)(unsafe.Pointer(&list[0]))[1]
	members := map[int]handle{}
	for _, pid := range list[header:][:count] {
		h, err := windows.OpenProcess(windows.PROCESS_TERMINATE|windows.SYNCHRONIZE|windows.PROCESS_QUERY_INFORMATION, false, uint32(pid))
		if err != nil {
			continue
		}
		var inside int32 // the pid may have gone to a stranger since
		if _, _, _ = isProcessInJob.Call(uintptr(h), uintptr(t.job), uintptr(unsafe.Pointer(&inside))); inside == 0 {
			closeHandle(h)
			continue
		}
		members[int(pid)] = h
	}
	return members
}

func isConsoleHost(process handle) bool {
	var name [windows.MAX_PATH]uint16
	size := uint32(len(name))
	return windows.QueryFullProcessImageName(process, 0, &name[0], &size) == nil &&
		strings.EqualFold(windows.UTF16ToString(name[:size]), filepath.Join(defaultPath(), "conhost.exe"))
}

func running(process handle) bool {
	event, _ := windows.WaitForSingleObject(process, 0)
	return event == uint32(windows.WAIT_TIMEOUT)
}

func terminate(process handle) {
	_ = windows.TerminateProcess(process, killedCode)
	_, _ = windows.WaitForSingleObject(process, uint32(patience.Milliseconds()))
}
