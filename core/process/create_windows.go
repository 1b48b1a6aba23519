package process

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"

	"example.com/orchestrator/core/process/keeper"
)

// create starts a process that is in the jobs, outermost first, from its first
// instant, and inherits its three streams and no other handle. The standard
// library can do neither without a gap in which the host might die.
func create(l *launch, streams [3]handle, flags uint32, jobs ...handle) (process handle, pid int, err error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return 0, 0, err
	}
	defer null.Close()
	inherited, self := make([]handle, len(streams)), windows.CurrentProcess()
	for i, h := range streams {
		if h == noHandle {
			h = handle(null.Fd())
		}
		if err := windows.DuplicateHandle(self, h, self, &inherited[i], 0, true, windows.DUPLICATE_SAME_ACCESS); err != nil {
			return 0, 0, err
		}
		defer closeHandle(inherited[i])
	}

	attributes, err := windows.NewProcThreadAttributeList(2)
	if err != nil {
		return 0, 0, err
	}
	defer attributes.Delete()
	const jobList = 0x2000D
	for attribute, list := range map[uintptr][]handle{windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST: inherited, jobList: jobs} {
		if len(list) == 0 {
			continue
		}
		if err := attributes.Update(attribute, unsafe.Pointer(&list[0]), uintptr(len(list))*unsafe.Sizeof(list[0])); err != nil {
			return 0, 0, err
		}
	}
	startup := windows.StartupInfoEx{ProcThreadAttributeList: attributes.List()}
	startup.Cb, startup.Flags = uint32(unsafe.Sizeof(startup)), windows.STARTF_USESTDHANDLES
	startup.StdInput, startup.StdOutput, startup.StdErr = inherited[0], inherited[1], inherited[2]

	line := l.line
	if line == "" {
		line = windows.ComposeCommandLine(append([]string{l.path}, l.args[1:]...))
	}
	var info windows.ProcessInformation
	err = windows.CreateProcess(wide(l.path), wide(line), nil, nil, true,
		flags|windows.CREATE_UNICODE_ENVIRONMENT|windows.EXTENDED_STARTUPINFO_PRESENT,
		environmentBlock(l.env), wide(l.dir), &startup.StartupInfo, &info)
	runtime.KeepAlive(attributes)
	if err != nil {
		return 0, 0, err
	}
	closeHandle(info.Thread)
	return info.Process, int(info.ProcessId), nil
}

func wide(s string) *uint16 { return &utf16.Encode([]rune(s + "\x00"))[0] }

// environmentBlock adds SYSTEMROOT if it is missing: sockets and cryptography fail without it.
func environmentBlock(env []string) *uint16 {
	env = slices.DeleteFunc(Merge([]string{"SYSTEMROOT=" + os.Getenv("SYSTEMROOT")}, env...), func(entry string) bool { return entry == "" })
	slices.SortFunc(env, func(a, b string) int { return strings.Compare(foldName(nameOf(a)), foldName(nameOf(b))) })
	return wide(strings.Join(env, "\x00") + "\x00")
}

// createKeeper starts this program again in a role of package keeper.
func createKeeper(role string, stdin handle, jobs ...handle) (handle, error) {
	path := Executable()
	l := &launch{path: path, args: []string{path}, dir: defaultPath(), env: []string{keeper.Variable + "=" + role}}
	process, _, err := create(l, [3]handle{stdin, noHandle, noHandle}, windows.DETACHED_PROCESS, jobs...)
	return process, err
}

// newJob makes a job object whose processes die when its last handle is closed, as by the host's death.
func newJob() (handle, error) {
	h, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
		windows.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION // and shows no dialog for nobody to close
	var pinner runtime.Pinner
	pinner.Pin(&limits)
	defer pinner.Unpin()
	if _, err := windows.SetInformationJobObject(h, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		closeHandle(h)
		return 0, err
	}
	return h, nil
}
