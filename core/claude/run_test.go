package claude

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
)

var finished = claudetest.Recorded("answer")

func TestLogAndProgress(t *testing.T) {
	t.Parallel()
	x := replay(t, finished)
	var costs []job.Money
	x.Progress = func(p Progress) { costs = append(costs, p.Cost) }
	x.expect("")
	var kinds []string
	for _, e := range x.entries {
		kinds = append(kinds, string(e.Kind))
	}
	equal(t, "entries", strings.Join(kinds, " "), "prompt tool tool_result text")
	equal(t, "cost by the answer", x.entries[3].Cost, small)
	equal(t, "progress", slices.Equal(costs, []job.Money{0, small, 2 * small}), true)
}

func TestHangAfterTheResult(t *testing.T) {
	t.Parallel()
	equal(t, "result", replay(t, finished.Hang()).expect("").Result, claudetest.Answer)
}

func TestTimeoutAfterTheResult(t *testing.T) {
	t.Parallel()
	x := replay(t, append(slices.Clone(finished), "lingering").Hang())
	x.Grace = 10 * time.Millisecond
	x.timeOutAt("lingering")
	equal(t, "cost", x.expect("").Cost, 2*small)
}

func TestDeathIsChargedTheBudget(t *testing.T) {
	t.Parallel()
	o := replay(t, finished.Before(`"end_turn"`)).expect(job.ReasonNoResult)
	equal(t, "cost", o.Cost, job.Dollar)
	equal(t, "estimated and resumable", o.CostEstimated && o.Resumable, true)
}

func TestStall(t *testing.T) {
	t.Parallel()
	x := replay(t, finished.Before(`"end_turn"`).Hang())
	x.Idle, x.Grace = 5*time.Second, 10*time.Millisecond
	x.expect(job.ReasonStalled)
}

func TestDeathBeforeThePromptIsFree(t *testing.T) {
	t.Parallel()
	o := replay(t, claudetest.Tape{"error: unknown option '--effort'"}).expect(job.ReasonStartFailed)
	equal(t, "free", o.Cost == 0 && !o.Resumable, true)
	holds(t, o.Remedy, howToUpgrade)
}

func TestWhatTheCLIReportsIsChecked(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		placeholder, reported string
		reason                job.Reason
	}{
		"extra tool":   {`"{tools}"`, `["Read","Grep","Glob","Bash"]`, job.ReasonStartFailed},
		"MCP tool":     {`"{tools}"`, `["Read","Grep","Glob","mcp__mail__send"]`, job.ReasonStartFailed},
		"missing tool": {`"{tools}"`, `["Read"]`, job.ReasonStartFailed},
		"mode":         {"{mode}", "bypassPermissions", job.ReasonStartFailed},
		"key":          {"{key}", "apiKeyHelper", job.ReasonStartFailed},
		"cloud":        {`"{account}"`, `{"apiProvider":"bedrock"}`, job.ReasonStartFailed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := replay(t, finished.Replace(c.placeholder, c.reported)).expect(c.reason)
			equal(t, "result", o.Result, "")
		})
	}
}

func TestCLIWithoutTheGate(t *testing.T) {
	t.Parallel()
	for name, without := range map[string]func(claudetest.Tape) claudetest.Tape{"refusing": claudetest.Tape.Ungated, "deaf": claudetest.Tape.Deaf} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := replay(t, without(finished))
			if name == "deaf" {
				x.patience = 100 * time.Millisecond
			}
			o := x.expect("")
			equal(t, "ungated", o.Ungated, true)
			equal(t, "cost", o.Cost, 2*small)
			starts := claudetest.Starts(x.CLI.Path)
			equal(t, "the CLI's cap", starts[len(starts)-1].Flag("max-budget-usd"), "0.8")

			x.CLI.Path = claudetest.StandIn(t, without(claudetest.Recorded("budget")))
			equal(t, "cost", x.expect(job.ReasonBudget).Cost, 90*job.Cent)
		})
	}
}

func TestCLIWithHooksAndNoUsage(t *testing.T) {
	t.Parallel()
	tape := slices.DeleteFunc(claudetest.Recorded("budget"), func(line string) bool { return strings.Contains(line, `"request_id":"usage"`) })
	o := replay(t, tape).expect(job.ReasonBudget)
	equal(t, "ungated", o.Ungated, true)
	equal(t, "cost", o.Cost, 90*job.Cent)
}

