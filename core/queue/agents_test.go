package queue_test

import (
	"path/filepath"
	"testing"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
)

const sizes = `max_agents = 10
[budget]
daily_usd = 5
[notify.me]
url = "http://127.0.0.1:1/"
on = ["attention"]
[defaults]
dir = "."
overlap = "allow"
[jobs]
small = { prompt = "A" }
big = { prompt = "B", budget_usd = 4 }
capped = { prompt = "C", monthly_usd = 2 }
chore = { command = "true" }
`

func TestACapWaitsThenSkipsThenResets(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sizes)
	big, small := w.start("big", job.TriggerSchedule), w.start("small", job.TriggerSchedule)
	slot, task := w.try("small", job.TriggerSchedule, "queued", "settle"), w.submit("small", job.TriggerSubmit)
	w.end(big, job.Success(), 390*job.Cent)
	equal(t, "alerts below 80%", w.attentions(), "")
	w.end(small, job.Success(), 20*job.Cent)
	equal(t, "wake", w.admit().Wake.UTC(), monday.Add(12*time.Hour))
	w.is(slot, "skipped: budget", "daily cap of $5.00", "$4.10 is spent", "Tue 5 Mar 00:00")
	w.is(task, "queued", "daily cap")
	w.try("small", job.TriggerManual, "skipped: budget")
	w.start("chore", job.TriggerSchedule)
	equal(t, "alerts", w.attentions(), "80% of the daily cap of $5.00 is spent; small is held back by the daily cap of $5.00")

	w.pass(12 * time.Hour)
	w.admit()
	w.is(task, "running")
}

func TestSmallBudgetsCannotStarveABigOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sizes)
	first := w.start("small", job.TriggerSchedule)
	w.start("small", job.TriggerSchedule)
	big, later := w.try("big", job.TriggerSchedule, "queued"), w.try("small", job.TriggerSchedule, "queued")
	w.end(first, job.Success(), 0)
	w.admit()
	w.is(big, "running")
	w.is(later, "queued")
}

func TestAJobsOwnCapHoldsBackNoOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sizes)
	first, second := w.start("capped", job.TriggerSchedule), w.start("capped", job.TriggerSchedule)
	third := w.try("capped", job.TriggerSchedule, "queued")
	w.start("small", job.TriggerSchedule)
	w.end(first, job.Success(), 60*job.Cent)
	w.end(second, job.Success(), 60*job.Cent)
	w.pass(48 * time.Hour)
	w.admit()
	w.is(third, "skipped: budget", "capped's monthly cap", "1 Apr")
}

func TestAWrongClockNeitherFreesNorFreezesACap(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sizes)
	w.pass(365 * 24 * time.Hour)
	w.end(w.start("big", job.TriggerSchedule), job.Success(), 4*job.Dollar)
	w.now = monday
	w.try("big", job.TriggerSchedule, "skipped: budget")
	w.pass(24 * time.Hour)
	w.start("big", job.TriggerSchedule)
}

func TestLocks(t *testing.T) {
	t.Parallel()
	edits := func(folders ...string) queue.Needs {
		return queue.Needs{Edits: []string{filepath.Join(append([]string{"/src"}, folders...)...)}}
	}
	for name, c := range map[string]struct {
		a, b  queue.Needs
		label string
	}{
		"one folder":       {edits("app"), edits("app"), "queued"},
		"a folder inside":  {edits("app"), edits("app", "web"), "queued"},
		"a folder outside": {edits("app"), edits(), "queued"},
		"a similar name":   {edits("app"), edits("app2"), "running"},
		"a reader":         {edits("app"), queue.Needs{}, "running"},
		"a stored login":   {queue.Needs{StoredLogin: true}, queue.Needs{StoredLogin: true}, "queued"},
		"a token":          {queue.Needs{StoredLogin: true}, edits("app"), "running"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, threeAgents(""))
			w.needs["a"], w.needs["b"] = c.a, c.b
			first, second := w.start("a", job.TriggerManual), w.try("b", job.TriggerManual, c.label)
			w.end(first, job.Success(), 0)
			w.admit()
			w.is(second, "running")
		})
	}
}

func TestAKeptConversationHasOneRunAndAdvancesOnSuccess(t *testing.T) {
	t.Parallel()
	w := newWorld(t, threeAgents("session = \"keep\"\noverlap = \"queue\""))
	first := w.start("a", job.TriggerSchedule)
	second := w.try("a", job.TriggerSchedule, "queued")
	kept := w.end(first, job.Success(), job.Cent).SessionID
	equal(t, "conversation", w.admit().Started[0].Session, kept)
	w.end(second, job.Fail(job.ReasonTimeout, ""), job.Cent)
	equal(t, "conversation after a failure", w.run(w.start("a", job.TriggerSchedule)).Session, kept)
}

func TestBillingIsPinned(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		first, then, want job.Billing
		verdict           job.Verdict
	}{
		"by a key that worked":        {job.BillingAPIKey, job.BillingSubscription, job.BillingAPIKey, job.Success()},
		"not by one that was refused": {job.BillingAPIKey, job.BillingSubscription, job.BillingSubscription, refused},
		"by any login":                {job.BillingSubscription, job.BillingAPIKey, job.BillingSubscription, refused},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, threeAgents(""))
			w.needs["a"] = queue.Needs{Billing: c.first}
			w.end(w.start("a", job.TriggerManual), c.verdict, 0)
			w.needs["a"] = queue.Needs{Billing: c.then}
			equal(t, "billing", w.run(w.start("a", job.TriggerManual)).Billing, c.want)
		})
	}
}
