package sidecar

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
)

func TestCrashFailsOneStep(t *testing.T) {
	f := newFixture(t)
	c := f.newCall(map[string]any{"what": "exit", "text": "hunter2"})
	c.Mask = strings.NewReplacer("hunter2", "***").Replace
	f.fails(c, "The plugin probe exited with code 7 during the call. It printed: giving up on ***")
	f.fails(f.doing("crash"), "exited with code 2", "panic: out of cheese")
	f.must(f.doing("nothing"))
}

func TestBadStarts(t *testing.T) {
	f := newFixture(t)
	f.fails(f.playing("print", "Loading…"), `printed "Loading…" on stdout where its handshake belongs`, "[plugins.own]")
	f.fails(f.playing("exit"), "exited with code 3 before it was ready. It printed: no such database")
	f.fails(f.playing("print", "1|2|unix|s|grpc"), "version 2 of the protocol")

	c := f.playing()
	c.Plugin.Command.Args = []string{"./no-such-plugin"}
	f.fails(c, "could not be started", "no-such-plugin")

	f.mutualTLS = false
	f.fails(f.playing("print", "1|1|tcp|127.0.0.1:0|grpc"), "listens on TCP")

	f.startTimeout = 100 * time.Millisecond
	f.fails(f.playing("silent"), "was not ready after 100ms")
}

func TestCancelLetsTheStepWindUp(t *testing.T) {
	f := newFixture(t)
	c := f.doing("wait")
	c.Grace = time.Hour
	ctx, cancel := context.WithCancelCause(t.Context())
	_, done := f.begin(ctx, c)
	cause := job.Fail(job.ReasonTimeout, "Too slow.").Err()
	cancel(cause)
	err := <-done
	wantFailure(t, err, "was stopped")
	equal(t, errors.Is(err, cause), true)
	equal(t, strings.HasSuffix(fmt.Sprint(c.Log), "wound up\n"), true)
}

func TestKillingAHungSidecarHurtsNoOther(t *testing.T) {
	f := newFixture(t)
	other, otherDone := f.begin(t.Context(), f.doing("wait"))

	c := f.doing("hang")
	c.Grace = 10 * time.Millisecond
	ctx, cancel := context.WithCancel(t.Context())
	hung, done := f.begin(ctx, c)
	cancel()
	wantFailure(t, <-done, "was stopped")
	equal(t, parseIdentity(t, hung).Alive(), false)
	equal(t, parseIdentity(t, other).Alive(), true)
	equal(t, len(otherDone), 0)
	f.must(f.doing("nothing"))

	f.Close()
	equal(t, parseIdentity(t, other).Alive(), false)
	wantFailure(t, <-otherDone, "orchestrator is stopping")
	f.fails(f.doing("nothing"), "orchestrator is stopping")
}

func TestPoolIsBounded(t *testing.T) {
	f := newFixture(t)
	f.size = 2
	c := f.doing("nothing")
	var calls sync.WaitGroup
	answers := make([]string, 40)
	for i := range answers {
		calls.Go(func() {
			result, err := f.Step(t.Context(), c)
			equal(t, err, nil)
			answers[i] = result.Message
		})
	}
	calls.Wait()
	sidecars := map[string]bool{}
	for _, answer := range answers {
		sidecars[answer] = true
	}
	if len(sidecars) > 2 {
		t.Errorf("%d sidecars answered", len(sidecars))
	}

	f.begin(t.Context(), f.doing("hang"))
	f.begin(t.Context(), f.doing("hang"))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := f.Step(ctx, c)
	wantFailure(t, err, "did not finish in time")
	f.Close()
}

func TestNothingOutlivesItsStep(t *testing.T) {
	f := newFixture(t)
	sidecar := f.must(f.doing("nothing")).Message
	equal(t, parseIdentity(t, f.must(f.doing("spawn")).Message).Alive(), false)
	equal(t, f.must(f.doing("nothing")).Message, sidecar)
}

func TestSidecarThatDiedIdleIsReplaced(t *testing.T) {
	f := newFixture(t)
	id := parseIdentity(t, f.must(f.doing("nothing")).Message)
	kill(t, id)
	awaitDeath(t, id)
	f.must(f.doing("nothing"))
}

