package claude

import (
	"encoding/json"
	"testing"
	"time"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/scripted"
)

// ending is a way for an attempt to end. It is shown with the real CLI, and
// again with the tape of the same name.
type ending struct {
	name   string
	steps  []scripted.Step
	setup  func(*trial)
	reason job.Reason
	check  func(*testing.T, Outcome)
	// requests is how many the real CLI may send, if that matters.
	requests int
}

// small is the cost of a step with no usage of its own, on sonnet.
const small = job.Money(300)

var resets = time.Now().Add(time.Hour).Truncate(time.Second).UTC()

func steps(s ...scripted.Step) []scripted.Step { return s }

func withSchema(x *trial) {
	x.Agent.Schema = json.RawMessage(`{"$schema": "https://json-schema.org/draft/2020-12/schema",
		"type": "object", "properties": {"bugs": {"type": "integer"}}, "required": ["bugs"]}`)
}

func withServers(config string) func(*trial) {
	return func(x *trial) { x.Agent.MCPConfig = x.write("mcp.json", `{"mcpServers":`+config+`}`) }
}

func changed(s scripted.Step, change func(*scripted.Step)) scripted.Step {
	change(&s)
	return s
}

func endings() []ending {
	cut := changed(scripted.Say("All is"), func(s *scripted.Step) { s.Stop = "max_tokens" })
	allowance := func(s scripted.Step, a scripted.Allowance) scripted.Step { s.Headers = a.Headers(); return s }
	overage := scripted.Allowance{FiveHour: 1, Resets: resets, Overage: true}
	// The input makes these dear, since output is bounded.
	dear := func(s scripted.Step) scripted.Step { return s.Using(600_000, 10) }
	bugs := scripted.Call(outputTool, `{"bugs":2}`)
	noRetries := func(x *trial) { x.Env = append(x.Env, "CLAUDE_CODE_MAX_RETRIES=0") }
	return []ending{
		{name: "answer", steps: steps(look, answer), requests: 2, check: func(t *testing.T, o Outcome) {
			equal(t, "result", o.Result, claudetest.Answer)
			equal(t, "cost", o.ByModel["claude-sonnet-5-5"], 2*small)
			equal(t, "turns", o.Turns, 2)
			equal(t, "version", o.CLIVersion, claudetest.Version)
			equal(t, "estimated, ungated or acted", o.CostEstimated || o.Ungated || o.Acted, false)
			equal(t, "resumable", o.Resumable && len(o.SessionID) == 36, true)
		}},
		{name: "edit", steps: steps(scripted.Call("Write", input{"file_path": "notes.md", "content": "x"}), answer),
			setup: func(x *trial) { x.Agent.Access = job.AccessEdit },
			check: func(t *testing.T, o Outcome) { equal(t, "acted", o.Acted, true) }},
		{name: "schema", steps: steps(bugs), setup: withSchema,
			check: func(t *testing.T, o Outcome) { equal(t, "output", string(o.Output), `{"bugs":2}`) }},
		{name: "schema_ignored", steps: steps(answer), setup: withSchema, reason: job.ReasonBadOutput},
		{name: "schema_broken", steps: steps(scripted.Call(outputTool, `{"bugs":"two"}`)), setup: withSchema, reason: job.ReasonBadOutput},
		{name: "empty", steps: steps(scripted.Say("")), reason: job.ReasonNoResult},
		{name: "max_tokens", steps: steps(cut), reason: job.ReasonBadOutput},
		{name: "continued", steps: steps(cut, scripted.Say(" well.")),
			check: func(t *testing.T, o Outcome) { equal(t, "result", o.Result, claudetest.Answer) }},
		{name: "max_turns", steps: steps(look), setup: func(x *trial) { x.Agent.MaxTurns = 2 }, reason: job.ReasonMaxTurns, requests: 2,
			check: func(t *testing.T, o Outcome) { equal(t, "resumable", o.Resumable, true) }},
		{name: "denied", steps: steps(scripted.Call("Bash", input{"command": "npm audit fix"}), answer),
			setup: func(x *trial) { x.Agent.Allow = []string{"Bash(npm test *)"} }, reason: job.ReasonPermissionDenied,
			check: func(t *testing.T, o Outcome) {
				equal(t, "message", o.Message, "The agent was refused Bash(npm audit fix).")
				equal(t, "remedy", o.Remedy, `To let it, add to the allow list of [jobs.review]:  "Bash(npm audit fix)"`)
				equal(t, "denials", len(o.Denials), 1)
				equal(t, "result", o.Result, claudetest.Answer)
				equal(t, "acted", o.Acted, false)
			}},
		{name: "budget", steps: steps(look.Using(50_000, 5000)), reason: job.ReasonBudget, requests: 6, check: func(t *testing.T, o Outcome) {
			equal(t, "cost", o.Cost, 90*job.Cent)
			equal(t, "exact and resumable", !o.CostEstimated && o.Resumable, true)
		}},
		{name: "capped_answer", steps: steps(dear(answer)),
			check: func(t *testing.T, o Outcome) { equal(t, "result", o.Result, claudetest.Answer) }},
		{name: "capped_schema", steps: steps(dear(bugs)), setup: withSchema,
			check: func(t *testing.T, o Outcome) { equal(t, "output", string(o.Output), `{"bugs":2}`) }},
		{name: "capped", steps: steps(dear(scripted.Together(scripted.Say("Let me look."), look))), reason: job.ReasonBudget, requests: 1,
			check: func(t *testing.T, o Outcome) { equal(t, "the input is charged", o.Cost > 120*job.Cent, true) }},
		{name: "auth", steps: steps(scripted.Fail(401, "authentication_error", "invalid x-api-key")), reason: job.ReasonAuth,
			check: func(t *testing.T, o Outcome) { equal(t, "cost", o.Cost, 0); holds(t, o.Message, "HTTP 401") }},
		{name: "no_credit", steps: steps(scripted.Fail(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API.")),
			reason: job.ReasonNoCredit},
		{name: "bad_model", steps: steps(scripted.Fail(404, "not_found_error", "model: sonnet")), reason: job.ReasonBadModel},
		{name: "overloaded", steps: steps(scripted.Fail(529, "overloaded_error", "Overloaded")), setup: noRetries, reason: job.ReasonAPIError,
			check: func(t *testing.T, o Outcome) { equal(t, "transient and free", o.Transient && o.Cost == 0, true) }},
		{name: "rate_limit", steps: steps(scripted.Fail(429, "rate_limit_error", "Slow down")), reason: job.ReasonAPIError,
			setup: func(x *trial) { noRetries(x); x.subscribe() },
			check: func(t *testing.T, o Outcome) { equal(t, "transient", o.Transient, true) }},
		{name: "bad_request", steps: steps(scripted.Fail(400, "invalid_request_error", "Unknown field")), reason: job.ReasonAPIError,
			check: func(t *testing.T, o Outcome) { equal(t, "transient", o.Transient, false) }},
		{name: "refusal", steps: steps(scripted.Step{Stop: "refusal"}), reason: job.ReasonAPIError,
			check: func(t *testing.T, o Outcome) { equal(t, "transient", o.Transient, false) }},
		{name: "usage_limit", steps: steps(look, scripted.UsageLimit(resets)), setup: (*trial).subscribe, reason: job.ReasonUsageLimit,
			check: func(t *testing.T, o Outcome) { equal(t, "reset", o.ResetsAt, resets); equal(t, "cost", o.Cost, small) }},
		{name: "allowance", steps: steps(allowance(answer, scripted.Allowance{FiveHour: 0.85, SevenDay: 0.4, Resets: resets})), setup: (*trial).subscribe,
			check: func(t *testing.T, o Outcome) {
				equal(t, "five hours", o.Allowance.FiveHour, job.Quota{Percent: 85, ResetsAt: resets})
				equal(t, "seven days", o.Allowance.SevenDay.Percent, 40)
			}},
		{name: "overage", steps: steps(allowance(look, overage), answer), setup: (*trial).subscribe, reason: job.ReasonUsageLimit, requests: 1,
			check: func(t *testing.T, o Outcome) {
				equal(t, "reset", o.ResetsAt, resets)
				holds(t, o.Remedy, "allow_overage")
			}},
		{name: "overage_allowed", steps: steps(allowance(look, overage), allowance(answer, overage)),
			setup: func(x *trial) { x.subscribe(); x.AllowOverage = true },
			check: func(t *testing.T, o Outcome) { equal(t, "overage", o.Allowance.Overage, true) }},
		{name: "mcp_failed", steps: steps(look), setup: withServers(`{"tracker":{"command":"no-such-program"}}`), reason: job.ReasonMCP,
			check: func(t *testing.T, o Outcome) { holds(t, o.Message, "tracker"); equal(t, "cost", o.Cost, 0) }},
		{name: "mcp_invalid", steps: steps(look), setup: withServers(`{"tracker":{"url":3}}`), reason: job.ReasonMCP,
			check: func(t *testing.T, o Outcome) { holds(t, o.Message, `no "type"`); equal(t, "cost", o.Cost, 0) }},
		{name: "session_gone", setup: func(x *trial) { x.Session, x.Resume = NewSession(), true }, reason: job.ReasonStartFailed,
			check: func(t *testing.T, o Outcome) {
				equal(t, "gone and free", o.SessionGone && !o.Resumable && o.Cost == 0, true)
			}},
		{name: "waiting", reason: job.ReasonTimeout, setup: func(x *trial) { x.timeOutAt("Thinking it over") },
			steps: steps(look, changed(scripted.Say("Thinking it over.").Using(5000, 900), func(s *scripted.Step) { s.HoldEnd = scripted.NewHold() })),
			check: func(t *testing.T, o Outcome) {
				// The first response, the second's input, and its 17 bytes of output as 6 tokens.
				equal(t, "cost", o.Cost, small+10_000+60)
				equal(t, "estimated and resumable", o.CostEstimated && o.Resumable, true)
			}},
	}
}

func (e *ending) show(x *trial) Outcome {
	if e.setup != nil {
		e.setup(x)
	}
	o := x.expect(e.reason)
	if e.check != nil {
		e.check(x.t, o)
	}
	return o
}

func TestEndings(t *testing.T) {
	t.Parallel()
	for _, e := range endings() {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			x := live(t, e.steps...)
			if *record {
				defer x.record(e.name)()
			}
			e.show(x)
			if e.requests > 0 {
				equal(t, "requests", len(x.api.Requests()), e.requests)
			}
		})
	}
}

func TestReplayedEndings(t *testing.T) {
	t.Parallel()
	for _, e := range endings() {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			e.show(replay(t, claudetest.Recorded(e.name).ResetsAt(resets)))
		})
	}
}
