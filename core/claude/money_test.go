package claude

import (
	"fmt"
	"strings"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/scripted"
)

func delegate(prompt string) scripted.Step {
	return scripted.Call("Agent", input{"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"})
}

func TestResumeAndFork(t *testing.T) {
	t.Parallel()
	x := live(t, scripted.Together(scripted.Say("FIRST"), look).Using(425_000, 10))
	x.Agent.Rules = "OLD-RULE"
	first := x.expect(job.ReasonBudget)
	x.Budget = 2 * job.Dollar
	holds(t, x.last().System.String(), "OLD-RULE")

	again := func(reply string, tokens int, fork bool) Outcome {
		x.api.Script(look.Using(tokens, 0), scripted.Say(reply))
		x.Session, x.Resume, x.Fork, x.Agent.Rules = first.SessionID, true, fork, "NEW-RULE"
		o := x.expect("")
		equal(t, "own cost", o.Cost, job.Money(2*tokens)+small)
		equal(t, "estimated", o.CostEstimated, false)
		equal(t, "new id", o.SessionID != first.SessionID, fork)
		return o
	}
	fork := again("FORKED", 1000, true)
	holds(t, x.last().Text(), "FIRST", "NEW-RULE")
	x.Dir = t.TempDir()
	again("RESUMED", 2000, false)
	holds(t, x.last().Text(), "FIRST", "NEW-RULE")
	lacks(t, x.last().Text(), "FORKED", "OLD-RULE")

	equal(t, "some size", TranscriptSize(x.Env, []string{first.SessionID}) > 0, true)
	RemoveTranscripts(x.Env, []string{first.SessionID, "", ".."})
	equal(t, "size after", TranscriptSize(x.Env, []string{first.SessionID}), 0)
	equal(t, "the fork is kept", TranscriptSize(x.Env, []string{fork.SessionID}) > 0, true)
	equal(t, "gone", x.expect(job.ReasonStartFailed).SessionGone, true)
}

func TestRulesSurviveCompaction(t *testing.T) {
	t.Parallel()
	x := live(t, look, look, look.Using(990_000, 10), scripted.Say("<summary>So far, so good.</summary>"), answer)
	x.Agent.Rules, x.Budget = "STANDING-RULE", 20*job.Dollar
	o := x.expect("")
	holds(t, x.last().Text(), "So far, so good.", "STANDING-RULE")
	equal(t, "cost", o.Cost, x.api.Cost())
}

func TestSubagentsAreCharged(t *testing.T) {
	t.Parallel()
	cheaply := scripted.Call("Agent", input{"description": "Help", "prompt": "TASK-B", "subagent_type": "general-purpose", "model": "haiku"})
	x := live(t, scripted.Together(delegate("TASK-A"), cheaply), answer,
		look.Using(3000, 70).For("TASK-A"), answer.For("TASK-A"), answer.Using(50_000, 100).For("TASK-B"))
	x.Agent.Allow = []string{"Agent"}
	o := x.expect("")
	equal(t, "cost", o.Cost, x.api.Cost())
	equal(t, "haiku's part", o.ByModel["claude-haiku-5-5"], 5050)
	equal(t, "estimated", o.CostEstimated, false)
	equal(t, "turns", o.Turns, 2)
}

// A subagent that waits for its own must not keep the gate waiting for it.
func TestNestedSubagentsStopAtTheBudget(t *testing.T) {
	t.Parallel()
	x := live(t, delegate("TASK-A"), delegate("TASK-B").For("TASK-A"), look.Using(70_000, 10).For("TASK-B"))
	x.Agent.Allow, x.Env = []string{"Agent"}, append(x.Env, "CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH=3")
	o := x.expect(job.ReasonBudget)
	equal(t, "cost", o.Cost, x.api.Cost())
	equal(t, fmt.Sprint(o.Cost, " is within the budget and most of it"), o.Cost <= job.Dollar && o.Cost >= 60*job.Cent, true)
}

func TestTimeoutDuringASubagentsRequest(t *testing.T) {
	t.Parallel()
	hold := scripted.NewHold()
	x := live(t, delegate("TASK-A"), scripted.Step{Match: "TASK-A", Hold: hold})
	x.Agent.Allow = []string{"Agent"}
	go func() { <-hold.Reached(); x.cancel(timedOut.Err()) }()
	o := x.expect(job.ReasonTimeout)
	equal(t, "estimated above the finished response", o.CostEstimated && o.Cost > small, true)
	equal(t, "denials", len(o.Denials), 0)
}

func TestOutputIsBounded(t *testing.T) {
	t.Parallel()
	x := live(t, scripted.Say(strings.Repeat("and on ", 100)).Using(100, 128_000))
	x.expect(job.ReasonBadOutput)
	equal(t, "max_tokens", x.last().MaxTokens, 20_000)
	equal(t, "within the budget", x.api.Cost() <= job.Dollar, true)
}

