package why

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const agent = "[jobs.a]\ndir = '.'\nprompt = 'Look.'\nmodel = 'haiku'\n"

func TestACommandFromNeverRunToFailing(t *testing.T) {
	t.Parallel()
	const head = "[jobs.a]\nschedule = '0 0 29 2 *'\ncommand = "
	r := rig.New(t, head+rig.Act("print fine"))
	rig.Contains(t, r.OK("why", "a"), "no run on record", "daemon is not running", "29 Feb 00:00")
	if res := r.Do("why", "nosuch"); res.Code != 2 {
		t.Error(res)
	}
	r.Run("a", "succeeded")
	daemon := r.Serve()
	out := r.OK("why", "A")
	if rig.Contains(t, out, "succeeded", "Nothing holds it back"); strings.Contains(out, "!") {
		t.Error(out)
	}
	r.OK("stop")
	daemon.Wait()

	r.Config(head + rig.Act("print \x1b[2Jthe disk is gone", "exit 3"))
	run := r.Run("a", "failed: exit_code")
	out = r.OK("why", run.ID[:6])
	rig.Contains(t, out, "The last that it printed\n  the disk is gone", "Changed since the last success", "command: ", "orchestrator logs "+run.ID)
	if strings.Contains(out, "\x1b") || strings.Contains(out, "edited since") || strings.Contains(out, "daemon is not") {
		t.Error(out)
	}
	r.Config("[jobs.a\n")
	rig.Contains(t, r.OK("why", "a"), "exit_code", "The file is broken", "schedules.toml:1")
}

func TestARefusedKeyHoldsOtherJobs(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agent+"[jobs.b]\ndir = '.'\nprompt = 'Look.'\n")
	r.StandIn(claudetest.Recorded("auth"))
	r.Run("a", "failed: auth")
	rig.Contains(t, r.OK("why", "b"), "on hold (auth)")
}

func TestALoopIsToldFromProgressAndItsConversationOpens(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agent+"max_turns = 4\n")
	glob := func(pattern string) scripted.Step {
		return scripted.Call("Glob", map[string]string{"pattern": pattern})
	}
	api := r.Real(glob("*.round"))
	r.Run("a", "failed: max_turns")
	w, _ := rig.JSON[report.Why](r, "why", "a")
	if a := w.Activity; a.Advice != report.AdviceNarrow || a.Calls != 4 || a.Repeated != 3 || a.MostRepeated != "Glob(*.round)" {
		t.Errorf("got %+v", a)
	}
	api.Script(glob("*.a"), glob("*.b"), glob("*.c"), glob("*.d"))
	run := r.Run("a", "failed: max_turns")
	rig.Contains(t, r.OK("why", "a"), "making progress", "max_turns = 8", "orchestrator resume "+run.ID)

	if runtime.GOOS == "windows" {
		return
	}
	api.Script(scripted.Say("I remember."))
	open := exec.CommandContext(t.Context(), "sh", "-c", w.Open+" --print 'Go on.'")
	open.Env = r.Env
	if out, err := open.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", w.Open, err, out)
	}
	requests := api.Requests()
	rig.Contains(t, string(requests[len(requests)-1].Body), "*.round", "Go on.")
}

func TestTheRuleForADenialLetsTheCallThrough(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agent+"allow_denials = true\n")
	steps := []scripted.Step{scripted.Call("Write", map[string]string{"file_path": r.Path("out.txt"), "content": "hi"}), scripted.Say("Done.")}
	api := r.Real(steps...)
	r.Run("a", "succeeded")
	_, rule, _ := strings.Cut(r.OK("why", "a"), "[jobs.a]:  ")
	rule, _, _ = strings.Cut(rule, "\n")
	r.Config(agent + rule)
	api.Script(steps...)
	if r.Run("a", "succeeded"); r.Read("out.txt") != "hi" {
		t.Errorf("%q did not let it write", rule)
	}
}
