package jobs_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

const everySecond = "schedule = '* * * * * *'\n"

func TestEverySlotIsAccountedForOnceAcrossKillsAndReloads(t *testing.T) {
	t.Parallel()
	config := table("j", everySecond+"overlap = 'allow'", "append started $ORCHESTRATOR_SLOT")
	r := rig.New(t, config)
	for round := range 3 {
		daemon := r.Serve()
		r.Config(config + table("other", "", "print "+strings.Repeat("x", round)))
		seen := len(r.Read("started"))
		r.Until("another slot has started", func() bool { return len(r.Read("started")) > seen })
		daemon.Kill()
	}
	r.Serve()
	r.OK("stop")

	runs, slots := r.History("j"), 0
	for _, run := range runs {
		slots += max(run.Missed, 1)
	}
	oldest := runs[len(runs)-1]
	if want := int(runs[0].Slot.Sub(oldest.Slot).Seconds()) + max(oldest.Missed, 1); slots != want {
		t.Errorf("the records stand for %d slots, want %d\n%s", slots, want, r.OK("history"))
	}
	started := map[string]bool{}
	for slot := range strings.Lines(r.Read("started")) {
		if started[slot] {
			t.Errorf("the slot %s started twice", slot)
		}
		started[slot] = true
	}
}

func TestAKilledDaemonLeavesNoProcessAndItsRunReadsInterrupted(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", "schedule = '@reboot'\ngrace = '200ms'", "append starts x", "spawn child", "deaf", "hold leader", "hang"))
	daemon := r.Serve()
	r.AwaitFile("leader")
	daemon.Kill()
	r.Until("the tree is gone", func() bool { return !r.Held("leader") && !r.Held("child") })
	r.Await("j", "failed: interrupted") // It reads so before any daemon has recovered it.

	r.Serve()
	r.OK("stop")
	if runs := r.History("j"); len(runs) != 1 || runs[0].Label() != "failed: interrupted" || r.Read("starts") != "x\n" {
		t.Errorf("after a restart it had started %q:\n%s", r.Read("starts"), r.OK("history"))
	}
}

func TestOneDaemonForAStateFolder(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", ""))
	first := r.Serve()
	if res := r.Do("serve"); res.Code != 4 || !strings.Contains(res.Stderr, "already serving") {
		t.Errorf("a second daemon: %s", res)
	}
	if d := r.Status().Daemon; d == nil || d.PID != first.Process().Pid {
		t.Errorf("the daemon is %+v", d)
	}
}

func TestRunGoesThroughTheDaemon(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", "", "env WHERE"))
	r.Setenv("WHERE=daemon")
	r.Serve()
	r.Setenv("WHERE=terminal")
	if got := r.Run("j", "succeeded").Result; got != "daemon\n" {
		t.Errorf("the run saw the environment of the %s", got)
	}
	r.Config(table("j", "", "print just saved"))
	if got := r.Run("j", "succeeded").Result; got != "just saved\n" {
		t.Errorf("a run right after saving gave %q", got)
	}
}

func TestABrokenSaveLeavesTheLastGoodFileInForce(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", everySecond, "print good"))
	daemon := r.Serve()
	r.Config("[jobs.j]\ncomand = 'x'\n")
	daemon.AwaitOutput("the last good one stays in force")
	rig.Contains(t, r.OK("status"), "The file is broken", "schedules.toml:2", `"command"`)
	before := len(r.History("j"))
	r.Until("it fires again", func() bool { return len(r.History("j")) > before })

	// Many editors save by renaming a new file over the old.
	if err := os.Rename(r.Write("draft", table("j", everySecond, "print mended")), r.Path("schedules.toml")); err != nil {
		t.Fatal(err)
	}
	daemon.AwaitOutput("result=mended")
	if d := r.Status().Daemon; d.ConfigError != "" {
		t.Errorf("status still says: %s", d.ConfigError)
	}
}

func TestAMissingPromptFileIsWatchedFor(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", ""))
	daemon := r.Serve()
	r.Config(table("j", "") + "[jobs.agent]\ndir = '.'\nprompt_file = 'later.md'\n")
	daemon.AwaitOutput("the last good one stays in force")
	r.Write("later.md", "Look around.")
	daemon.AwaitOutput("Reloaded")
}

