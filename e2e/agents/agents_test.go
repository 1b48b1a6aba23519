// Package agents_test follows agent jobs through the real binary: with the real
// CLI against the scripted API, and with a stand-in that replays it.
package agents_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const agent = "[jobs.a]\ndir = '.'\nprompt = 'Look at {job}.'\nmodel = 'sonnet'\nretry_delay = '10ms'\n"

// costing makes a response cost $0.003 at sonnet's prices.
func costing(step scripted.Step) scripted.Step {
	step.Usage = scripted.Usage{Input: 1000, Output: 100}
	return step
}

func TestAScheduledAgentSucceedsWithItsAnswerAndCost(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agent+"schedule = '@reboot'")
	r.Write("notes.txt", "the notes")
	api := r.Real(costing(scripted.Call("Read", map[string]string{"file_path": r.Path("notes.txt")})), costing(scripted.Say("All read.")))
	r.Serve()
	run := r.Await("a", "succeeded")
	if run.Result != "All read." || run.Cost != job.Dollars(0.006) || run.Cost != api.Cost() || run.CostEstimated ||
		run.Turns != 2 || run.Billing != job.BillingAPIKey || run.SessionID == "" {
		t.Errorf("the run is %+v; the API was asked for %s", run, api.Cost())
	}
	rig.Contains(t, r.OK("logs", "a", "--full"), "Look at a.", "→ Read", "the notes", "$0.003", "All read.")
}

func TestATimeoutInMidRequestKeepsTheFinishedTurnsAndEstimatesTheCutOne(t *testing.T) {
	t.Parallel()
	// The CLI has to start and make two requests in this time.
	r := rig.New(t, agent+"timeout = '30s'")
	stuck := costing(scripted.Say("Never finished."))
	stuck.Hold = scripted.NewHold()
	r.Real(costing(scripted.Call("Glob", map[string]string{"pattern": "*"})), stuck)
	run, code := rig.JSON[job.Run](r, "run", "a")
	if run.Label() != "failed: timeout" || code != 124 || !run.CostEstimated || run.Cost <= job.Dollars(0.003) || run.Cost >= job.Dollar {
		t.Errorf("exit %d: %+v", code, run)
	}
	rig.Contains(t, run.Remedy, "orchestrator resume "+run.ID)
}

// The tapes are what the real CLI printed; core/claude's tests make each
// ending again with the real one.
func TestEachEndingHasItsReasonRemedyAndExitCode(t *testing.T) {
	t.Parallel()
	for tape, c := range map[string]struct {
		reason job.Reason
		code   int
	}{
		"denied": {job.ReasonPermissionDenied, 1}, "max_turns": {job.ReasonMaxTurns, 1}, "capped": {job.ReasonBudget, 1},
		"auth": {job.ReasonAuth, 3}, "no_credit": {job.ReasonNoCredit, 3}, "usage_limit": {job.ReasonUsageLimit, 1},
		"bad_request": {job.ReasonAPIError, 1}, "bad_model": {job.ReasonBadModel, 1}, "mcp_failed": {job.ReasonMCP, 1},
		"empty": {job.ReasonNoResult, 1}, "max_tokens": {job.ReasonBadOutput, 1},
	} {
		t.Run(tape, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, agent)
			if c.reason == job.ReasonMCP {
				r.Write("mcp.json", `{"mcpServers": {"tracker": {"command": "no-such-program"}}}`)
				r.Config(agent + "mcp_config = 'mcp.json'")
			}
			r.StandIn(claudetest.Recorded(tape))
			run, code := rig.JSON[job.Run](r, "run", "a")
			if run.Status != job.Failed || run.Reason != c.reason || code != c.code || run.Remedy == "" {
				t.Errorf("%s with exit %d: %s / %s", run.Label(), code, run.Message, run.Remedy)
			}
		})
	}
}

func TestAnAgentGetsOnlyTheAllowlistItsEnvAndOneCredential(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agent+"env = { OWN = 'yes' }")
	r.Setenv("GITHUB_TOKEN=made-up-token", "CLAUDE_CODE_OAUTH_TOKEN=made-up-subscription", "HTTPS_PROXY=http://127.0.0.1:1")
	cli := r.StandIn(claudetest.Recorded("answer"))
	if run := r.Run("a", "succeeded"); run.Billing != job.BillingSubscription {
		t.Errorf("billed to %s", run.Billing)
	}
	env := claudetest.Starts(cli)[0].Env
	for name, want := range map[string]string{
		"OWN": "yes", "HTTPS_PROXY": "http://127.0.0.1:1", "CLAUDE_CODE_OAUTH_TOKEN": "made-up-subscription", "ORCHESTRATOR_JOB": "a",
		"GITHUB_TOKEN": "", "ANTHROPIC_API_KEY": "",
	} {
		if got := process.Getenv(env, name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}

	// The first run pinned the subscription, so losing it must not start an API bill.
	r.Env = slices.DeleteFunc(r.Env, func(v string) bool { return strings.HasPrefix(v, "CLAUDE_CODE_OAUTH_TOKEN=") })
	if run, code := rig.JSON[job.Run](r, "run", "a"); run.Reason != job.ReasonAuth || code != 3 || len(claudetest.Starts(cli)) != 1 {
		t.Errorf("without the subscription: %s with exit %d", run.Label(), code)
	}
}

func TestWithoutTheCLIServeSaysSoAndCommandsCarryOn(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "claude = './absent/claude'\n"+agent+"[jobs.c]\nschedule = '@reboot'\ncommand = "+rig.Act())
	r.Env = slices.DeleteFunc(r.Env, func(v string) bool { return strings.HasPrefix(v, "ANTHROPIC_API_KEY=") })
	daemon := r.Serve()
	daemon.AwaitOutput("No Claude login")
	rig.Contains(t, daemon.Output(), "nstall")
	r.Await("c", "succeeded")
	run := r.Run("a", "failed: start_failed")
	rig.Contains(t, run.Message+run.Remedy, "nstall")
}

func TestAKilledDaemonsAgentIsStoppedAndChargedItsReservation(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Midday()+agent+"schedule = '@reboot'\nbudget_usd = 0.25\ngrace = '200ms'")
	cli := r.StandIn(claudetest.Recorded("waiting").Hang())
	daemon := r.Serve()
	r.Until("the agent has its prompt", func() bool {
		starts := claudetest.Starts(cli)
		return len(starts) > 0 && starts[0].Message != ""
	})
	daemon.Kill()
	r.Serve()
	if run := r.Await("a", "failed: interrupted"); run.Cost != 25*job.Cent || !run.CostEstimated {
		t.Errorf("it was charged %s", run.Cost)
	}
	rig.Contains(t, r.OK("cost"), "$0.25 of $20.00")
}

func TestAnAgentCannotReadTheStateFolderOrChangeTheFile(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "state_dir = 'state'\n"+agent+"access = 'edit'")
	r.Real(scripted.Together(
		scripted.Call("Read", map[string]string{"file_path": r.Write("state/note", "private words")}),
		scripted.Call("Write", map[string]string{"file_path": r.Path("schedules.toml"), "content": "changed"}),
		scripted.Call("Write", map[string]string{"file_path": r.Path("made.txt"), "content": "made"}),
	), scripted.Say("Done."))
	r.Run("a", "failed: permission_denied")
	if log := r.OK("logs", "a", "--full"); strings.Contains(log, "private words") || r.Read("schedules.toml") == "changed" {
		t.Errorf("the agent got through:\n%s", log)
	}
	if _, err := os.Stat(r.Path("made.txt")); err != nil {
		t.Errorf("it could not write in its own folder: %v", err)
	}
}