func kill(t *testing.T, id process.Identity) {
	p, err := os.FindProcess(id.PID)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, errors.Join(p.Kill(), p.Release()), nil)
}

// Pruning takes a plugin that is the child of its command, as under "go run".
func TestPluginBehindALauncher(t *testing.T) {
	f := newFixture(t)
	c := f.playing("launcher")
	for range 3 {
		f.must(c)
	}
}

func TestIdleSidecarStops(t *testing.T) {
	f := newFixture(t)
	f.idleFor = time.Millisecond
	awaitDeath(t, parseIdentity(t, f.must(f.doing("nothing")).Message))
	f.must(f.doing("nothing"))
}

func TestSidecarDiesWithItsHost(t *testing.T) {
	temp := t.TempDir()
	host := exec.Command(os.Args[0], "play", "host")
	host.Env, host.Stderr = append(os.Environ(), "TMPDIR="+temp, "TMP="+temp), os.Stderr
	out, _ := host.StdoutPipe()
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}
	var ids []string
	for lines := bufio.NewScanner(out); len(ids) < 2 && lines.Scan(); {
		ids = append(ids, lines.Text())
	}
	equal(t, host.Process.Kill(), nil)
	_ = host.Wait()
	equal(t, len(ids), 2)
	for _, id := range ids {
		awaitDeath(t, parseIdentity(t, id))
	}
	left, _ := filepath.Glob(filepath.Join(temp, "plugin*"))
	equal(t, left, nil)
}

func TestChangeGetsAFreshSidecar(t *testing.T) {
	f := newFixture(t)
	f.size = 1
	c := f.playing("plugin", "script")
	script := filepath.Join(c.Dir, "script")
	equal(t, os.WriteFile(script, []byte("1"), 0o600), nil)
	last := f.must(c).Message
	equal(t, f.must(c).Message, last)
	for _, change := range []func(){
		func() { equal(t, os.WriteFile(script, []byte("22"), 0o600), nil) },
		func() { c.Plugin.Environ = append(c.Plugin.Environ, "TOKEN=new") },
	} {
		change()
		next := f.must(c).Message
		awaitDeath(t, parseIdentity(t, last))
		last = next
	}
}

func TestSHA256(t *testing.T) {
	f := newFixture(t)
	c := f.playing("plugin")
	program, err := os.ReadFile(c.Plugin.Command.Args[0])
	equal(t, err, nil)
	sum := fmt.Sprintf("%x", sha256.Sum256(program))
	c.Plugin.SHA256 = strings.ToUpper(sum)
	f.must(c)
	c.Plugin.SHA256 = strings.Repeat("0", 64)
	f.fails(c, "does not match its sha256", sum)
	c.Plugin.Command = job.Command{Line: "cd plugins && own"}
	f.fails(c, "cannot be checked", "as an array")
}

func TestSHA256IsOfAnInterpretersScript(t *testing.T) {
	dir, exe := t.TempDir(), map[string]string{"windows": ".exe"}[runtime.GOOS]
	for _, name := range []string{"python3.12" + exe, "own" + exe, "own.py"} {
		equal(t, os.WriteFile(filepath.Join(dir, name), nil, 0o700), nil)
	}
	for line, want := range map[string]string{"python3.12" + exe + " -u own.py": "own.py", "own --rules own.py": "own" + exe} {
		p, err := locate(Plugin{Plugin: job.Plugin{Dir: dir, Command: job.Command{Line: line}}, Environ: []string{"PATH=" + dir}})
		equal(t, err, nil)
		equal(t, strings.ToLower(filepath.Base(p.code)), want)
	}
}

func TestOddTempDirs(t *testing.T) {
	base := t.TempDir()
	for _, name := range []string{strings.Repeat("long", 30), "absent"} {
		t.Run(name[:4], func(t *testing.T) {
			f := newFixture(t)
			c, dir := f.doing("nothing"), filepath.Join(base, name)
			if name != "absent" {
				equal(t, os.Mkdir(dir, 0o700), nil)
			}
			t.Setenv("TMPDIR", dir)
			c.Plugin.Environ = os.Environ()
			f.must(c)
		})
	}
}

func TestMutualTLS(t *testing.T) {
	f := newFixture(t)
	f.mutualTLS = true
	f.must(f.doing("nothing"))
}
