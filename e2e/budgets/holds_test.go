package budgets_test

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/e2e/rig"
)

var long = flag.Bool("long", false, "wait out a usage limit's margin, in place of lifting the hold by hand")

func allowing(step scripted.Step, a scripted.Allowance) scripted.Step {
	step.Headers = a.Headers()
	return step
}

func TestAnAllowanceIsShownAndHoldsAgentsBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agents)
	r.Setenv(token)
	api := r.Real(allowing(costing(done, 5), scripted.Allowance{FiveHour: 0.85, SevenDay: 0.4, Resets: time.Now().Add(time.Hour)}))
	rig.Equal(t, "billing", r.Run("a", "succeeded").Billing, job.BillingSubscription)
	rig.Contains(t, r.OK("status"), "5-hour allowance", "85% used", "40% used")
	rig.Contains(t, r.OK("cost"), "$0.05 of it was on a subscription: an estimate of value")
	rig.Contains(t, r.Run("b", "skipped: quota").Message, "85%", "quota_percent = 80")

	r.Config("[budget]\nquota_percent = 100" + agents)
	api.Script(allowing(look, scripted.Allowance{FiveHour: 1, Overage: true, Resets: time.Now().Add(time.Hour)}), done)
	rig.Contains(t, r.Run("b", "failed: usage_limit").Remedy, "allow_overage")
	rig.Equal(t, "requests", len(api.Requests()), 2)
	r.Run("a", "skipped: quota")

	r.Config("[budget]\nquota_percent = 100\nallow_overage = true" + agents)
	r.OK("unpause")
	api.Script(allowing(look, scripted.Allowance{FiveHour: 1, Overage: true, Resets: time.Now().Add(time.Hour)}), done)
	r.Run("b", "succeeded")
}

func TestAUsageLimitHoldsAllAndTheCutRunGoesOnFirst(t *testing.T) {
	t.Parallel()
	heard := listen(t)
	r := rig.New(t, heard.table+agents+"schedule = '@reboot'")
	r.Setenv(token)
	resets := time.Now().Add(time.Hour)
	if *long {
		resets = time.Now().Add(30 * time.Second)
	}
	api := r.Real(costing(look, 10), scripted.UsageLimit(resets))
	r.Serve()
	cut := r.Await("a", "failed: usage_limit")
	r.Feed("DATA", "submit", "b")
	r.Until("the task is told why it waits", func() bool { return strings.Contains(r.Await("b", "queued").Message, "usage limit") })

	api.Script(costing(done, 5))
	if *long {
		time.Sleep(time.Until(resets.Add(budget.Margin)))
	} else {
		r.OK("unpause")
	}
	continued, other := r.Await("a", "succeeded"), r.Await("b", "succeeded")
	rig.Equal(t, "the run", continued.ID, cut.Continued)
	rig.Equal(t, "trigger", continued.Trigger, job.TriggerContinue)
	rig.Equal(t, "costs", [2]job.Money{cut.Cost, continued.Cost}, [2]job.Money{10 * job.Cent, 5 * job.Cent})
	for _, request := range api.Requests()[2:] {
		rig.Equal(t, "the conversation goes on", strings.Contains(request.Text(), "LOOKED"), strings.Contains(request.Text(), "TASK-A"))
	}
	if *long {
		rig.Equal(t, "it waited for the margin", continued.StartedAt.Sub(resets) > budget.Margin-time.Second, true)
		rig.Equal(t, "the rest waited for it", other.StartedAt.Before(*continued.EndedAt), false)
	}
	rig.Contains(t, heard.are(r, 1), "usage_limit")
}

