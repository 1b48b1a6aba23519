//go:build unix

package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/orchestrator/core/job"
)

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// holdForks keeps a parallel test's child from holding a new program open for writing.
func holdForks() (release func()) {
	syscall.ForkLock.RLock()
	return syscall.ForkLock.RUnlock
}

func freeze(_ *testing.T, pid int) (thaw func()) {
	_ = syscall.Kill(pid, syscall.SIGSTOP)
	return func() { _ = syscall.Kill(pid, syscall.SIGCONT) }
}

func actNatively(name string, rest []string) {
	if name == "sh" {
		panic(syscall.Exec("/bin/sh", []string{"sh", "-c", rest[0]}, os.Environ()))
	}
	panic("unknown act " + name)
}

func shell(line string) Spec { return Spec{Command: job.Command{Line: line}, Env: os.Environ()} }

func TestSkippingTheShellChangesNothing(t *testing.T) {
	t.Parallel()
	p, dir := newPool(t), t.TempDir()
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(dir, link); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"tool": "#!/bin/sh\necho tool $0 $# $*; exit 3", "bare": "echo no first line $0", "broken": "#!/no/such\n",
		"echo": "#!/bin/sh\necho impostor", "if": "#!/bin/sh\necho impostor", "A=1": "#!/bin/sh\necho impostor", "folder/x": "",
	} {
		writeProgram(t, filepath.Join(dir, name), content)
	}
	if err := os.WriteFile(filepath.Join(dir, "plain"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	path := "PATH=" + dir + ":/usr/bin:/bin"
	direct := []string{"tool", " tool\ta  --b=c,d:e@f%g+h ", "./tool x", "env", "bare", "./bare", "broken", "./plain", "./folder", "./missing"}
	shelled := []string{
		"echo -e a", "if", "A=1", "A=1 tool", "exit 4", "cd /", "missing", "plain", "folder", "tool ~", "tool *", "tool #x", "tool $A",
		"tool 'a b'", `tool a\ b`, "tool\ntool", "tool;", "tool {a,b}", " ",
	}
	// bash keeps SHLVL and _ for itself.
	normal := func(out string) []string {
		lines := slices.DeleteFunc(strings.Split(out, "\n"), func(l string) bool { return strings.HasPrefix(l, "_=") || strings.HasPrefix(l, "SHLVL=") })
		return slices.Sorted(slices.Values(lines))
	}
	for i, env := range [][]string{{path}, {path, "PWD=" + link}, {path, "PWD=/"}, {path, "a.b=1", "IFS=x"}, {"PATH=:/bin"}, {}} {
		for _, line := range slices.Concat(direct, shelled) {
			s := Spec{Command: job.Command{Line: line}, Dir: link, Env: env}
			if l, _ := prepare(&s); i == 0 && (l.path != systemShell) != slices.Contains(direct, line) {
				t.Errorf("%q starts %s", line, l.path)
			}
			cmd := exec.Command("/bin/sh", "-c", line)
			cmd.Dir, cmd.Env = link, env
			want, _ := cmd.CombinedOutput()
			if exit, got := capture(t, p, s); exit.Code != cmd.ProcessState.ExitCode() || !slices.Equal(normal(got), normal(string(want))) {
				t.Errorf("%q with %q: %d %q, but the shell gives %d %q", line, env, exit.Code, got, cmd.ProcessState.ExitCode(), want)
			}
		}
	}
}

func TestShellWithFlags(t *testing.T) {
	t.Parallel()
	s := shell("false; echo reached")
	s.Shell = "sh -eu"
	if exit, out := capture(t, newPool(t), s); exit.Code != 1 || out != "" {
		t.Errorf("got %+v, %q", exit, out)
	}
}

func TestBadProgramsAreExplained(t *testing.T) {
	t.Parallel()
	p, dir := newPool(t), t.TempDir()
	for want, content := range map[string]string{
		"needs a first line": "echo", "Windows line endings": "#!/bin/sh\r\n", `"#!/no/such", is not installed`: "#!/no/such\n", "chmod +x": "",
	} {
		path := filepath.Join(dir, fmt.Sprint(len(content)))
		if writeProgram(t, path, content); content == "" {
			_ = os.Chmod(path, 0o600)
		}
		if _, err := p.Run(t.Context(), Spec{Command: job.Command{Args: []string{path}}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	s := acting(strings.Repeat("x", 3<<20))
	if _, err := p.Run(t.Context(), s); err == nil || !strings.Contains(err.Error(), "pass long text in a file") {
		t.Errorf("got %v", err)
	}
}

func TestDeathBySignal(t *testing.T) {
	t.Parallel()
	if exit, _ := capture(t, newPool(t), shell("kill -TERM $$")); exit != (Exit{Code: 143, Signal: "SIGTERM"}) {
		t.Errorf("got %+v", exit)
	}
}

func TestAStoppedCommandSeesTheInterrupt(t *testing.T) {
	t.Parallel()
	ctx, timeOut := cancelable(t)
	s := acting("catch", "say=ready", "await", "say=tidied")
	s.Grace = time.Hour
	r, c := start(ctx, t, newPool(t), s)
	c.expect("ready")
	freeze(t, r.Pid())
	timeOut()
	c.expect("tidied")
}

func TestASlowLogIsNotSilence(t *testing.T) {
	t.Parallel()
	s, first := shell("head -c 1000000 /dev/zero"), true
	s.Idle = 3 * time.Second
	s.Stdout = writerFunc(func(b []byte) (int, error) {
		if first {
			time.Sleep(2 * s.Idle)
		}
		first = false
		return len(b), nil
	})
	if exit, err := newPool(t).Run(t.Context(), s); err != nil || exit != (Exit{}) {
		t.Errorf("got %+v, %v", exit, err)
	}
}
