//go:build linux

package faults_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"example.com/orchestrator/plugins/sdk/pluginv1"
)

// proc is a process as /proc shows it.
type proc struct {
	pid, parent, session int
	start                string
	zombie               bool
	args                 []string
}

func (p proc) String() string { return fmt.Sprintf("%d %.200q", p.pid, strings.Join(p.args, " ")) }

func readProc(pid int) (p proc, ok bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < 20 {
		return p, false
	}
	p = proc{pid: pid, zombie: fields[0] == "Z" || fields[0] == "X", start: fields[19]}
	p.parent, _ = strconv.Atoi(fields[1])
	p.session, _ = strconv.Atoi(fields[3])
	return p, true
}

func processes() (all []proc) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := readProc(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all
}

// descendants lists the living processes below this one, which as a subreaper
// none can leave. It also collects the orphans that have died.
func descendants() (found []proc) {
	children := map[int][]proc{}
	for _, p := range processes() {
		children[p.parent] = append(children[p.parent], p)
	}
	self, _ := readProc(os.Getpid())
	for queue := children[self.pid]; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		queue = append(queue, children[p.pid]...)
		if !p.zombie {
			line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.pid))
			p.args = strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
			found = append(found, p)
		} else if p.parent == self.pid && p.session != self.session { // os/exec waits for those in our session.
			_, _ = unix.Wait4(p.pid, nil, unix.WNOHANG, nil)
		}
	}
	return found
}

func matching(match func(proc) bool) []proc {
	return slices.DeleteFunc(descendants(), func(p proc) bool { return !match(p) })
}

// signal reports whether it reached that very process, and never reaches a later one with its pid.
func (p proc) signal(s syscall.Signal) bool {
	handle, _ := os.FindProcess(p.pid) // It cannot fail on Linux.
	defer handle.Release()             //nolint:errcheck // Nor can this.
	now, ok := readProc(p.pid)
	return ok && now.start == p.start && !now.zombie && handle.Signal(s) == nil
}

func (p proc) isKeeper() bool { return p.args[0] == "orchestrator-keeper" }

func (p proc) isSidecar() bool {
	return len(p.args) == 2 && strings.HasPrefix(p.args[1], pluginv1.BundledFlag)
}

// inRun reports whether it is a command, an agent or something that one of those or a sidecar started.
func (p proc) inRun() bool {
	self, _ := unix.Getsid(0)
	return p.session != self && !p.isKeeper() && !p.isSidecar()
}
