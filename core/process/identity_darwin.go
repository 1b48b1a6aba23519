package process

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Executable is the path of this program. After an upgrade it starts the new version.
func Executable() string {
	path, _ := os.Executable()
	return path
}

func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// startOf is empty if the process does not run.
func startOf(pid int) string {
	const zombie = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || info.Proc.P_stat == zombie {
		return ""
	}
	return strconv.FormatInt(info.Proc.P_starttime.Nano(), 10)
}

// Sweep kills this user's processes whose environment has ORCHESTRATOR_RUN set
// to one of the ids, and counts them.
func Sweep(runIDs []string) (killed int) {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid())
	for i := range processes {
		pid := int(processes[i].Proc.P_pid)
		words, _ := unix.SysctlRaw("kern.procargs2", pid)
		id := Getenv(strings.Split(string(words), "\x00"), runVariable)
		if id != "" && pid != os.Getpid() && slices.Contains(runIDs, id) && unix.Kill(pid, unix.SIGKILL) == nil {
			killed++
		}
	}
	return killed
}
