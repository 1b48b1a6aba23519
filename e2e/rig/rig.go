// Package rig drives the real orchestrator binary as a user would, with a home
// and an environment of its own. The packages beside it hold the tests.
package rig

import (
	"bytes"
	"context"
	"encoding/json"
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

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/scripted"
)

// patience bounds every wait. It is long because it only matters when a test fails.
const patience = 90 * time.Second

var built string

// Main runs a package's tests. Call it from TestMain.
func Main(m *testing.M) {
	code := m.Run()
	if built != "" {
		_ = os.RemoveAll(built)
	}
	os.Exit(code)
}

// binary is $ORCHESTRATOR_TEST_BINARY, as under Wine or with the race detector, or else a fresh build.
var binary = sync.OnceValues(func() (path string, err error) {
	if path := os.Getenv("ORCHESTRATOR_TEST_BINARY"); path != "" {
		return path, nil
	}
	if built, err = os.MkdirTemp("", "orchestrator-test"); err != nil {
		return "", err
	}
	if path = filepath.Join(built, "orchestrator"); runtime.GOOS == "windows" {
		path += ".exe"
	}
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "example.com/orchestrator/cmd/orchestrator").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
})

// Rig is one user with one schedules.toml.
type Rig struct {
	T testing.TB
	// Binary is orchestrator. Dir holds the file and is where commands start.
	Binary, Dir, Home string
	// Env is the whole environment. Its API key is made up, and its API is on loopback.
	Env []string

	config, claude string
}

// New writes the file into a new folder.
func New(t testing.TB, config string) *Rig {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatalf("building orchestrator: %v", err)
	}
	r := &Rig{T: t, Binary: path, Dir: t.TempDir(), Env: claudetest.Env(t, "http://127.0.0.1:1")}
	r.Home = process.Getenv(r.Env, "HOME")
	r.Setenv("PATH="+os.Getenv("PATH"), "LOCALAPPDATA="+filepath.Join(r.Home, "local"), "APPDATA="+filepath.Join(r.Home, "roaming"),
		"GORACE=halt_on_error=1 atexit_sleep_ms=0")
	if config != "" {
		r.Config(config)
	}
	return r
}

// Setenv adds NAME=value to the environment of later commands.
func (r *Rig) Setenv(variables ...string) { r.Env = process.Merge(r.Env, variables...) }

// Config saves schedules.toml anew.
func (r *Rig) Config(config string) {
	if r.config = config; r.claude != "" {
		config = "claude = " + Quote(r.claude) + "\n" + config
	}
	r.Write("schedules.toml", config)
}

// Real makes agents run the real CLI against a scripted API. Without the CLI it skips the test.
func (r *Rig) Real(steps ...scripted.Step) *scripted.Server {
	r.claude = claudetest.Real(r.T)
	api := claudetest.API(r.T, steps...)
	r.Setenv("ANTHROPIC_BASE_URL=" + api.URL)
	r.Config(r.config)
	return api
}

// StandIn makes agents run a program that replays tapes, and returns its path.
func (r *Rig) StandIn(first claudetest.Tape, more ...claudetest.Tape) string {
	r.claude = claudetest.StandIn(r.T, first, more...)
	r.Config(r.config)
	return r.claude
}

// Quote writes a TOML string.
func Quote(s string) string {
	quoted, _ := json.Marshal(s) // A string cannot fail.
	return string(quoted)
}

// Midday is a first line for the file. It names a zone in which no day ends, and so no cap resets, during the test.
func Midday() string { return fmt.Sprintf("timezone = 'Etc/GMT%+d'\n", time.Now().UTC().Hour()-12) }

// Path is a path under Dir.
func (r *Rig) Path(name string) string { return filepath.Join(r.Dir, name) }

// Write makes a file under Dir, with its folders.
func (r *Rig) Write(name, content string) string { return claudetest.Write(r.T, r.Dir, name, content) }

// Read returns a file under Dir, or "" if there is none.
func (r *Rig) Read(name string) string {
	content, _ := os.ReadFile(r.Path(name))
	return string(content)
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (res Result) String() string {
	return fmt.Sprintf("exit %d\nstdout:\n%s\nstderr:\n%s", res.Code, res.Stdout, res.Stderr)
}

// Command prepares orchestrator with arguments.
func (r *Rig) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.Binary, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.Dir, r.Env, 5*time.Second
	return cmd
}

// Do runs orchestrator to its end.
func (r *Rig) Do(args ...string) Result {
	r.T.Helper()
	return r.Feed("", args...)
}

// Feed is Do with stdin.
func (r *Rig) Feed(stdin string, args ...string) Result {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := r.Command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || ctx.Err() != nil {
		r.T.Fatalf("orchestrator %q: %v\n%s%s", args, err, &stdout, &stderr)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// OK runs a command that must succeed, and returns its stdout.
func (r *Rig) OK(args ...string) string {
	r.T.Helper()
	res := r.Do(args...)
	if res.Code != 0 {
		r.T.Fatalf("orchestrator %q: %s", args, res)
	}
	return res.Stdout
}

// JSON runs a command with --json, and returns its value and its exit code.
func JSON[T any](r *Rig, args ...string) (value T, code int) {
	r.T.Helper()
	res := r.Do(append(args[:len(args):len(args)], "--json")...)
	if err := json.Unmarshal([]byte(res.Stdout), &value); err != nil {
		r.T.Fatalf("orchestrator %q --json: %v\n%s", args, err, res)
	}
	return value, res.Code
}

// Run runs a job and requires a verdict, written as in "failed: timeout".
func (r *Rig) Run(jobName, verdict string) *job.Run {
	r.T.Helper()
	run, _ := JSON[*job.Run](r, "run", jobName)
	if run.Label() != verdict {
		r.T.Fatalf("%s is %s, want %s\n%s\n%s\n%s", jobName, run.Label(), verdict, run.Message, run.Remedy, r.Do("logs", run.ID).Stdout)
	}
	return run
}

// History returns a job's runs, or with "" all, newest first.
func (r *Rig) History(jobName string) []*job.Run {
	r.T.Helper()
	runs, _ := JSON[[]*job.Run](r, "history", jobName, "-n", "1000000")
	return runs
}

// Status returns what the command of that name reports.
func (r *Rig) Status() report.Status {
	r.T.Helper()
	status, _ := JSON[report.Status](r, "status")
	return status
}

// Git runs git in a folder under Dir. It must succeed, and its output is returned.
func (r *Rig) Git(dir string, args ...string) string {
	r.T.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = r.Path(dir), r.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.T.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return string(out)
}

// Await waits until a job has a run with a verdict, or status, and returns the newest such.
func (r *Rig) Await(jobName, verdict string) (found *job.Run) {
	r.T.Helper()
	r.Until(jobName+" has a run that is "+verdict, func() bool {
		for _, run := range r.History(jobName) {
			if found = run; run.Label() == verdict {
				return true
			}
		}
		return false
	})
	return found
}

// AwaitFile waits until a file under Dir has content, and returns it.
func (r *Rig) AwaitFile(name string) string {
	r.T.Helper()
	r.Until(name+" is written", func() bool { return r.Read(name) != "" })
	return r.Read(name)
}

// Until waits for something that another process brings about.
func (r *Rig) Until(what string, done func() bool) {
	r.T.Helper()
	for start := time.Now(); !done(); time.Sleep(min(10*time.Millisecond+time.Since(start)/10, 300*time.Millisecond)) {
		if time.Since(start) > patience {
			r.T.Fatalf("gave up waiting until %s\n%s", what, r.Do("history").Stdout)
		}
	}
}
