// Package doctor tests that each fault of a machine is found, with its fix.
package doctor

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/doctor"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	head  = "keep_awake = \"never\"\n"
	agent = "[jobs.ask]\ndir = \".\"\nprompt = \"Hello.\"\n"
)

// examine returns the findings as lines of level, subject, message and fix.
func examine(r *rig.Rig, code int, args ...string) string {
	r.T.Helper()
	report, got := rig.JSON[doctor.Report](r, append([]string{"doctor"}, args...)...)
	var lines strings.Builder
	for _, f := range report.Findings {
		fmt.Fprintf(&lines, "%s %s: %s => %s\n", f.Level, f.Subject, f.Message, f.Fix)
		if (f.Level == doctor.OK) != (f.Fix == "") {
			r.T.Errorf("all faults, and only they, have a fix: %+v", f)
		}
	}
	if got != code || report.OK != (code == 0) {
		r.T.Errorf("exit %d, want %d:\n%s", got, code, &lines)
	}
	return lines.String()
}

func TestEachFaultHasItsFix(t *testing.T) {
	t.Parallel()
	r := rig.New(t, `claude = "./no-cli"
[jobs.ask]
dir = "no-folder"
prompt = "Hello."
billing = "subscription"
[jobs.list]
command = ["no-such-program"]
[jobs.line]
command = "no-such-tool --flag"
env = { TOKEN = { secret = "unset" } }
[jobs.builtin]
command = "cd . && exit 0"
[jobs.blocked]
command = "exit 0"
inbox = "a-file/in"
[jobs.off]
command = ["not-looked-for"]
enabled = false
[notify.phone]
url = { secret = "no-url" }
[plugins.mine]
command = ["./no-plugin"]
`)
	r.Write("a-file", "")
	r.Setenv("DBUS_SYSTEM_BUS_ADDRESS=unix:path=" + r.Path("no-bus"))
	found := examine(r, 1)
	rig.Contains(t, found,
		"problem claude: Claude Code was not found", "problem credential: For ask: No Claude subscription", "secret set claude-token",
		"no-folder does not exist", `problem jobs.list: The program "no-such-program"`, `problem jobs.line: The program "no-such-tool"`,
		"secret set unset", "ok jobs: builtin:", "problem jobs.blocked: Cannot write in the inbox",
		"problem notify.phone", "secret set no-url", "problem plugins.mine", " disk: ", "warning service")
	if strings.Contains(found, "not-looked-for") {
		t.Errorf("a disabled job was checked:\n%s", found)
	}
	if runtime.GOOS == "linux" {
		rig.Contains(t, found, "warning keep_awake: Cannot keep the machine awake")
	}
}

func TestABrokenFileDoesNotStopTheOtherChecks(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "[jobs.a]\ncomand = \"x\"\n")
	r.Setenv("DBUS_SYSTEM_BUS_ADDRESS=unix:path=" + r.Path("no-bus"))
	rig.Contains(t, examine(r, 1, "--live"), "problem file: ", `did you mean "command"`, " claude: ", "ok credential", " disk: ", "problem live: No request was made")
}

func TestItIsTheDaemonsEnvironmentThatCounts(t *testing.T) {
	t.Parallel()
	r := rig.New(t, head+agent+"env = { A = { env = \"ONLY_IN_THE_SHELL\" } }\n")
	cli := r.StandIn(claudetest.Recorded("answer"))
	daemon := r.Serve()
	r.Setenv("ONLY_IN_THE_SHELL=made-up")
	rig.Contains(t, examine(r, 1), "problem jobs.ask", "ONLY_IN_THE_SHELL")
	r.OK("stop")
	daemon.Wait()
	rig.Contains(t, examine(r, 0), "ok claude: Claude Code "+claudetest.Version+" at "+cli, "For ask: api_key, from ANTHROPIC_API_KEY")
	r.Feed("sk-ant-oat01-made-up", "secret", "set", "claude-token")
	rig.Contains(t, examine(r, 0), "For ask: subscription, from the secret claude-token", "warning credential: ANTHROPIC_API_KEY is set")
	if starts := claudetest.Starts(cli); len(starts) > 0 {
		t.Errorf("without --live an agent was started: %+v", starts)
	}
}

func TestGitStepsNeedAClone(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	r := rig.New(t, head+"[jobs.a]\ncommand = \"exit 0\"\nbefore = [{ use = \"git.diff\" }]\n")
	rig.Contains(t, examine(r, 1), "ok git: git version", "problem jobs.a: Its git steps cannot work")
	if out, err := exec.Command("git", "init", r.Dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	examine(r, 0)
	r.Setenv("PATH=" + r.Dir)
	rig.Contains(t, examine(r, 1), "problem git")
}

func TestNotifiersAreCheckedAndSentNothing(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	r := rig.New(t, fmt.Sprintf("%s[jobs.a]\ncommand = \"exit 0\"\nping = %[2]q\n[notify.good]\nurl = %[2]q\n[notify.bad]\nurl = { secret = \"bad\" }\n", head, server.URL))
	r.Feed("no-scheme-hush-hush", "secret", "set", "bad")
	found := examine(r, 1)
	rig.Contains(t, found, "ok notify.good", "problem notify.bad: The URL does not begin with a scheme")
	if requests.Load() > 0 || strings.Contains(found, "hush") {
		t.Errorf("%d requests were sent, and it said:\n%s", requests.Load(), found)
	}
}

func TestLiveMakesOneRequestWithinTheCaps(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Midday()+head+"[budget]\ndaily_usd = 0.05\n"+agent+"budget_usd = 0.05\n")
	api := r.Real(scripted.Say("ok"))
	examine(r, 0)
	if n := len(api.Requests()); n > 0 {
		t.Fatalf("%d requests were made without --live", n)
	}
	rig.Contains(t, examine(r, 0, "--live"), "ok live: claude-haiku")
	rig.Contains(t, r.OK("cost"), "(doctor)")
	// What the first one cost leaves the cap no room for a second.
	rig.Contains(t, examine(r, 1, "--live"), "problem live: No request was made", "daily cap")
	if requests := api.Requests(); len(requests) != 1 || len(requests[0].ToolNames()) > 0 {
		t.Errorf("%d requests were made; want one, with no tools", len(requests))
	}
}

func TestLiveFindsARefusedCredential(t *testing.T) {
	t.Parallel()
	r := rig.New(t, head+agent)
	r.StandIn(claudetest.Recorded("auth"))
	rig.Contains(t, examine(r, 1, "--live"), "problem live: ", "secret set")
}

func TestAKilledLiveRequestIsCharged(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Midday()+head+"[budget]\ndaily_usd = 0.05\n"+agent+"budget_usd = 0.05\n")
	hold := scripted.NewHold()
	r.Real(scripted.Step{Hold: hold})
	killed := r.Start("doctor", "--live")
	<-hold.Reached()
	if err := killed.Process().Kill(); err != nil {
		t.Fatal(err)
	}
	killed.Wait()
	rig.Contains(t, r.Run("ask", "skipped: budget").Message, "$0.05 is spent")
	rig.Contains(t, r.OK("history"), "(doctor)", "interrupted")
}
