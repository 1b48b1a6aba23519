//go:build linux

package limits_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/control"
	"example.com/orchestrator/e2e/rig"
)

func TestWhatARunsProcessesGiveBack(t *testing.T) {
	t.Parallel()
	step := func(command string) string { return "before = [{ command = '" + command + "' }]" }
	for name, c := range map[string]struct{ keys, verdict, says string }{
		"state at its limit":  {step(`head -c 65536 /dev/zero > "$ORCHESTRATOR_STATE_FILE"`), "succeeded", ""},
		"state":               {step(`truncate -s 1T "$ORCHESTRATOR_STATE_FILE"`), "failed: step_failed", "64 KiB"},
		"state as a pipe":     {step(`rm "$ORCHESTRATOR_STATE_FILE"; mkfifo "$ORCHESTRATOR_STATE_FILE"`), "failed: step_failed", "ordinary file"},
		"result":              {step(`truncate -s 1T "$ORCHESTRATOR_RESULT_FILE"`), "failed: step_failed", "1.0 MiB"},
		"result as /dev/zero": {step(`ln -sf /dev/zero "$ORCHESTRATOR_RESULT_FILE"`), "failed: step_failed", "ordinary file"},
		"output":              {step("cat /dev/zero"), "failed: step_failed", "1 GiB"},
		"looked-up value":     {"env = { V = { command = 'cat /dev/zero' } }", "failed: start_failed", "64 KiB"},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Contains(t, capped(t, plainJob+c.keys).Run("a", c.verdict).Message, c.says)
		})
	}
}

func TestAnEndlessLineFromTheCLI(t *testing.T) {
	r := capped(t, "")
	cli := script(r, "cli", fmt.Sprintf(`[ "$1" = --version ] && exec echo '%s (Claude Code)'; exec cat /dev/zero`, claudetest.Version))
	r.Config("claude = " + rig.Quote(cli) + "\n[jobs.a]\ndir = '.'\nprompt = 'Go.'\ngrace = '1s'\n")
	rig.Contains(t, r.Run("a", "failed: bad_output").Message, "64 MiB")
}

// The output is one line, which nothing may wait to see the end of.
func TestALogKeepsItsHeadAndTail(t *testing.T) {
	r := capped(t, "state_dir = 'state'\n[jobs.a]\ncommand = \"echo first; head -c 280M /dev/zero; echo last\"\n")
	run := r.Run("a", "succeeded")
	var size int64
	segments, _ := filepath.Glob(r.Path("state/runs/" + run.ID + "/log*"))
	for _, segment := range segments {
		if info, err := os.Stat(segment); err == nil {
			size += info.Size()
		}
	}
	if size < 240*mib || size > 256*mib || len(run.Result) > 64*kib {
		t.Errorf("the log has %d bytes and the result %d", size, len(run.Result))
	}
	res := r.Do("logs", "a") // It leaves out the zeros.
	rig.Contains(t, res.Stdout+res.Stderr, "first\n", "MiB of output were dropped", "last\n")
}

func TestTasksInAnInbox(t *testing.T) {
	r := capped(t, plainJob+"inbox = 'inbox'\n")
	r.Write("inbox/fits.md", strings.Repeat("x", 8*mib))
	if err := os.Truncate(r.Write("inbox/huge.md", ""), 1<<40); err != nil {
		t.Fatal(err)
	}
	fifo(r, "inbox/pipe.md")
	r.Serve()
	rig.Contains(t, r.AwaitFile("inbox/outbox/fits.json"), "succeeded")
	rig.Contains(t, r.AwaitFile("inbox/outbox/huge.json"), "8.0 MiB")
	rig.Contains(t, r.AwaitFile("inbox/outbox/pipe.json"), "special file")
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestRequests(t *testing.T) {
	r := capped(t, "state_dir = 'state'\n"+plainJob+"[jobs.b]\ncommand = 'true'\ninbox = 'inbox'\n")
	r.Serve()
	for _, c := range []struct {
		path, key string
		body      io.Reader
		status    int
		says      string
	}{
		{"a/submit", "", endless{}, http.StatusRequestEntityTooLarge, "8.0 MiB"},
		{"b/tasks", "", endless{}, http.StatusRequestEntityTooLarge, "8.0 MiB"},
		{"a/run", "", endless{}, http.StatusBadRequest, "no input"},
		{"a/submit", strings.Repeat("k", 201), nil, http.StatusBadRequest, "200 bytes"},
		{"a/submit", strings.Repeat("k", 2*mib), nil, http.StatusRequestHeaderFieldsTooLarge, "Too Large"},
		{"a/submit", strings.Repeat("k", 200), strings.NewReader(strings.Repeat("x", 8*mib)), http.StatusOK, `"job":"a"`},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://orchestrator/api/v1/jobs/"+c.path, c.body)
		request.Header.Set("Idempotency-Key", c.key)
		status, answer := exchange(t, r.Path("state"), request)
		if status != c.status || !strings.Contains(answer, c.says) {
			t.Errorf("%s: %d %.300s", c.path, status, answer)
		}
	}
}

// exchange reads the answer even if the daemon hangs up on the request, which http.Client may not.
func exchange(t *testing.T, stateDir string, request *http.Request) (status int, answer string) {
	conn, err := control.Dial(t.Context(), stateDir)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	go request.Write(conn) //nolint:errcheck // The answer tells.
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}