func TestARunKeepsTheDefinitionItStartedWith(t *testing.T) {
	t.Parallel()
	after := "after = [{ command = " + rig.Act("write after old") + " }]\n"
	r := rig.New(t, table("j", "schedule = '@reboot'\n"+after, "write begun x", "await go"))
	daemon := r.Serve()
	r.AwaitFile("begun")
	r.Config(table("other", ""))
	daemon.AwaitOutput("Reloaded")
	r.Write("go", "x")
	if r.Await("j", "succeeded"); r.Read("after") != "old" {
		t.Error("the step that the run started with did not run")
	}
}

func TestOverlap(t *testing.T) {
	t.Parallel()
	for policy, verdict := range map[string]string{"skip": "skipped: overlap", "queue": "queued", "replace": "canceled"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, table("j", everySecond+"grace = '200ms'\noverlap = '"+policy+"'", "hang"))
			r.Serve()
			r.Await("j", verdict)
			if running := r.Status().Jobs[0].Running; running > 1 {
				t.Errorf("%d runs at once", running)
			}
		})
	}
	t.Run("allow", func(t *testing.T) {
		t.Parallel()
		r := rig.New(t, table("j", everySecond+"overlap = 'allow'", "hang"))
		r.Serve()
		r.Until("two run at once", func() bool { return r.Status().Jobs[0].Running > 1 })
	})
}

func TestAPauseOutlastsTheDaemonAndRecordsItsSlots(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", everySecond, "append ran x"))
	r.OK("pause", "j")
	r.Serve()
	rig.Contains(t, r.Await("j", "skipped: paused").Remedy, "orchestrator unpause j")
	if r.Read("ran") != "" {
		t.Error("a paused job ran")
	}
	r.OK("unpause", "j")
	if run := r.Await("j", "succeeded"); run.Trigger != job.TriggerSchedule {
		t.Errorf("the trigger is %s", run.Trigger)
	}
}

func TestStopLetsRunningJobsFinish(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", "schedule = '@reboot'", "write begun x", "await go"))
	daemon := r.Serve()
	r.AwaitFile("begun")
	stop := r.Start("stop")
	stop.AwaitOutput("Waiting for 1 run")
	if res := r.Do("run", "j"); res.Code != 1 || !strings.Contains(res.Stderr, "stopping") {
		t.Errorf("a run while stopping: %s", res)
	}
	r.Write("go", "x")
	if stop.Wait() != 0 || daemon.Wait() != 0 || r.History("j")[0].Status != job.Succeeded {
		t.Errorf("%s\n%s", stop.Output(), r.OK("history"))
	}
	rig.Contains(t, r.OK("stop"), "not running")
}

func TestStopNowGoesDownTheLadder(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", "grace = '300ms'", "spawn child", "hang"))
	daemon := r.Serve()
	waiting := r.Start("run", "j")
	r.AwaitFile("child")
	r.OK("stop", "--now")
	if daemon.Wait() != 0 || waiting.Wait() != 1 || r.Held("child") {
		t.Errorf("run wrote:\n%s", waiting.Output())
	}
	rig.Contains(t, waiting.Output(), "interrupted")
}

func TestTheDaemonLogsJSON(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", "schedule = '@reboot'", "exit 5"))
	daemon := r.Serve("--log-format", "json")
	daemon.AwaitOutput("failed: exit_code")
	r.OK("stop")
	daemon.Wait()
	for line := range strings.Lines(daemon.Output()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

func TestARunThatWaitsItsTurnEndsWithItsDaemon(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "max_commands = 1\n"+table("first", "schedule = '@reboot'\ngrace = '200ms'", "hang")+table("j", ""))
	daemon := r.Serve()
	r.Await("first", "running")
	run := r.Start("run", "j")
	r.Await("j", "queued")
	daemon.Kill()
	if code := run.Wait(); code != 1 || !strings.Contains(run.Output(), "j canceled") {
		t.Errorf("exit %d\n%s", code, run.Output())
	}
}
