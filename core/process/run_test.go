package process

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/orchestrator/core/job"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func TestStreamsAndExitCode(t *testing.T) {
	t.Parallel()
	var stdout, stderr bytes.Buffer
	input := strings.Repeat("more than a pipe holds ", 20000)
	s := acting("self", "cat", "warn=careful", "exit=7")
	s.Stdin, s.Stdout, s.Stderr = strings.NewReader(input), &stdout, &stderr
	var pid int
	s.Started = func(p int) { pid = p }
	exit, err := newPool(t).Run(t.Context(), s)
	if err != nil || exit != (Exit{Code: 7}) {
		t.Fatal(exit, err)
	}
	first, rest, _ := strings.Cut(stdout.String(), "\n")
	if !strings.HasPrefix(first, fmt.Sprint(pid, " ")) || rest != input || stderr.String() != "careful\n" {
		t.Errorf("pid %d, first line %q, %d of %d bytes, stderr %q", pid, first, len(rest), len(input), &stderr)
	}
}

func TestOneWriterKeepsTheOrder(t *testing.T) {
	t.Parallel()
	if _, out := capture(t, newPool(t), acting("cat", "say=1", "warn=2", "say=3")); out != "1\n2\n3\n" {
		t.Errorf("got %q", out)
	}
}

func TestFilesAreHandedOver(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "in"), []byte("text"), 0o600); err != nil {
		t.Fatal(err)
	}
	in, _ := os.Open(filepath.Join(dir, "in"))
	defer in.Close()
	out, _ := os.Create(filepath.Join(dir, "out"))
	defer out.Close()
	s := acting("cat")
	s.Stdin, s.Stdout = in, out
	_, err := newPool(t).Run(t.Context(), s)
	if got, _ := os.ReadFile(out.Name()); err != nil || string(got) != "text" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestStreamsCannotWedgeARun(t *testing.T) {
	t.Parallel()
	blocked, unblock := io.Pipe()
	t.Cleanup(func() { _ = unblock.Close() })
	for name, s := range map[string]Spec{
		"blocked stdin": {Stdin: blocked},
		"unread stdin":  {Stdin: bytes.NewReader(make([]byte, 4<<20))},
		"failing log":   {Stdout: writerFunc(func([]byte) (int, error) { return 0, errors.New("disk full") })},
	} {
		s.Command = acting("flood=2").Command
		if exit, err := newPool(t).Run(t.Context(), s); err != nil || exit != (Exit{}) {
			t.Errorf("%s: %v, %v", name, exit, err)
		}
	}
}

func TestOutputTakesConstantMemory(t *testing.T) {
	const megabytes = 64
	total := 0
	s := acting(fmt.Sprint("flood=", megabytes))
	var last runtime.MemStats
	s.Stdout = writerFunc(func(b []byte) (int, error) {
		if total += len(b); total == megabytes<<20 {
			runtime.GC()
			runtime.ReadMemStats(&last)
		}
		return len(b), nil
	})
	if _, err := newPool(t).Run(t.Context(), s); err != nil {
		t.Fatal(err)
	}
	if total != megabytes<<20 || last.HeapAlloc > 16<<20 {
		t.Errorf("copied %d bytes, holding %d", total, last.HeapAlloc)
	}
}

