package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/sirupsen/logrus/hooks/test"
	"go.uber.org/goleak"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/plugins/sdk"
)

func init() { sdk.Bundle(probe) }

// TestMain lets the test binary play the programs that the tests need.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "play" {
		goleak.VerifyTestMain(m)
	}
	switch os.Args[2] {
	case "plugin":
		sdk.Serve(probe)
	case "launcher":
		cmd := exec.Command(os.Args[0], "play", "plugin")
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		_ = cmd.Run()
		return
	case "print":
		fmt.Println(os.Args[3])
	case "exit":
		fmt.Fprintln(os.Stderr, "no such database")
		os.Exit(3)
	case "child":
		fmt.Println(identity())
	case "host":
		logger, _ := test.NewNullLogger()
		call := Call{Plugin: bundledProbe(), Action: "do", Options: json.RawMessage(`{"what":"spawn,hang"}`), Log: os.Stdout}
		_, err := NewHost(process.NewPool(), logger).Step(context.Background(), call)
		log.Fatal(err)
	}
	time.Sleep(time.Hour)
}

type doOptions struct {
	What string        `option:"what,required" doc:"What to do"`
	Text string        `option:"text"`
	Size int           `option:"size" default:"3"`
	Wait time.Duration `option:"wait"`
}

var probe = sdk.Plugin{Name: "probe", Actions: []sdk.Action{
	sdk.Before[doOptions]{Name: "do", Doc: "Does as it is told", Run: do, Isolates: true, Requires: "git.worktree",
		Cleanup: func(_ context.Context, s *sdk.Step, _ doOptions) (sdk.Result, error) {
			return sdk.Result{Message: "cleaned up after " + s.Run.Status}, nil
		}},
	sdk.After[doOptions]{Name: "later", Run: do},
	sdk.Notify[doOptions]{Name: "tell", Run: func(_ context.Context, e *sdk.Event, o doOptions) error {
		if o.What == "accept" {
			return nil
		}
		return fmt.Errorf("%w", &sdk.Failure{Message: string(e.JSON), Remedy: e.Run.Job, RetryAfter: o.Wait, Permanent: o.What == "never"})
	}},
}}

// do answers with its process's identity unless it has something else to say.
func do(ctx context.Context, s *sdk.Step, o doOptions) (r sdk.Result, err error) {
	r.Message = identity()
	for what := range strings.SplitSeq(o.What, ",") {
		switch what {
		case "echo":
			s.Log = nil
			seen, _ := json.Marshal(s)
			r.Message = string(seen)
		case "return":
			err = json.Unmarshal([]byte(o.Text), &r)
		case "environ":
			r.Message = strings.Join(os.Environ(), "\n")
		case "count":
			for i := range o.Size {
				s.Logf("line %d", i)
			}
		case "say":
			for _, c := range o.Text {
				fmt.Fprint(s.Log, string(c))
			}
			fmt.Println("stdout", o.Text)
			log.Print("log ", o.Text)
			fmt.Fprint(os.Stderr, "stderr ", o.Text)
		case "inputs":
			r.Inputs = []sdk.Input{{Label: "small", Text: "é"}, {Label: "latin", Text: "\xe9"}, {Label: "large", Text: strings.Repeat("x", o.Size)}}
		case "measure":
			r.Message = strconv.Itoa(len(s.Run.Result))
		case "fail":
			r.Files = []sdk.File{{Name: "report", Path: "report.txt"}}
			err = sdk.Failf("It broke: %s\xff.", o.Text).Fix("Mend %s.", o.Text)
		case "spawn":
			cmd := s.Command(context.Background(), os.Args[0], "play", "child")
			cmd.Stderr = nil
			out, _ := cmd.StdoutPipe()
			if err = cmd.Start(); err == nil {
				_, err = fmt.Fscanln(out, &r.Message)
				s.Logf("%s", r.Message)
			}
		case "panic":
			panic("out of cheese")
		case "crash":
			go panic("out of cheese")
			time.Sleep(time.Hour)
		case "exit":
			fmt.Fprintln(os.Stderr, "giving up on", o.Text)
			os.Exit(7)
		case "hang":
			s.Logf("%s", identity())
			time.Sleep(time.Hour)
		case "wait":
			s.Logf("%s", identity())
			<-ctx.Done()
			s.Logf("wound up")
			err = ctx.Err()
		}
	}
	return r, err
}

