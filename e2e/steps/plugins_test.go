package steps_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"example.com/orchestrator/core/runner"
	"example.com/orchestrator/e2e/rig"
)

func TestAPluginKeepsOrClearsItsState(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "")
	for _, c := range [][2]string{{"store", "state= "}, {"leave", "state=kept "}, {"clear", "state=kept "}, {"leave", "state= "}} {
		r.Config(file("[jobs.j]\ncommand = %s\nbefore = [{ use = \"probe.before\", do = %q }]", rig.Act(), c[0]))
		rig.Contains(t, r.Run("j", "succeeded").Steps[0].Message, c[1])
	}
}

func TestABrokenPluginFailsOnlyItsStep(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file(`
[jobs.crash]
command = %s
before = [{ use = "probe.before", do = "crash" }]
[jobs.hang]
command = %[1]s
before = [{ use = "probe.before", do = "hang", timeout = "1s" }]
[jobs.fine]
command = %[1]s
before = [{ use = "probe.before", do = "attach", text = "hello" }]`, rig.Act("cat")))
	daemon := r.Serve()
	rig.Contains(t, r.Run("crash", "failed: step_failed").Message, "exited with code 7")
	rig.Contains(t, r.Run("hang", "failed: step_failed").Message, "did not finish within 1s")
	rig.Equal(t, "input", r.Run("fine", "succeeded").Result, "hello")
	rig.Contains(t, r.OK("logs", "fine"), "doing attach")
	daemon.AwaitOutput("doing attach")
}

func TestPluginListAndTest(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "")
	rig.Contains(t, r.OK("plugin", "list"), "git.diff", "notify.send")
	r.Config(file("state_dir = \"state\"\n[jobs.j]\ncommand = \"x\""))
	rig.Contains(t, r.OK("plugin", "list", "probe"), "probe.enter (before)", "do (string, required)", "times (int, default 1)")

	r.Feed("secret-text-5", "secret", "set", "text")
	trial, code := rig.JSON[runner.Trial](r, "plugin", "test", "probe.enter", "do=attach", `text={ secret = "text" }`, "times=3", "loud=true", `tags=["a", "b"]`)
	if code != 0 || len(trial.Inputs) != 1 || trial.Inputs[0] != (runner.TrialInput{Label: "Text", Size: 13, Text: "***"}) {
		t.Errorf("exit %d: %+v", code, trial)
	}
	rig.Equal(t, "options", trial.Message, `state= times=3 loud=true tags=["a" "b"]`)
	rig.Equal(t, "log", trial.Log, "doing attach ***\n")
	rig.Equal(t, "cleaned up", r.Read("undone") != "", true)
	if entries, _ := os.ReadDir(r.Path("state")); len(entries) != 1 {
		t.Errorf("the state folder has more than the secrets: %v", entries)
	}

	r.OK("plugin", "test", "probe.post", "do=posted")
	rig.Equal(t, "event", r.Read("posted"), "A test from orchestrator")
	for _, c := range []struct {
		code int
		says string
		args []string
	}{
		{1, "The work is wrong.", []string{"probe.after", "do=refuse"}},
		{2, `did you mean "times"?`, []string{"probe.after", "do=x", "time=2"}},
		{2, "needs the option do", []string{"probe.after"}},
		{2, "NAME=VALUE", []string{"probe.after", "do"}},
		{2, "choose from: before, after", []string{"probe.nothing"}},
		{2, "cannot be tried alone", []string{"git.publish", "branch=x"}},
	} {
		res := r.Do(append([]string{"plugin", "test"}, c.args...)...)
		rig.Equal(t, c.says, res.Code, c.code)
		rig.Contains(t, res.Stdout+res.Stderr, c.says)
	}
}

func TestPluginNewOverwritesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "")
	r.OK("plugin", "new", "notes")
	rig.Contains(t, r.Read("notes/main.go"), "sdk.Serve(plugin)")
	for _, name := range []string{"notes", "git", "../up"} {
		rig.Equal(t, name, r.Do("plugin", "new", name).Code, 2)
	}
}

func TestADeadEndpointDelaysNoJobAndShowsInStatus(t *testing.T) {
	t.Parallel()
	hook, ping := rig.NewReceiver(t), rig.NewReceiver(t)
	hook.Answer(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	r := rig.New(t, file(`
[jobs.j]
command = %s
ping = %q
[notify.hook]
url = %q
[notify.own]
plugin = "probe.post"
do = "posted"`, rig.Act("need ok"), ping.URL, hook.URL))
	r.Serve()
	r.Run("j", "failed: exit_code")
	rig.Equal(t, "the other notifier", r.AwaitFile("posted"), "j failed: exit_code")
	r.Until("the failure is offered", func() bool { return hook.Kinds() != "" })
	rig.Equal(t, "pings after a failure", len(ping.Events()), 0)
	r.Write("ok", "")
	r.Run("j", "succeeded")
	r.Until("the ping comes", func() bool { return len(ping.Events()) == 1 })
	r.Until("the refusal is recorded", func() bool { return strings.Contains(r.Do("status").Stdout, "503 Service Unavailable") })
	rig.Contains(t, r.Do("status").Stdout, "2 notifications not delivered to hook", "503")
	rig.Equal(t, "notify test", r.Do("notify", "test", "hook").Code, 1)
	rig.Equal(t, "runs", len(r.History("j")), 2)
}
