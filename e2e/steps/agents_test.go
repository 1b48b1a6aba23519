package steps_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

const agent = "[jobs.j]\ndir = \".\"\nprompt = \"Do the work.\"\n"

func TestAStepsSecretNeverReachesTheAgent(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file(agent+`env = { REGION = { env = "MY_REGION" } }
before = [
  { command = %s, env = { TOKEN = { env = "MY_TOKEN" } } },
  { use = "probe.before", do = "attach", text = { secret = "option" } },
]
after = [{ command = %s, env = { TOKEN = { env = "MY_TOKEN" } }, repair = 1 }]`,
		rig.Act("print issues:", "env TOKEN", "env REGION"), rig.Act("print FAIL", "env TOKEN", "exit 1")))
	r.Setenv("MY_TOKEN=step-token-1", "MY_REGION=north-east")
	r.Feed("option-token-2", "secret", "set", "option")
	cli := r.StandIn(claudetest.Recorded("answer"))

	rig.Contains(t, r.Run("j", "failed: step_failed").Message, "The agent had tried 1 repair.")
	starts := claudetest.Starts(cli)
	if len(starts) != 2 {
		t.Fatalf("the agent started %d times", len(starts))
	}
	rig.Contains(t, starts[0].Message, "issues:\n***\nnorth-east\n")
	rig.Contains(t, starts[1].Message, "FAIL\n***\n")
	rig.Lacks(t, fmt.Sprint(starts)+r.OK("logs", "j"), "step-token-1", "option-token-2")
}

func TestARepairRepeatsTheChecksAndNothingElse(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file(agent+`after = [{ command = %s, repair = 1 }, { command = %s, on = "always" }, { command = %s, repair = 2 }, { command = %s }]`,
		rig.Act("append order lint"), rig.Act("append order always"), rig.Act("append order test", "need $ORCHESTRATOR_RUN"), rig.Act("append order publish")))
	r.StandIn(claudetest.Recorded("answer"))
	run := r.Run("j", "failed: step_failed")
	rig.Equal(t, "order", strings.Join(strings.Fields(r.Read("order")), " "), "lint always test lint test lint test")
	rig.Equal(t, "attempts", len(run.Attempts), 3)
}

func TestOnlyAPluginsOwnComplaintIsRepaired(t *testing.T) {
	t.Parallel()
	for do, attempts := range map[string]int{"refuse": 2, "crash": 1, "panic": 1} {
		r := rig.New(t, file(agent+`after = [{ use = "probe.after", do = %q, repair = 1 }]`, do))
		r.StandIn(claudetest.Recorded("answer"))
		rig.Equal(t, "attempts after "+do, len(r.Run("j", "failed: step_failed").Attempts), attempts)
	}
}

func TestAResumedRunWorksWhereItDid(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file(agent+`env = { MARKS = { env = "MARKS" } }
before = [{ use = "probe.enter", do = "move" }]
after = [{ command = %s }]
[jobs.other]
command = %s`, rig.Act("append $MARKS/checked yes", "await $MARKS/go", "need $MARKS/ok", "write file.txt here"), rig.Act()))
	r.Setenv("MARKS=" + r.Dir)
	r.StandIn(claudetest.Recorded("answer"))
	r.Write("go", "")
	first := r.Run("j", "failed: step_failed")

	if err := os.Remove(r.Path("go")); err != nil {
		t.Fatal(err)
	}
	r.Start("resume", first.ID)
	r.Until("the resumed run is checked", func() bool { return r.Read("checked") == "yes\nyes\n" })
	// Clearing away what ended runs left must not take the folder from its new run.
	r.Run("other", "succeeded")
	r.Write("ok", "")
	r.Write("go", "")
	resumed := r.Await("j", string(job.Succeeded))
	rig.Equal(t, "folder", resumed.Dir, first.Dir)
	if _, err := os.Stat(resumed.Dir); err == nil {
		t.Errorf("%s is left", resumed.Dir)
	}
}
