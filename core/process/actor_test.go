package process

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"example.com/orchestrator/core/job"
)

// The tests' commands are this binary, started with "act" and a list of acts.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "act" {
		act(os.Args[2:])
		return
	}
	goleak.VerifyTestMain(m)
}

func act(acts []string) {
	interrupts := make(chan os.Signal, 1)
	for i, a := range acts {
		name, arg, _ := strings.Cut(a, "=")
		n, _ := strconv.Atoi(arg)
		rest := acts[i+1:]
		switch name {
		case "say":
			fmt.Println(arg)
		case "warn":
			fmt.Fprintln(os.Stderr, arg)
		case "exit":
			os.Exit(n)
		case "cat":
			_, _ = io.Copy(os.Stdout, os.Stdin)
		case "read":
			_, _ = os.Stdin.Read(make([]byte, 1))
		case "flood":
			for range n {
				_, _ = os.Stdout.Write(make([]byte, 1<<20))
			}
		case "pause":
			time.Sleep(time.Duration(n) * time.Millisecond)
		case "hang":
			time.Sleep(5 * time.Minute)
		case "catch":
			signal.Notify(interrupts, os.Interrupt)
		case "await":
			<-interrupts
		case "self":
			fmt.Println(Self().PID, Self().Start)
		case "report":
			dir, _ := os.Getwd()
			_ = json.NewEncoder(os.Stdout).Encode(report{Args: rest, Env: os.Environ(), Dir: dir})
			return
		case "family": // prints familySize identities
			act([]string{"self"})
			spawn(false, os.Environ(), "self", "catch", "hang")
			spawn(true, nil, "orphan")
		case "orphan":
			spawn(true, nil, "self", "catch", "hang")
		case "host", "leasing": // runs the rest in a pool, as the daemon would
			signal.Notify(interrupts, os.Interrupt)
			pool := NewPool()
			if name == "leasing" {
				go func() {
					for ; ; time.Sleep(50 * time.Millisecond) {
						pool.Lease(3 * time.Second)
					}
				}()
			}
			if arg == "late" {
				act([]string{"say=waiting", "read"})
			}
			s := acting(rest...)
			s.Stdin, s.Stdout = os.Stdin, os.Stdout
			exit, err := pool.Run(context.Background(), s)
			fmt.Println("ended", exit.Code, exit.Stopped != nil, err)
			pool.Close()
			return
		default:
			actNatively(name, rest)
		}
	}
}

type report struct {
	Args, Env []string
	Dir       string
}

// familySize counts the leader, a child, and a detached orphan with no environment. All hold stdout.
const familySize = 3

// spawn returns when the new process has written a line, which it passes on.
func spawn(detach bool, env []string, acts ...string) {
	cmd := exec.Command(Executable(), append([]string{"act"}, acts...)...)
	cmd.Env, cmd.Stderr = append([]string{}, env...), os.Stdout
	if detach {
		cmd.SysProcAttr = detached()
	}
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		panic(err)
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	fmt.Print(line)
}

func actor(acts ...string) []string { return append([]string{Executable(), "act"}, acts...) }

func acting(acts ...string) Spec {
	// The race detector would otherwise sleep for a second at every exit.
	return Spec{Command: job.Command{Args: actor(acts...)}, Env: Merge(os.Environ(), "GORACE=atexit_sleep_ms=0")}
}

func newPool(t testing.TB) *Pool {
	p := NewPool()
	t.Cleanup(p.Close)
	return p
}

// capture runs a command to its end and returns all its output.
func capture(t *testing.T, p *Pool, s Spec) (Exit, string) {
	t.Helper()
	var out bytes.Buffer
	s.Stdout, s.Stderr = &out, &out
	exit, err := p.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return exit, out.String()
}

func reportOf(t *testing.T, p *Pool, s Spec) (r report) {
	t.Helper()
	_, out := capture(t, p, s)
	if err := json.Unmarshal([]byte(out), &r); err != nil {
		t.Fatalf("%v in %q", err, out)
	}
	return r
}

// talk is a conversation with a command that runs.
type talk struct {
	t     *testing.T
	stdin io.WriteCloser
	lines chan string
	rest  []byte
}

func (c *talk) Write(b []byte) (int, error) {
	c.rest = append(c.rest, b...)
	for {
		line, rest, ok := bytes.Cut(c.rest, []byte("\n"))
		if !ok {
			return len(b), nil
		}
		c.lines <- strings.TrimSpace(string(line))
		c.rest = rest
	}
}

func start(ctx context.Context, t *testing.T, p *Pool, s Spec) (*Process, *talk) {
	t.Helper()
	in, stdin := io.Pipe()
	t.Cleanup(func() { _ = stdin.Close() })
	c := &talk{t: t, stdin: stdin, lines: make(chan string, 100)}
	s.Stdin, s.Stdout = in, c
	r, err := p.Start(ctx, s)
	if err != nil {
		t.Fatal(err)
	}
	return r, c
}

// startHost starts a host outside any pool, so that only its own keepers contain its runs.
func startHost(t *testing.T, cmd *exec.Cmd) *talk {
	t.Helper()
	c := &talk{t: t, lines: make(chan string, 100)}
	c.stdin, _ = cmd.StdinPipe()
	cmd.Stdout, cmd.WaitDelay = c, time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return c
}

func command(args ...string) *exec.Cmd { return exec.Command(args[0], args[1:]...) }

func (c *talk) line() string {
	c.t.Helper()
	select {
	case line := <-c.lines:
		return line
	case <-time.After(time.Minute):
		c.t.Fatal("no output")
		return ""
	}
}

func (c *talk) expect(want string) {
	c.t.Helper()
	if got := c.line(); got != want {
		c.t.Fatalf("got %q, want %q", got, want)
	}
}

func (c *talk) proceed() { _, _ = c.stdin.Write([]byte("\n")) }

// identities reads n processes, and checks that they run.
func (c *talk) identities(n int) []Identity {
	c.t.Helper()
	ids := make([]Identity, n)
	for i := range ids {
		line := c.line()
		if _, err := fmt.Sscan(line, &ids[i].PID, &ids[i].Start); err != nil || !ids[i].Alive() {
			c.t.Fatalf("%q is no live process: %v", line, err)
		}
		c.t.Cleanup(func() {
			if p, err := os.FindProcess(ids[i].PID); err == nil && ids[i].Alive() {
				_ = p.Kill()
			}
		})
	}
	return ids
}

func living(ids []Identity) (n int) {
	for _, id := range ids {
		if id.Alive() {
			n++
		}
	}
	return n
}

func assertGone(t *testing.T, ids []Identity) {
	t.Helper()
	if n := living(ids); n > 0 {
		t.Fatalf("%d of %v survived", n, ids)
	}
}

// eventually is for what has no event to wait on, such as the death of a stranger's child.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > 30*time.Second {
			t.Fatal("never happened: " + what)
		}
	}
}

func assertStopped(t *testing.T, exit Exit, want job.Reason) {
	t.Helper()
	if exit.Stopped == nil || exit.Stopped.Reason != want || exit.Survivors {
		t.Fatalf("exit %+v, stopped by %+v, want %s", exit, exit.Stopped, want)
	}
}

func cancelable(t *testing.T) (ctx context.Context, timeOut func()) {
	ctx, cancel := context.WithCancelCause(t.Context())
	return ctx, func() { cancel(job.Fail(job.ReasonTimeout, "Too long.").Err()) }
}