func TestExpectFiles(t *testing.T) {
	t.Parallel()
	x := replay(t, finished)
	x.ExpectFiles = []string{"out/report.md"}
	holds(t, x.expect(job.ReasonBadOutput).Message, "does not exist")
	path := x.write("out/report.md", "findings")
	x.expect("")
	if err := os.Chtimes(path, time.Time{}, x.Since.Add(-time.Minute)); err != nil {
		t.Fatal(err)
	}
	holds(t, x.expect(job.ReasonBadOutput).Message, "before this run")
}

func TestSchemaIsValidatedHereToo(t *testing.T) {
	t.Parallel()
	x := replay(t, claudetest.Recorded("schema").Replace(`"bugs":2`, `"bugs":2.5`))
	withSchema(x)
	holds(t, x.expect(job.ReasonBadOutput).Message, "integer")
}

func TestRefusedBeforeStarting(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		setup  func(*trial)
		reason job.Reason
	}{
		"missing CLI":  {func(x *trial) { x.CLI.Path += "-gone" }, job.ReasonStartFailed},
		"old CLI":      {func(x *trial) { x.CLI.Version = "2.1.99" }, job.ReasonStartFailed},
		"missing dir":  {func(x *trial) { x.Dir += "-gone" }, job.ReasonStartFailed},
		"empty prompt": {func(x *trial) { x.Prompt = " " }, job.ReasonStartFailed},
		"bad rule":     {func(x *trial) { x.Agent.Deny = []string{"Bash(rm"} }, job.ReasonStartFailed},
		"bad schema":   {func(x *trial) { x.Agent.Schema = []byte(`{"$ref":"#/nowhere"}`) }, job.ReasonStartFailed},
		"lost input":   {func(x *trial) { x.Inputs = []job.Input{{Path: x.path("gone")}} }, job.ReasonStartFailed},
		"bare login":   {func(x *trial) { x.subscribe(); x.Agent.Bare = true }, job.ReasonStartFailed},
		"bad MCP file": {func(x *trial) { x.Agent.MCPConfig = x.write("mcp.json", "{") }, job.ReasonMCP},
		"little left":  {func(x *trial) { x.Budget = 10 * job.Cent }, job.ReasonBudget},
		"dear prompt":  {func(x *trial) { x.Prompt = strings.Repeat("word ", 1<<20) }, job.ReasonBudget},
		"stopped":      {func(x *trial) { x.cancel(timedOut.Err()) }, job.ReasonTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := replay(t, finished)
			cli := x.CLI.Path
			c.setup(x)
			equal(t, "cost", x.expect(c.reason).Cost, 0)
			equal(t, "starts", len(claudetest.Starts(cli)), 0)
		})
	}
}

func TestCommandIsWhatRunStarts(t *testing.T) {
	t.Parallel()
	x := replay(t, finished)
	x.Session = NewSession()
	x.expect("")
	args, env := Command(x.Request)
	start := claudetest.Starts(x.CLI.Path)[0]
	equal(t, "arguments", strings.Join(start.Args, "\n"), strings.Join(args[1:], "\n"))
	holds(t, strings.Join(start.Env, "\n"), env...)
}

func TestOutputLimit(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		model        string
		budget, left float64
		env          []string
		want         int
	}{
		{"", 1, 1, nil, 10_000},
		{"haiku", 1, 1, nil, 80_000},
		{"haiku", 2, 2, nil, 128_000},
		{"opus", 0.5, 0.5, nil, 8192},
		{"opus", 0.01, 0.01, nil, 400},
		{"sonnet", 1, 0.2, nil, 16_000},
		{"sonnet", 1, 1, []string{envMaxOutput + "=50000"}, 50_000},
		{"sonnet", 1, 1, []string{envMaxOutput + "=128000"}, 80_000},
	} {
		r := Request{Agent: &job.Agent{Model: c.model, Budget: job.Dollars(c.budget)}, Budget: job.Dollars(c.left), Env: c.env}
		equal(t, "limit for "+c.model, r.outputLimit(), c.want)
	}
}
