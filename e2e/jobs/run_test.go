package jobs_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

func TestEndingsAndExitCodes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, config, verdict, says string
		code                        int
	}{
		{"success", table("j", "", "print fine"), "succeeded", "", 0},
		{"exit code", table("j", "", "warn no space left", "exit 7"), "failed: exit_code", "exited with code 7: no space left", 1},
		{"no program", "[jobs.j]\ncommand = ['no-such-program']", "failed: start_failed", "no-such-program", 1},
		{"no folder", table("j", `dir = "gone"`), "failed: start_failed", "gone", 1},
		{"no secret", table("j", `env = { K = { secret = "absent" } }`), "failed: start_failed", "absent", 1},
		{"timeout", table("j", "timeout = '300ms'\ngrace = '1s'", "hang"), "failed: timeout", "timeout of 300ms", 124},
		{"deaf to the interrupt", table("j", "timeout = '2s'\ngrace = '200ms'", "deaf", "hang"), "failed: timeout", "timeout of 2s", 124},
		{"silent", table("j", "idle_timeout = '300ms'\ngrace = '1s'", "hang"), "failed: stalled", "300ms", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			run, code := rig.JSON[job.Run](rig.New(t, c.config), "run", "j")
			if run.Label() != c.verdict || code != c.code {
				t.Fatalf("%s with exit %d, want %s with %d: %s", run.Label(), code, c.verdict, c.code, run.Message)
			}
			rig.Contains(t, run.Message, c.says)
			if !run.OK() && run.Remedy == "" {
				t.Errorf("no remedy for %q", run.Message)
			}
		})
	}
}

func TestResultsGoToStdoutAndProgressToStderr(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", "", "print the result", "warn a remark"))
	res := r.Do("run", "j")
	if res.Stdout != "the result\n" {
		t.Errorf("stdout is %q", res.Stdout)
	}
	rig.Contains(t, res.Stderr, "a remark", "✓ j succeeded", "Starting a new history")
	rig.Contains(t, r.OK("logs", "j"), "the result", "a remark")
	if again := r.Do("run", "j"); strings.Contains(again.Stderr, "Starting a new history") {
		t.Error("the history was announced twice")
	}
}

func TestRunJSONHasEveryDocumentedField(t *testing.T) {
	t.Parallel()
	fields, _ := rig.JSON[map[string]json.RawMessage](rig.New(t, table("j", "")), "run", "j")
	for name := range strings.FieldsSeq(`id job trigger slot status reason message remedy started_at ended_at exit_code
		result output cost_usd cost_estimated billing turns session_id denials attempts steps links`) {
		if fields[name] == nil {
			t.Errorf("%s is missing", name)
		}
	}
	if string(fields["links"]) != "[]" {
		t.Errorf("links is %s, want an empty array", fields["links"])
	}
}

func TestACommandGetsTheEnvironmentLessClaudesCredentials(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "[defaults]\nenv = { A = 'shared', B = 'shared' }\n"+
		table("j", "env = { B = 'own' }", "env INHERITED", "env ANTHROPIC_API_KEY", "env A", "env B", "env ORCHESTRATOR_JOB", "env ORCHESTRATOR_RUN", "env ORCHESTRATOR_SLOT"))
	r.Setenv("INHERITED=yes")
	run := r.Run("j", "succeeded")
	lines := strings.Split(run.Result, "\n")
	if got, want := strings.Join(lines[:6], ","), "yes,,shared,own,j,"+run.ID; got != want {
		t.Errorf("the command saw %s, want %s", got, want)
	}
	if slot, err := time.Parse(time.RFC3339, lines[6]); err != nil || !slot.Equal(run.Slot.Truncate(time.Second)) {
		t.Errorf("ORCHESTRATOR_SLOT is %q, want %s", lines[6], run.Slot)
	}
}

func TestARetryRepeatsTheAttempt(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", "retries = 2\nretry_delay = '10ms'", "append tries x", "exit 3"))
	run := r.Run("j", "failed: exit_code")
	if len(run.Attempts) != 3 || run.Attempts[2].Cause != job.CauseRetry || r.Read("tries") != "x\nx\nx\n" {
		t.Errorf("attempts %+v made %q", run.Attempts, r.Read("tries"))
	}
}

