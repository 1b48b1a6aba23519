package rehearse_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/explain"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/e2e/rig"
)

const explained = `timezone = "Asia/Tokyo"
[defaults]
model = "haiku"
[jobs.a]
schedule = "30 2 * * MON-FRI"
dir = "."
prompt = "Review."
access = "edit"
allow = ["Bash(npm test *)"]
env = { PLAIN = "hunter2", KEPT = { secret = "kept" } }
[jobs.b]
command = "echo 'a  b'"
after = [{ command = "cleanup", on = "failure", env.TOKEN = "hunter3" }]
`

func TestExplainShowsWhatARunIsGiven(t *testing.T) {
	t.Parallel()
	r := rig.New(t, explained)
	cli := r.StandIn(claudetest.Recorded("answer"))
	rig.Equal(t, "secret set", r.Feed("hunter4", "secret", "set", "kept").Code, 0)
	plain := r.OK("explain", "a") + r.OK("explain", "b")
	rig.Contains(t, plain, "at 02:30 on Monday to Friday (Asia/Tokyo)", "02:30:00 JST", "[defaults], line 4", "api_key, from ANTHROPIC_API_KEY",
		"env, from the secret kept", "--permission-mode=dontAsk", "code which the agent edited has your powers. Here that may be Bash(npm test *)",
		"Runs only by hand", "after failure", "echo 'a  b'")
	for _, private := range []string{"hunter", claudetest.Key, "sha256"} {
		rig.Equal(t, private+" is shown", strings.Contains(plain+r.OK("explain", "a", "--json")+r.OK("explain", "b", "--json"), private), false)
	}

	e, _ := rig.JSON[explain.Explanation](r, "explain", "a")
	run := r.Run("a", "succeeded")
	start := claudetest.Starts(cli)[0]
	ids := strings.NewReplacer(string(os.PathSeparator)+"RUN", string(os.PathSeparator)+run.ID, "=SESSION", "="+run.SessionID)
	rig.Equal(t, "the command line", ids.Replace(strings.Join(e.Command[1:], " ")), strings.Join(start.Args, " "))
	for _, entry := range start.Env {
		name, _, _ := strings.Cut(entry, "=")
		added := name == "" || strings.HasPrefix(name, "WINE") // By the system, to every process.
		rig.Equal(t, name+" is listed", added || slices.ContainsFunc(e.Environment, func(v explain.Variable) bool { return v.Name == name }), true)
	}
	for _, v := range e.Environment {
		rig.Equal(t, v.Name+" is given", process.Getenv(start.Env, v.Name) != "", true)
	}

	r.Setenv("CLAUDE_CODE_OAUTH_TOKEN=sk-ant-oat01-made-up")
	rig.Contains(t, r.OK("explain", "a"), "api_key, from ANTHROPIC_API_KEY", "pinned the billing")
}

func TestExplainSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "claude = './gone'\n"+explained)
	r.Setenv("ANTHROPIC_API_KEY=")
	rig.Contains(t, r.OK("explain", "a"), "--max-turns=40", "A run would fail: Claude Code was not found", "A run would fail: No Claude login")
}

func TestRehearseRefusesWhatItCannotJudge(t *testing.T) {
	t.Parallel()
	r := rig.New(t, explained)
	r.StandIn(claudetest.Recorded("answer"))
	for args, want := range map[string]string{
		"b": "command job", "aa": `did you mean "a"`, "a --expect denied": "--try", "a --try Read --expect maybe": "allowed or denied",
		"a --try Bsh(ls)": "did you mean Bash", "a --try Bash(ls": "closing parenthesis", "a --try Bash": "which command",
		"a --try ls": "is not a call", "a --try mcp__db": "mcp__db__TOOL", "a --try CronList(x)": "JSON object",
	} {
		res := r.Do(append([]string{"rehearse"}, strings.Fields(args)...)...)
		rig.Equal(t, "the exit code of "+args, res.Code, 2)
		rig.Contains(t, res.Stderr, want)
	}
}

func TestCheck(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "[jobs.a]\ndir = '.'\nprompt = 'Go.'\nschedule = '0 6,18 * * *'\nbudget_usd = 0.25\nallow = [\n'Bash(git diff*)']")
	res := r.Do("check")
	rig.Contains(t, res.Stderr, "schedules.toml:7", `write "Bash(git diff *)"`)
	rig.Contains(t, res.Stdout, "1 job, 1 warning", "at most $0.50 in a day", "at most $15.50 in a month")
	rig.Equal(t, "exit codes", [2]int{res.Code, r.Do("check", "--strict").Code}, [2]int{0, 2})
}
