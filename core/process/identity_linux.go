package process

import (
	"os"
	"strconv"
	"strings"

	"example.com/orchestrator/core/process/keeper"
)

// Executable is a path that starts this same program again while this process
// runs, also after an upgrade has replaced the file.
func Executable() string { return "/proc/" + strconv.Itoa(os.Getpid()) + "/exe" }

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

// startOf is empty if the process does not run.
func startOf(pid int) string {
	stat, ok := keeper.ReadStat(pid)
	if !ok || stat.Dead {
		return ""
	}
	return stat.Start + "@" + BootID()
}