func TestNothingOutlivesItsRun(t *testing.T) {
	t.Parallel()
	for verdict, config := range map[string]string{
		"succeeded":         table("j", "grace = '200ms'", "spawn child"),
		"failed: exit_code": table("j", "grace = '200ms'", "spawn child", "exit 1"),
	} {
		r := rig.New(t, config)
		if r.Run("j", verdict); r.Held("child") {
			t.Errorf("a child outlived a run that %s", verdict)
		}
	}
}

func TestLargeOutputIsLoggedWholeAndItsTailIsTheResult(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", "", "flood 3", "print the end"))
	run := r.Run("j", "succeeded")
	if len(run.Result) != 16<<10 || !strings.HasSuffix(run.Result, "x\nthe end\n") {
		t.Errorf("the result has %d bytes", len(run.Result))
	}
	rig.Contains(t, run.Message, "only the end of its stdout")
	if log := r.OK("logs", run.ID[:5]); len(log) != 3<<20+len("the end\n") {
		t.Errorf("the log has %d bytes", len(log))
	}
}

func TestOutputCannotSteerTheTerminal(t *testing.T) {
	t.Parallel()
	const hostile = "a\x1b]0;title\a\x1b[2Jb\u009b1mc\u202ed"
	r := rig.New(t, "[jobs.j]\ncommand = "+rig.Act("show text", "exit 1"))
	r.Write("text", hostile)
	for _, args := range [][]string{{"run", "j"}, {"show", "j"}, {"logs", "j"}, {"history"}, {"show", "j", "--json"}, {"logs", "j", "--json"}} {
		if res := r.Do(args...); strings.ContainsAny(res.Stdout+res.Stderr, "\x1b\a\u009b\u202e") {
			t.Errorf("%v wrote %q", args, res.Stdout+res.Stderr)
		}
	}
	if raw := r.OK("logs", "j", "--raw"); raw != hostile {
		t.Errorf("--raw gave %q", raw)
	}
}

func TestCancelReachesARunInAnotherProcess(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", "grace = '300ms'", "spawn child", "hang"))
	running := r.Start("run", "j")
	r.AwaitFile("child")
	second := r.Run("j", "skipped: overlap")
	rig.Contains(t, second.Message, "was still running")
	rig.Contains(t, r.OK("cancel", "j"), "j canceled")
	if r.Held("child") {
		t.Error("cancel returned while a child was alive")
	}
	if code := running.Wait(); code != 1 {
		t.Errorf("run exited with %d", code)
	}
	if res := r.Do("cancel", "j"); res.Code != 0 || !strings.Contains(res.Stderr, "nothing to cancel") {
		t.Errorf("a second cancel: %s", res)
	}
}

func TestLimitsHoldAcrossProcessesAndRunsWaitInTurn(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "max_commands = 1\n"+table("a", "", "append order a", "await go", "append order a-done")+table("b", "", "append order b"))
	a := r.Start("run", "a")
	r.AwaitFile("order")
	b := r.Start("run", "b")
	r.Await("b", "queued")
	r.Write("go", "x")
	if a.Wait() != 0 || b.Wait() != 0 || r.Read("order") != "a\na-done\nb\n" {
		t.Errorf("the order was %q", r.Read("order"))
	}
}

func TestLogsFollowsARunToItsVerdict(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", "", "print first", "await go", "print second"))
	r.Start("run", "j").AwaitOutput("first")
	logs := r.Start("logs", "j", "-f")
	logs.AwaitOutput("first")
	r.Write("go", "x")
	logs.Wait()
	rig.Contains(t, logs.Output(), "second", "j succeeded")
}

func TestLogsFollowsTheRunThatWaitsRatherThanTheOneBefore(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", "", "env ORCHESTRATOR_RUN"))
	if runs, code := rig.JSON[[]job.Run](r, "cancel", "j"); code != 0 || runs == nil || len(runs) > 0 {
		t.Errorf("with nothing to cancel: exit %d and %v", code, runs)
	}
	r.Run("j", "succeeded")
	r.Serve()
	r.OK("pause", "j")
	r.Feed("input", "submit", "j")
	waiting := r.Await("j", "queued")
	logs := r.Start("logs", "-f", "j")
	logs.AwaitOutput("paused")
	r.OK("unpause", "j")
	if code := logs.Wait(); code != 0 || !strings.Contains(logs.Output(), waiting.ID+"\n") {
		t.Errorf("exit %d\n%s", code, logs.Output())
	}
}