func TestBrokenStreamIsEstimated(t *testing.T) {
	t.Parallel()
	broken := changed(scripted.Say("All is"), func(s *scripted.Step) { s.Error = &scripted.Error{Type: "overloaded_error"} })
	o := live(t, broken, scripted.Say(" well.")).expect("")
	equal(t, "result", o.Result, claudetest.Answer)
	equal(t, "estimated above the whole response", o.CostEstimated && o.Cost > small, true)
}

func TestRetriedRequestIsFree(t *testing.T) {
	t.Parallel()
	o := live(t, scripted.Fail(529, "overloaded_error", "Overloaded"), answer).expect("")
	equal(t, "cost", o.Cost, small)
	equal(t, "estimated", o.CostEstimated, false)
}

func TestBareHasHeadroom(t *testing.T) {
	t.Parallel()
	x := live(t)
	x.api.Script(read(x.write("in.txt", "text")).Using(50_000, 5000))
	x.Agent.Bare = true
	o := x.expect(job.ReasonBudget)
	equal(t, "ungated", o.Ungated, true)
	equal(t, "asked for", x.api.Cost(), 90*job.Cent)
	equal(t, "cost", o.Cost, 90*job.Cent)
}

func TestOnlyTheChosenCredentialIsUsed(t *testing.T) {
	t.Parallel()
	x := live(t, answer)
	x.bill(job.BillingSubscription, envToken+"="+token, envBearer+"=stray", "CLAUDE_CODE_USE_BEDROCK=1")
	x.expect("")
	equal(t, "credential", x.last().APIKey+x.last().Bearer, token)
	x.bill(job.BillingAPIKey)
	x.expect("")
	equal(t, "credential", x.last().APIKey+x.last().Bearer, claudetest.Key)
	x.bill(job.BillingProvider, "CLAUDE_CODE_USE_BEDROCK=0")
	x.expect("")
	equal(t, "credential", x.last().APIKey+x.last().Bearer, "stray")

	claudetest.Write(t, configDir(x.Env), ".credentials.json",
		`{"claudeAiOauth":{"accessToken":"stored","expiresAt":4102444800000,"scopes":["user:inference"],"subscriptionType":"max"}}`)
	x.bill("", envToken+"=")
	x.expect("")
	equal(t, "credential", x.last().APIKey+x.last().Bearer, "stored")
	x.bill(job.BillingAPIKey)
	x.expect("")
	equal(t, "credential", x.last().APIKey+x.last().Bearer, claudetest.Key)
}

func TestBillingLockSpendsNothing(t *testing.T) {
	t.Parallel()
	const strayKey = `{"env":{"ANTHROPIC_API_KEY":"sk-ant-stray"}}`
	for name, c := range map[string]struct {
		settings string
		change   func(*trial)
	}{
		"key":            {strayKey, (*trial).subscribe},
		"helper":         {`{"apiKeyHelper":"echo sk-ant-stray"}`, (*trial).subscribe},
		"bearer":         {`{"env":{"ANTHROPIC_AUTH_TOKEN":"stray"}}`, (*trial).subscribe},
		"another key":    {strayKey, func(*trial) {}},
		"without a gate": {strayKey, func(x *trial) { x.Agent.Bare = true }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := live(t)
			c.change(x)
			x.Agent.TrustProject = true
			x.write(".claude/settings.json", c.settings)
			o := x.expect(job.ReasonStartFailed)
			holds(t, o.Message, "bill")
			lacks(t, o.Message, "stray")
			equal(t, "cost", o.Cost, 0)
			equal(t, "requests", len(x.api.Requests()), 0)
		})
	}
}

func TestOnlyTheProjectsOwnPayersAreRefused(t *testing.T) {
	t.Parallel()
	r := Request{Agent: &job.Agent{}, Credential: Credential{Env: []string{envKey + "=ours"}}}
	for _, c := range []struct {
		source, name, value string
		refused             bool
	}{
		{"localSettings", envKey, "theirs", true},
		{"projectSettings", envBaseURL, "http://gateway.invalid", true},
		{"projectSettings", envKey, "ours", false},
		{"projectSettings", "NODE_ENV", "test", false},
		{"policySettings", envBaseURL, "http://gateway.invalid", false},
	} {
		v := r.checkProject([]source{{c.source, settings{Env: map[string]string{c.name: c.value}}}})
		equal(t, fmt.Sprint(c), v != nil, c.refused)
	}
}

func TestALaterAttemptSetsAsideTheDearestResponse(t *testing.T) {
	t.Parallel()
	x := replay(t, claudetest.Recorded("answer"))
	first := x.expect("")
	equal(t, "the dearest is known", first.Dearest > 0 && first.Dearest <= first.Cost, true)
	x.Budget, x.Dearest = job.Dollar*30/100, job.Dollar*35/100
	equal(t, "cost", x.expect(job.ReasonBudget).Cost, 0)
}
