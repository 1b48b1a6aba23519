package process

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// programFile follows the running program's file when an upgrade renames it
// out of the way, which is the only way to replace it.
var programFile = sync.OnceValue(func() handle {
	path, _ := os.Executable()
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	h, _ := windows.CreateFile(wide(path), windows.FILE_READ_ATTRIBUTES, shareAll, nil, windows.OPEN_EXISTING, 0, 0)
	return h
})

// Executable is a path that starts this same program again while this process
// runs, also after an upgrade has replaced the file.
func Executable() string {
	name := make([]uint16, 1024)
	if n, err := windows.GetFinalPathNameByHandle(programFile(), &name[0], uint32(len(name)), 0); err == nil && int(n) < len(name) {
		path := strings.TrimPrefix(windows.UTF16ToString(name), `\\?\`)
		if share, ok := strings.CutPrefix(path, `UNC\`); ok {
			path = `\\` + share
		}
		if isFile(path) {
			return path
		}
	}
	path, _ := os.Executable()
	return path
}

// bootID is the time of the boot, less what the clock has been moved since.
func bootID() string {
	var day struct {
		boot, now, zoneBias int64
		zone, _             uint32
		bootBias, sleepBias int64
	}
	_ = windows.NtQuerySystemInformation(windows.SystemTimeOfDayInformation, unsafe.Pointer(&day), uint32(unsafe.Sizeof(day)), nil)
	return strconv.FormatInt(day.boot-day.bootBias, 10)
}

// startOf is empty if the process does not run.
func startOf(pid int) string {
	h, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return ""
	}
	defer closeHandle(h)
	var created, unused windows.Filetime
	if !running(h) || windows.GetProcessTimes(h, &created, &unused, &unused, &unused) != nil {
		return ""
	}
	return strconv.FormatInt(created.Nanoseconds(), 10)
}
