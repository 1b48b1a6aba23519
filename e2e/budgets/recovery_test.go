package budgets_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/e2e/rig"
)

var outage = scripted.Fail(500, "api_error", "Internal server error")

func TestAPassingFailureIsRetriedAndThenResumed(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agents+"access = 'edit'\nexpect_files = ['out.txt']")
	api := r.Real(outage, write(r.Path("out.txt")), outage, done)
	run := r.Run("a", "succeeded")
	requests := api.Requests()
	rig.Equal(t, "attempts", len(run.Attempts), 3)
	rig.Equal(t, "the first retry begins again", len(requests[1].Messages), len(requests[0].Messages))
	rig.Equal(t, "the second has the edit", len(requests[3].ToolResults()), 1)
	rig.Equal(t, "times that the task was given", strings.Count(lastText(api), "TASK-A"), 1)
	rig.Equal(t, "cost", run.Cost, api.Cost())
}

func TestNoLaterAttemptHidesADenial(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agents+"continuations = 2\nmax_turns = 1")
	api := r.Real(write(r.Path("out.txt")), done)
	run := r.Run("a", "failed: max_turns")
	rig.Equal(t, "attempts", len(run.Attempts), 1)
	rig.Contains(t, run.Message, "refused Write")

	r.Config(agents)
	api.Script(write(r.Path("out.txt")), outage, done)
	rig.Equal(t, "attempts", len(r.Run("a", "failed: api_error").Attempts), 1)
}

func TestAKeptConversation(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agents+"session = 'keep'\nrules_file = 'rules.md'")
	r.Write("rules.md", "OLD-RULE")
	api := r.Real(scripted.Say("FIRST"), look, scripted.Fail(400, "invalid_request_error", "No."))
	r.Run("a", "succeeded")
	r.Run("a", "failed: api_error")
	r.Write("rules.md", "NEW-RULE")
	api.Script(costing(done, 3))
	third := r.Run("a", "succeeded")
	rig.Contains(t, lastText(api), "FIRST", "NEW-RULE")
	rig.Equal(t, "the failed run or the old rule is there", strings.Contains(lastText(api), "LOOKED") || strings.Contains(lastText(api), "OLD-RULE"), false)
	rig.Equal(t, "cost", third.Cost, 3*job.Cent)

	rig.Equal(t, "removing the transcripts", os.RemoveAll(filepath.Join(r.Home, ".claude", "projects")), nil)
	r.Run("a", "succeeded")
	rig.Equal(t, "the old conversation is there", strings.Contains(lastText(api), "FIRST"), false)
	rig.Contains(t, expect(r, "failed: start_failed", 1, "resume", third.ID).Message, "no longer exists")
}

func TestAConversationKnowsItsWorktree(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agents+"dir = 'repo'\naccess = 'edit'\nmax_turns = 1\nsession = 'keep'\nbefore = [{ use = 'git.worktree', base = 'main' }]")
	api := r.Real(write("out.txt"), done)
	r.Write("repo/README", "text")
	r.Git("repo", "init", "-q", "-b", "main")
	r.Git("repo", "add", ".")
	r.Git("repo", "commit", "-qm", "first")
	first := r.Run("a", "failed: max_turns")
	second := expect(r, "succeeded", 0, "resume", "a")
	rig.Contains(t, second.Steps[0].Message, "with the work of run "+first.ID)
	third := r.Run("a", "succeeded")
	rig.Equal(t, "the same folder", second.Dir == third.Dir, false)
	rig.Contains(t, lastText(api), "Your working folder is now "+third.Dir)
}

func TestExpectedFilesAreTheConversationsWork(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agents+"access = 'edit'\nmax_turns = 1\nexpect_files = ['out-{slot}.txt']")
	api := r.Real()
	api.Script(scripted.Step{Func: func(scripted.Request) scripted.Step {
		return write(r.Path("out-" + r.History("a")[0].Slot.Local().Format("2006-01-02T150405") + ".txt"))
	}}, look, done)
	r.Run("a", "failed: max_turns")
	expect(r, "failed: max_turns", 1, "resume", "a")
	expect(r, "succeeded", 0, "resume", "a")
}

func TestWhatABeforeStepWroteIsNotTheAgentsWork(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agents+"access = 'edit'\nexpect_files = ['out.txt']\nretries = 1\nbefore = [{ command = "+rig.Act("write out.txt stale")+" }]")
	api := r.Real(done, write(r.Path("other.txt")), done)
	rig.Equal(t, "attempts", len(r.Run("a", "failed: bad_output").Attempts), 2)
	rig.Contains(t, lastText(api), "Your work was not accepted", "out.txt")
}

func TestARepeatingFailurePausesTheJob(t *testing.T) {
	t.Parallel()
	heard := listen(t)
	r := rig.New(t, heard.table+agents+"schedule = '* * * * * *'\npause_after = 2\nmax_turns = 1")
	api := r.Real(look)
	r.Serve()
	rig.Contains(t, r.Await("a", "skipped: paused").Message, "2 times in a row with max_turns")
	rig.Contains(t, heard.are(r, 1), "a is paused after 2 failures", "orchestrator unpause a")
	rig.Equal(t, "requests", len(api.Requests()), 2)
}

// A window is in whole minutes, so this test waits for one to end.
func TestAWindowInterruptsAnAgentButNotItsSteps(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the command needs a POSIX shell")
	}
	t.Parallel()
	r := rig.New(t, agents)
	api := r.Real(scripted.Call("Bash", `{"command":"echo yes > working; sleep 600"}`).For("TASK-A"), done.For("TASK-A"), done)
	closes := time.Now().UTC().Add(90 * time.Second).Truncate(time.Minute)
	file := func(window string) string {
		return "timezone = 'UTC'" + strings.Replace(agents, "[jobs.b]\n",
			fmt.Sprintf("window = %q\nschedule = '@reboot'\n[jobs.b]\nafter = [{ command = %s }]\n", window, rig.Act("write publishing yes", "await go")), 1) +
			"allow = ['Bash']\nbash_timeout = '10m'"
	}
	r.Config(file(closes.Add(-time.Hour).Format("15:04-") + closes.Format("15:04")))
	r.Serve()
	r.AwaitFile("working")
	r.AwaitFile("publishing")
	time.Sleep(time.Until(closes))
	cut := r.Await("a", "skipped: window")
	rig.Equal(t, "denials", len(cut.Denials), 0)
	r.Write("go", "go")
	r.Await("b", "succeeded")
	r.Until("the rest of the work waits", func() bool { return strings.Contains(r.Await("a", "queued").Message, "window") })

	r.Config(file("none"))
	rig.Equal(t, "the run", r.Await("a", "succeeded").ID, cut.Continued)
	requests := api.Requests()
	results := requests[len(requests)-1].ToolResults()
	rig.Equal(t, "the interrupted call has its result", len(results) == 1 && results[0].IsError, true)
	rig.Contains(t, lastText(api), "You were stopped before you had finished")
}
