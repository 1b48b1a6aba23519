package steps_test

import (
	"os"
	"testing"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

func TestCleanUpFollowsACrashEvenIfTheFileHasChanged(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file(`
[jobs.j]
command = %s
before = [{ command = %s, cleanup = %s }, { use = "probe.enter", do = "move" }]`,
		rig.Act("hold $MARK", "hang"), rig.Act(gives(`{"env": {"BOX": "box7"}}`)), rig.Act("append removed $BOX")))
	r.Setenv("MARK=" + r.Path("held"))
	crashed := r.Start("run", "j")
	r.AwaitFile("held")
	crashed.Kill()

	r.Config(file("[jobs.other]\ncommand = %s", rig.Act()))
	r.Serve()
	var run *job.Run
	r.Until("the clean-up is recorded", func() bool {
		run = r.Await("", "failed: interrupted")
		return len(run.Steps) > 0 && run.Steps[len(run.Steps)-1].Phase == job.PhaseCleanup
	})
	rig.Equal(t, "the command's clean-up", r.Read("removed"), "box7\n")
	rig.Equal(t, "the plugin's clean-up", r.Read("undone"), run.ID)
	rig.Equal(t, "the command lives", r.Held("held"), false)
}

func TestOnlyTheCleanUpThatFailedIsTriedAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file(`
[jobs.j]
command = %s
before = [{ command = %[1]s, cleanup = %s }, { command = %[1]s, cleanup = %[3]s }, { use = "probe.before", do = "move" }]
[jobs.other]
command = %[1]s`, rig.Act(), rig.Act("append order first"), rig.Act("append order second", "need mended")))
	run := r.Run("j", "failed: step_failed")
	rig.Contains(t, run.Message, "Clean-up failed, and will be tried again.")
	if _, err := os.Stat(run.Dir); err != nil {
		t.Errorf("the run's folder went before its clean-up worked: %v", err)
	}
	r.Write("mended", "")
	r.Run("other", "succeeded")
	r.Run("other", "succeeded")
	rig.Equal(t, "clean-ups", r.Read("order"), "second\nfirst\nsecond\n")
	if _, err := os.Stat(run.Dir); err == nil {
		t.Errorf("%s is left", run.Dir)
	}
}

func TestAFailureStepCanBeCanceled(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file(`
[jobs.j]
command = %s
grace = "1s"
before = [{ command = %s, cleanup = %s }]
after = [{ command = %s, on = "failure" }]`, rig.Act("exit 3"), rig.Act(), rig.Act("write cleaned yes"), rig.Act("hold held", "hang")))
	r.Start("run", "j")
	r.AwaitFile("held")
	r.OK("cancel", "j")
	run := r.Await("j", "failed: exit_code")
	rig.Equal(t, "steps", phases(run), "before:succeeded after:canceled cleanup:succeeded")
	rig.Equal(t, "the step lives", r.Held("held"), false)
}
