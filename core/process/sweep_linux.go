package process

import (
	"hash/fnv"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"example.com/orchestrator/core/process/keeper"
)

// A mark is a set bit that tells it from a real limit, 40 bits for the run, and the keeper's pid.
const (
	markBit = 62
	pidBits = 22
)

func newMark(runID string, keeperPID int) uint64 {
	run := rand.Uint64()
	if runID != "" {
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(runID))
		run = hash.Sum64()
	}
	return 1<<markBit | run<<pidBits%(1<<markBit) | uint64(keeperPID)
}

// Sweep kills this user's processes that have ORCHESTRATOR_RUN set to one of the
// ids, or descend from a command that had, and counts them. It is for a crash
// that took the host and its keepers at once.
func Sweep(runIDs []string) int {
	ids, marks := map[string]bool{}, map[uint64]bool{}
	for _, id := range runIDs {
		if id != "" {
			ids[id], marks[newMark(id, 0)>>pidBits] = true, true
		}
	}
	if len(ids) == 0 {
		return 0
	}
	n, _ := killAll(func(pid int) bool {
		path := "/proc/" + strconv.Itoa(pid)
		var stat unix.Stat_t
		if unix.Stat(path, &stat) != nil || int(stat.Uid) != os.Geteuid() {
			return false
		}
		if marks[markOf(pid)>>pidBits] {
			return true
		}
		env, _ := os.ReadFile(path + "/environ")
		return ids[Getenv(strings.Split(string(env), "\x00"), runVariable)]
	})
	return n
}

// killDescendants kills what a dead keeper left, and reports whether all of it is gone.
// Its session is for systems that refuse the mark.
func (t *tree) killDescendants() bool {
	_, gone := killAll(func(pid int) bool {
		session, _ := unix.Getsid(pid)
		return session == t.link.pid || markOf(pid) == t.mark
	})
	return gone
}

// markOf is 0 for a process that descends from no keeper.
func markOf(pid int) uint64 {
	var limit unix.Rlimit
	if unix.Prlimit(pid, keeper.MarkLimit, nil, &limit) != nil || limit.Cur>>markBit != 1 {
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