func TestArgumentsFolderAndEnvironmentArriveAsGiven(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	dir := filepath.Join(t.TempDir(), "café & co")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	args := []string{"", "a b", `"quoted"`, `back\`, "$HOME %PATH% *", "two\nlines", "日本"}
	large := "T_LARGE=" + strings.Repeat("x", 30000)
	// One keeper serves them all, and is sent only what changed.
	for _, env := range [][]string{{"T_A=1", "T_B=2"}, {"T_A=1", "T_B=3", large}, {"T_A=1"}, nil, {"T_B=2", "T_A=0", "T_A=1"}} {
		s := acting(append([]string{"report"}, args...)...)
		s.Dir, s.Env = dir, env
		r := reportOf(t, p, s)
		if runtime.GOOS == "windows" { // which adds its own
			r.Env = slices.DeleteFunc(r.Env, func(e string) bool { return !strings.HasPrefix(e, "T_") })
		}
		slices.Sort(r.Env)
		if !slices.Equal(r.Args, args) || r.Dir != dir || !slices.Equal(r.Env, slices.Sorted(slices.Values(Merge(env)))) {
			t.Errorf("with %.20q got %.40q", env, r)
		}
	}
}

func TestManyRunsAtOnceKeepToThemselves(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	p.Warm(3)
	var runs sync.WaitGroup
	for i := range 24 {
		runs.Go(func() {
			exit, out := capture(t, p, acting(fmt.Sprint("say=", i), fmt.Sprint("exit=", i)))
			if exit.Code != i || out != fmt.Sprintln(i) {
				t.Errorf("run %d: %v, %q", i, exit, out)
			}
		})
	}
	runs.Wait()
}

func TestLongRunsDoNotHoldUpOthers(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	for range 10 {
		start(t.Context(), t, p, acting("hang"))
	}
	if _, out := capture(t, p, acting("say=through")); out != "through\n" {
		t.Errorf("got %q", out)
	}
}

func TestStartFailuresNameTheCause(t *testing.T) {
	t.Parallel()
	p, dir := newPool(t), t.TempDir()
	file := filepath.Join(dir, "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for want, s := range map[string]Spec{
		"the command is empty": {},
		"is not on PATH":       {Command: job.Command{Args: []string{"no-such-program"}}},
		"correct its path":     {Command: job.Command{Args: []string{"./no-such-program"}}},
		`"no-such-shell"`:      {Command: job.Command{Line: "x"}, Shell: "no-such-shell"},
		"create it":            {Command: job.Command{Line: "x"}, Dir: filepath.Join(dir, "missing")},
		"is not a folder":      {Command: acting().Command, Dir: file},
		"has a NUL character":  {Command: job.Command{Line: "a\x00b"}},
		`"KEY" has a NUL`:      {Command: acting().Command, Env: []string{"KEY=a\x00b"}},
	} {
		s.Stdout = &bytes.Buffer{}
		_, runErr := p.Run(t.Context(), s)
		_, startErr := p.Start(t.Context(), s)
		for _, err := range []error{runErr, startErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
	if exit, _ := capture(t, p, acting("exit=3")); exit.Code != 3 {
		t.Errorf("afterwards: %v", exit)
	}
}

func TestLookPathUsesTheGivenPathAndNotTheFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	want := filepath.Join(dir, "bin", "tool")
	if runtime.GOOS == "windows" {
		want += ".cmd"
	}
	writeProgram(t, want, "")
	for _, c := range [][2]string{{"tool", filepath.Join(dir, "bin")}, {"tool", "bin"}, {"bin/tool", ""}, {want, ""}} {
		if got, err := LookPath(c[0], dir, []string{"PATH=" + c[1]}); got != want {
			t.Errorf("%q: got %q, %v", c, got, err)
		}
	}
	if _, err := LookPath("tool", filepath.Dir(want), []string{"PATH=" + string(filepath.ListSeparator) + dir}); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func writeProgram(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	defer holdForks()()
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestEnvironmentLists(t *testing.T) {
	t.Parallel()
	env := []string{"Path=a", "=C:=x", "B=1", "=D:=y"}
	got := Merge(env, "B=2=3", "PATH=b")
	want, path := []string{"Path=a", "=C:=x", "B=2=3", "=D:=y", "PATH=b"}, "a"
	if runtime.GOOS == "windows" {
		want, path = []string{"PATH=b", "=C:=x", "B=2=3", "=D:=y"}, "b"
	}
	if !slices.Equal(got, want) || env[2] != "B=1" || Getenv(got, "Path") != path || Getenv(append(env, "B=9"), "B") != "9" || Getenv(got, "C") != "" {
		t.Errorf("got %q", got)
	}
}

func TestIdentity(t *testing.T) {
	t.Parallel()
	r, c := start(t.Context(), t, newPool(t), acting("self", "read"))
	child := c.identities(1)[0]
	if reused := (Identity{PID: child.PID, Start: child.Start + "0"}); !Self().Alive() || reused.Alive() || (Identity{}).Alive() {
		t.Error("mistaken identity")
	}
	c.proceed()
	r.Wait()
	assertGone(t, []Identity{child})
	if id := BootID(); len(id) < 8 || id != bootID() {
		t.Errorf("boot id %q, then %q", id, bootID())
	}
}
