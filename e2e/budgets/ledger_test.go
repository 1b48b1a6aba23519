package budgets_test

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/e2e/rig"
)

func TestTwentyRunsRacingADaemonStartThree(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Midday()+"max_agents = 30\n[budget]\ndaily_usd = 3\n"+agents+
		"schedule = '@reboot'\noverlap = 'allow'\nbefore = [{ command = "+rig.Act("append started $ORCHESTRATOR_RUN", "await go")+" }]")
	if os.Getenv("ORCHESTRATOR_TEST_CLAUDE") != "" {
		r.Real(costing(done, 70))
	} else {
		r.StandIn(claudetest.Recorded("budget"))
	}
	// Those that come before the daemon answers admit themselves.
	var racers []*rig.Background
	for i := range 20 {
		if i == 10 {
			r.Start("serve")
		}
		racers = append(racers, r.Start("run", "a"))
	}
	r.Until("all have asked", func() bool { return len(r.History("a")) == 21 && strings.Count(r.Read("started"), "\n") >= 3 })
	r.Write("go", "go")
	for _, racer := range racers {
		racer.Wait()
	}
	var skipped int
	var spent job.Money
	r.Until("all have ended", func() bool {
		skipped, spent = 0, 0
		for _, run := range r.History("a") {
			if spent += run.Cost; !run.Status.Ended() {
				return false
			} else if run.Label() == "skipped: budget" {
				skipped++
			}
		}
		return true
	})
	rig.Equal(t, "started", strings.Count(r.Read("started"), "\n"), 3)
	rig.Equal(t, "skipped for budget", skipped, 18)
	cost, _ := rig.JSON[report.Cost](r, "cost")
	rig.Equal(t, "the ledger", cost.Caps[0].Spent, spent)
	rig.Equal(t, "still reserved", cost.Caps[0].Reserved, 0)
}

func TestACapAlertsAndBlocksAndCostShowsIt(t *testing.T) {
	t.Parallel()
	heard := listen(t)
	file := rig.Midday() + heard.table + "[jobs.chore]\ncommand = " + rig.Act("print hello") + agents
	r := rig.New(t, file+"daily_usd = 0.5")
	res := r.Do("run", "a")
	rig.Equal(t, "a budget that can never fit", res.Code, 2)
	rig.Contains(t, res.Stderr, "budget_usd", "daily_usd")

	r.Config(file + "[budget]\ndaily_usd = 1")
	r.Real(costing(done, 85))
	r.Run("a", "succeeded")
	for range 2 {
		rig.Contains(t, expect(r, "skipped: budget", 1, "run", "b").Message, "daily cap of $1.00", "$0.85 is spent", "resets on")
	}
	r.Run("chore", "succeeded")
	rig.Contains(t, heard.are(r, 2), "80% of the daily cap of $1.00 is spent", "b is held back by the daily cap", "raise daily_usd in [budget]")

	rig.Contains(t, r.OK("cost"), "$0.85 of $1.00", "at this pace", "sonnet", "█")
	rig.Contains(t, r.OK("cost", "--csv"), "day,job,model,billing,cost_usd,estimated_usd\n", ",a,claude-sonnet", ",api_key,0.85,0\n")
	cost, _ := rig.JSON[report.Cost](r, "cost", "--days", "7")
	rig.Equal(t, "days", len(cost.Days), 7)
	for _, sum := range []report.Sum{cost.Total, cost.Days[6], cost.Jobs[0], cost.Models[0]} {
		rig.Equal(t, sum.Name, sum.Amount, 85*job.Cent)
	}
}

func TestEachRunIsChargedItsOwnSpend(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agents+"max_turns = 2\ncontinuations = 1\nallow = ['Agent']")
	delegate := scripted.Call("Agent", `{"description":"Help","prompt":"SUBTASK","subagent_type":"general-purpose"}`)
	api := r.Real(costing(delegate, 1), costing(look, 2), costing(done, 4).For("SUBTASK"))
	first := r.Run("a", "failed: max_turns")
	rig.Equal(t, "attempts", len(first.Attempts), 2)
	rig.Equal(t, "cause", first.Attempts[1].Cause, job.CauseContinuation)
	rig.Equal(t, "cost", first.Cost, 11*job.Cent)
	rig.Equal(t, "asked of the API", api.Cost(), first.Cost)

	api.Script(costing(done, 8))
	second := expect(r, "succeeded", 0, "resume", first.ID[:6], "--message", "WRAP-UP")
	rig.Equal(t, "cost of the resumed run", second.Cost, 8*job.Cent)
	rig.Equal(t, "estimated", first.CostEstimated || second.CostEstimated, false)
	rig.Contains(t, lastText(api), "TASK-A", "LOOKED", "WRAP-UP")
	cost, _ := rig.JSON[report.Cost](r, "cost")
	rig.Equal(t, "the ledger", cost.Total.Amount, api.Cost())
}

func TestARunStoppedForBudgetIsResumedUnderThePresentDefinition(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agents+"retries = 3")
	api := r.Real(costing(look, 18))
	stopped := r.Run("a", "failed: budget")
	rig.Equal(t, "asked of the API", api.Cost(), 90*job.Cent)
	rig.Equal(t, "cost", stopped.Cost, api.Cost())
	rig.Contains(t, stopped.Remedy, "orchestrator resume "+stopped.ID)

	r.Config(agents + "budget_usd = 0.1")
	rig.Contains(t, expect(r, "failed: budget", 1, "resume", "a").Message, "spent $0.00", "$0.23 is to read the conversation again")

	r.Config(agents + "bare = true\nbudget_usd = 0.3")
	// The answer passes the CLI's cap, and has been paid for.
	api.Script(costing(done, 27))
	resumed := expect(r, "succeeded", 0, "resume", "a")
	rig.Equal(t, "answer", resumed.Result, "Done.")
	rig.Equal(t, "ungated", resumed.Attempts[0].Ungated, true)
	rig.Equal(t, "cost", resumed.Cost, 27*job.Cent)
}

func TestAContinuationAllowsForTheDearestResponseSoFar(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agents+"max_turns = 1\ncontinuations = 5")
	api := r.Real(costing(look, 35))
	r.Run("a", "failed: budget")
	rig.Equal(t, "asked of the API", api.Cost(), 70*job.Cent)
}

func TestACLIThatDiesIsChargedItsReservationAndNotRetried(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the command needs a POSIX shell")
	}
	t.Parallel()
	r := rig.New(t, agents+"retries = 3\nallow = ['Bash']")
	// The parent of the agent's shell is the CLI.
	r.Real(scripted.Call("Bash", `{"command":"kill -KILL $PPID"}`), done)
	run := r.Run("a", "failed: no_result")
	rig.Equal(t, "cost", run.Cost, job.Dollar)
	rig.Equal(t, "estimated", run.CostEstimated, true)
	rig.Equal(t, "attempts", len(run.Attempts), 1)
	rig.Contains(t, run.Message, "cannot go on with the $0.00 that is left")
	rig.Contains(t, r.OK("cost"), "$1.00 of it is from attempts whose cost had to be estimated")
}