func TestAStoredLoginServesOneAgentAndItsLossIsNoBill(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agents)
	login := claudetest.Write(t, r.Home, ".claude/.credentials.json",
		`{"claudeAiOauth":{"accessToken":"made-up","expiresAt":4102444800000,"scopes":["user:inference"],"subscriptionType":"max"}}`)
	slow := scripted.Step{Hold: scripted.NewHold()}
	api := r.Real(slow)
	first := r.Start("run", "a")
	r.Await("a", "running")
	second := r.Start("run", "b")
	r.Until("the second waits", func() bool { return strings.Contains(r.Await("b", "queued").Message, "same stored login") })
	slow.Hold.Release()
	rig.Equal(t, "exit codes", first.Wait()+second.Wait(), 0)

	rig.Equal(t, "removing the login", os.Remove(login), nil)
	expect(r, "failed: auth", 3, "run", "a")
	for _, request := range api.Requests() {
		rig.Equal(t, "the key was used", request.APIKey, "")
	}
}

func TestARefusedKeyHoldsAgentsUntilItIsChanged(t *testing.T) {
	t.Parallel()
	heard := listen(t)
	r := rig.New(t, heard.table+"[jobs.tasks]\ninbox = 'in'\n"+agents+"schedule = '@reboot'")
	api := r.Real(scripted.Step{Func: func(request scripted.Request) scripted.Step {
		if request.APIKey == claudetest.Key {
			return scripted.Fail(401, "authentication_error", "invalid x-api-key")
		}
		return done
	}})
	for range 2 {
		expect(r, "failed: auth", 3, "run", "b")
	}
	rig.Equal(t, "requests", len(api.Requests()), 2)

	r.Write("in/task.md", "KEPT-TASK")
	r.Serve()
	r.Await("a", "skipped: paused")
	r.Until("the task is told why it waits", func() bool { return strings.Contains(r.Await("tasks", "queued").Message, "on hold") })
	rig.Contains(t, r.OK("status"), "Agents are on hold (auth)", "secret set anthropic-api-key")

	rig.Equal(t, "exit code", r.Feed("sk-ant-another-made-up", "secret", "set", "anthropic-api-key").Code, 0)
	r.Await("tasks", "succeeded")
	rig.Contains(t, lastText(api), "KEPT-TASK")
	rig.Contains(t, heard.are(r, 1), "on hold", "secret set anthropic-api-key")
}

func TestATaskThatFindsNoCreditIsKeptUntilUnpause(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agents)
	api := r.Real(scripted.Fail(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."))
	r.Serve()
	r.Feed("KEPT-DATA", "submit", "a")
	refused := r.Await("a", "failed: no_credit")
	expect(r, "failed: no_credit", 3, "run", "b")
	api.Script(done)
	r.OK("unpause", "a")
	rig.Equal(t, "the run", r.Await("a", "succeeded").ID, refused.Continued)
	rig.Equal(t, "times that the input was sent", strings.Count(lastText(api), "KEPT-DATA"), 1)
}

func TestAnOldTokenIsAnnounced(t *testing.T) {
	t.Parallel()
	heard := listen(t)
	r := rig.New(t, heard.table+agents)
	rig.Equal(t, "exit code", r.Feed("sk-ant-oat01-made-up", "secret", "set", "claude-token").Code, 0)
	status := r.Status()
	stored := time.Now().AddDate(0, 0, -340)
	rig.Equal(t, "ageing the secret", filepath.WalkDir(filepath.Join(status.StateDir, "secrets"), func(path string, _ fs.DirEntry, _ error) error {
		return os.Chtimes(path, stored, stored)
	}), nil)
	r.Serve()
	rig.Contains(t, heard.are(r, 1), "about to run out", "claude setup-token")
}

func TestARepositorysStrayKeyHoldsNoOtherJob(t *testing.T) {
	t.Parallel()
	r := rig.New(t, agents+"trust_project = true")
	r.Write(".claude/settings.json", `{"env":{"ANTHROPIC_API_KEY":"sk-ant-stray"}}`)
	api := r.Real(done)
	r.Serve()
	rig.Contains(t, expect(r, "failed: start_failed", 1, "run", "a").Message, ".claude/settings.json sets ANTHROPIC_API_KEY")
	// A task would wait out a hold, where a run by hand would lift it.
	r.Feed("DATA", "submit", "b")
	r.Await("b", "succeeded")
	rig.Equal(t, "requests", len(api.Requests()), 1)
}