func identity() string {
	return fmt.Sprintf("%d/%x", process.Self().PID, process.Self().Start)
}

func parseIdentity(t *testing.T, s string) (id process.Identity) {
	t.Helper()
	if _, err := fmt.Sscanf(s, "%d/%x", &id.PID, &id.Start); err != nil {
		t.Fatalf("%q is no identity: %v", s, err)
	}
	return id
}

func bundledProbe() Plugin { return Plugin{Plugin: job.Plugin{Name: "probe"}, Environ: os.Environ()} }

type fixture struct {
	*Host
	t      testing.TB
	logged *test.Hook
}

func newFixture(t testing.TB) *fixture {
	logger, logged := test.NewNullLogger()
	pool := process.NewPool()
	t.Cleanup(pool.Close)
	return &fixture{Host: NewHost(pool, logger), t: t, logged: logged}
}

// tempDir returns a folder that is removed only after the sidecars, which on
// Windows would hold it.
func (f *fixture) tempDir() string {
	dir := f.t.TempDir()
	f.t.Cleanup(f.Close)
	return dir
}

func (f *fixture) newCall(options map[string]any) Call {
	raw, _ := json.Marshal(options)
	dir := f.tempDir()
	return Call{
		Plugin: bundledProbe(), Action: "do", Options: raw, Dir: dir, Scratch: dir,
		Run: &job.Run{ID: "r1", Job: "review"}, Log: &runLog{wrote: make(chan string, 2)},
	}
}

func (f *fixture) doing(what string) Call { return f.newCall(map[string]any{"what": what}) }

func (f *fixture) playing(args ...string) Call {
	c := f.doing("nothing")
	self, _ := os.Executable()
	c.Plugin.Plugin = job.Plugin{Name: "own", Dir: c.Dir, Command: job.Command{Args: append([]string{self, "play"}, args...)}}
	return c
}

func (f *fixture) must(c Call) Result {
	f.t.Helper()
	result, err := f.Step(f.t.Context(), c)
	if err != nil {
		f.t.Fatalf("%v\n%s", err, c.Log)
	}
	return result
}

func (f *fixture) fails(c Call, want ...string) {
	f.t.Helper()
	_, err := f.Step(f.t.Context(), c)
	wantFailure(f.t, err, want...)
}

// begin starts a step, and returns its first line and where its error will arrive.
func (f *fixture) begin(ctx context.Context, c Call) (string, <-chan error) {
	f.t.Helper()
	done := make(chan error, 1)
	go func() {
		_, err := f.Step(ctx, c)
		done <- err
	}()
	select {
	case line := <-c.Log.(*runLog).wrote:
		return line, done
	case err := <-done:
		f.t.Fatalf("the step ended early: %v", err)
		return "", nil
	}
}

func (f *fixture) entry(message string) *logrus.Entry {
	for _, e := range f.logged.AllEntries() {
		if e.Message == message {
			return e
		}
	}
	return nil
}

func wantFailure(t testing.TB, err error, want ...string) Failure {
	t.Helper()
	failure, ok := errors.AsType[*Failure](err)
	if !ok {
		t.Fatalf("got %v, want a failure", err)
	}
	for _, part := range want {
		if !strings.Contains(failure.Message+" "+failure.Remedy, part) {
			t.Errorf("got %q and %q, want %q in them", failure.Message, failure.Remedy, part)
		}
	}
	return *failure
}

type runLog struct {
	mu    sync.Mutex
	text  strings.Builder
	wrote chan string
}

func (l *runLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case l.wrote <- string(p):
	default:
	}
	return l.text.Write(p)
}

func (l *runLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func awaitDeath(t *testing.T, id process.Identity) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); id.Alive(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("process %d lives on", id.PID)
		}
	}
}
