package process

import (
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"example.com/orchestrator/core/process/keeper"
)

// Sweep kills this user's processes whose environment has ORCHESTRATOR_RUN set
// to one of the ids, and those that were in the same tree, and counts them. It
// is for a crash that took the host and its keepers at once.
func Sweep(runIDs []string) int {
	if len(runIDs) == 0 {
		return 0
	}
	wanted := make(map[string]bool, len(runIDs))
	for _, id := range runIDs {
		wanted[id] = id != ""
	}
	marks, ours := map[uint64]bool{}, markOf(os.Getpid())
	n, _ := killAll(func(pid int) bool {
		mark := markOf(pid)
		if marks[mark] {
			return true
		}
		path := "/proc/" + strconv.Itoa(pid)
		if info, err := os.Stat(path); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
			return false
		}
		env, _ := os.ReadFile(path + "/environ")
		if !wanted[Getenv(strings.Split(string(env), "\x00"), "ORCHESTRATOR_RUN")] {
			return false
		}
		if mark != 0 && mark != ours {
			marks[mark] = true
		}
		return true
	})
	return n
}

// killMarked kills what descends from the keeper with this mark, and reports whether all of it is gone.
func killMarked(mark uint64) bool {
	_, gone := killAll(func(pid int) bool { return markOf(pid) == mark })
	return gone
}

// markOf is 0 for a process that descends from no keeper.
func markOf(pid int) uint64 {
	var limit unix.Rlimit
	if unix.Prlimit(pid, keeper.MarkLimit, nil, &limit) != nil || limit.Cur>>62 != 1 {
		return 0
	}
	return limit.Cur
}

// killAll kills the processes that match until several passes in a row find
// none: one pass can miss a process that forks and exits meanwhile.
func killAll(match func(pid int) bool) (killed int, gone bool) {
	self, ours := os.Getpid(), markOf(os.Getpid())
	seen, clean := map[int]bool{}, 0
	gone = keeper.Persist(func() bool {
		clean++
		pids := keeper.Processes()
		for i := len(pids) - 1; i >= 0; i-- { // the newest first, before they fork again
			pid := pids[i]
			if pid == self || !match(pid) {
				continue
			}
			stat, ok := keeper.ReadStat(pid)
			alive := ok && !stat.Dead
			counted, known := seen[pid]
			if known && !alive {
				continue
			}
			if mark := markOf(pid); mark != 0 && mark != ours {
				keeper.KillWithGroup(pid, 0)
			} else { // its group may hold strangers
				_ = unix.Kill(pid, unix.SIGKILL)
			}
			if alive && !counted {
				killed++
			}
			seen[pid], clean = alive, 0
		}
		return clean == 3
	})
	return killed, gone
}
