//go:build windows

package process

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/windows"

	"example.com/orchestrator/core/job"
)

func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}

func holdForks() (release func()) { return func() {} }

func actNatively(name string, _ []string) { panic("unknown act " + name) }

func freeze(t *testing.T, pid int) (thaw func()) {
	h, err := windows.OpenProcess(windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { closeHandle(h) })
	ntdll := windows.NewLazySystemDLL("ntdll.dll")
	_, _, _ = ntdll.NewProc("NtSuspendProcess").Call(uintptr(h))
	return func() { _, _, _ = ntdll.NewProc("NtResumeProcess").Call(uintptr(h)) }
}

func TestALineReachesCmdUntouched(t *testing.T) {
	t.Parallel()
	s := Spec{Command: job.Command{Line: `"` + Executable() + `" act report "a  b" %WORD%` + "\n"}, Env: []string{"WORD=c"}}
	if r := reportOf(t, newPool(t), s); !slices.Equal(r.Args, []string{"a  b", "c"}) {
		t.Errorf("got %q", r.Args)
	}
	if exit, _ := capture(t, newPool(t), Spec{Command: job.Command{Line: "exit 9"}, Shell: "CMD"}); exit.Code != 9 {
		t.Errorf("got %+v", exit)
	}
}

func TestWhatCmdWouldGetWrongIsRefused(t *testing.T) {
	t.Parallel()
	l := &launch{dir: `C:\`}
	if err := l.setLine("echo a\necho b", ""); err == nil || !strings.Contains(err.Error(), "only the first line") {
		t.Errorf("got %v", err)
	}
	l.dir = `\\server\share`
	if err := l.setLine("del x", ""); err == nil || !strings.Contains(err.Error(), "network folder") {
		t.Errorf("got %v", err)
	}
}

func TestBatchArgumentsStayText(t *testing.T) {
	t.Parallel()
	p, dir := newPool(t), filepath.Join(t.TempDir(), "a b")
	writeProgram(t, filepath.Join(dir, "shim.cmd"), `@"`+Executable()+`" act report %*`+"\r\n")
	args := []string{"plain", "", "a b", "a&echo x", "a|b", "<in>", "(a)", "!PATH!", `dir name\`}
	s := Spec{Command: job.Command{Args: append([]string{"shim"}, args...)}, Env: []string{"Path=" + dir}}
	if r := reportOf(t, p, s); !slices.Equal(r.Args, args) {
		t.Errorf("got %q", r.Args)
	}
	for _, name := range []string{"shim", "SHIM.CMD", "shim.cmd. "} {
		for _, arg := range []string{`a"&b`, "%PATH%", "a\nb"} {
			s.Command.Args = []string{name, arg}
			if _, err := p.Run(t.Context(), s); err == nil || !strings.Contains(err.Error(), "is a batch file") {
				t.Errorf("%q: got %v", s.Command.Args, err)
			}
		}
	}
}

func TestOtherShellsGetTheirFlags(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "Program Files")
	for _, name := range []string{"pwsh.exe", "powershell.exe", "bash.exe"} {
		writeProgram(t, filepath.Join(dir, name), "")
	}
	powershell := "-NoLogo -NoProfile -NonInteractive -Command x"
	for shell, want := range map[string]string{
		"pwsh": powershell, "PowerShell.exe": powershell, "bash": "-c x",
		filepath.Join(dir, "bash.exe"): "-c x", filepath.Join(dir, "bash.exe") + " -eo pipefail": "-eo pipefail -c x",
	} {
		l, err := prepare(&Spec{Command: job.Command{Line: "x"}, Shell: shell, Env: []string{"PATH=" + dir}})
		if err != nil || filepath.Dir(l.path) != dir || strings.Join(l.args[1:], " ") != want {
			t.Errorf("%s: got %+v, %v", shell, l, err)
		}
	}
}

func TestAChildGetsSystemRoot(t *testing.T) {
	t.Parallel()
	r := reportOf(t, newPool(t), Spec{Command: acting("report").Command})
	if got := Getenv(r.Env, "SystemRoot"); got == "" || got != os.Getenv("SystemRoot") {
		t.Errorf("got %q", got)
	}
}
