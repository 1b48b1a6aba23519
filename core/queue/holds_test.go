package queue_test

import (
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
)

// threeAgents has jobs a, b and c, and tells one notifier of what needs attention.
// The text in more goes into [defaults].
func threeAgents(more string) string {
	return `max_agents = 10
[notify.me]
url = "http://127.0.0.1:1/"
on = ["attention"]
[jobs]
a = { prompt = "A" }
b = { prompt = "B" }
c = { prompt = "C" }
[defaults]
dir = "."
` + more
}

var (
	refused = job.Fail(job.ReasonAuth, "The key is bad.").Fix("Make a new one.")
	limited = job.Fail(job.ReasonUsageLimit, "The limit is reached.")
)

// attentions takes the titles of the events that wait for the notifier "me".
func (w *world) attentions() string {
	var titles []string
	w.do(func(q *queue.Queue) {
		for d := q.Tx().NextDelivery("me"); d != nil; d = q.Tx().NextDelivery("me") {
			titles = append(titles, d.Event.Title)
			q.Tx().Delivered(d)
		}
	})
	return strings.Join(titles, "; ")
}

// try submits a run and requires how it stands after one pass.
func (w *world) try(jobName string, trigger job.Trigger, label string, parts ...string) string {
	w.t.Helper()
	id := w.submit(jobName, trigger)
	w.admit()
	return w.is(id, label, parts...).ID
}

func TestAnAuthHoldSkipsSlotsAndKeepsTasks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, threeAgents(""))
	w.needs["c"] = queue.Needs{Credential: "its own"}
	w.end(w.start("a", job.TriggerSchedule), refused, 0)
	equal(t, "alerts", w.attentions(), "a failed: auth; agents on its credential are on hold")

	slot := w.try("b", job.TriggerSchedule, "skipped: paused", "The key is bad.")
	equal(t, "remedy", w.run(slot).Remedy, "Make a new one.")
	w.start("c", job.TriggerSchedule)
	first, second := w.try("b", job.TriggerSubmit, "queued", "on hold"), w.try("b", job.TriggerSubmit, "queued")
	equal(t, "wake", w.admit().Wake.UTC(), monday.Add(time.Hour))

	// Each probe keeps its task, and its turn, however often it fails.
	for range 7 {
		w.pass(time.Hour)
		w.admit()
		first = w.end(first, refused, 0).Continued
		w.admit()
		equal(t, "message", w.is(first, "queued").Message, "Its credential is on hold. The key is bad.")
		w.is(second, "queued")
	}
	equal(t, "later alerts", w.attentions(), "")

	w.pass(time.Hour)
	w.admit()
	other := w.try("a", job.TriggerSchedule, "queued", first)
	w.end(first, job.Success(), job.Cent)
	w.admit()
	w.is(second, "running")
	w.is(other, "running")
}

func TestWhatLiftsAHold(t *testing.T) {
	t.Parallel()
	for name, lift := range map[string]func(*world){
		"a new secret":   func(w *world) { w.needs["a"] = queue.Needs{Fingerprint: "new"} },
		"unpause JOB":    func(w *world) { w.do(func(q *queue.Queue) { q.Unpause("b") }) },
		"unpause":        func(w *world) { w.do(func(q *queue.Queue) { q.Unpause(store.All) }) },
		"a person's run": func(w *world) { w.end(w.start("c", job.TriggerManual), job.Success(), job.Cent) },
		"an answer before a timeout": func(w *world) {
			r := w.run(w.start("c", job.TriggerManual))
			r.Verdict, r.Turns, r.Cost, r.CostEstimated = job.Fail(job.ReasonTimeout, ""), 3, job.Cent, true
			w.do(func(q *queue.Queue) { q.Settle(nil, r, queue.Ending{}) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, threeAgents(""))
			w.end(w.start("a", job.TriggerSchedule), job.Fail(job.ReasonNoCredit, "No credit."), 0)
			w.try("b", job.TriggerSchedule, "skipped: paused")
			lift(w)
			w.start("a", job.TriggerSchedule)
			w.start("b", job.TriggerSchedule)
		})
	}
}

func TestAProbeThatShowsNothingMakesWayForAnother(t *testing.T) {
	t.Parallel()
	w := newWorld(t, threeAgents(""))
	w.end(w.start("a", job.TriggerSchedule), refused, 0)
	w.pass(time.Hour)
	w.start("a", job.TriggerSchedule)
	w.do(func(q *queue.Queue) { q.Abandon(w.place.Owner) })
	w.end(w.start("a", job.TriggerSchedule), job.Skip(job.ReasonNothingToDo, ""), 0)
	probe := w.start("b", job.TriggerSchedule)
	w.try("c", job.TriggerSchedule, "queued", probe)
}

func TestAUsageLimitReleasesOneAndThenTheRest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, threeAgents(`overlap = "queue"`))
	resets := monday.Add(3 * time.Hour)
	cut := w.endWith(w.start("a", job.TriggerSchedule), limited, 30*job.Cent, queue.Ending{ResetsAt: resets})
	slot := w.try("b", job.TriggerSchedule, "queued", "usage limit", "15:02")
	w.try("b", job.TriggerSchedule, "skipped: quota")
	w.try("c", job.TriggerManual, "skipped: quota")

	w.now = resets.Add(budget.Margin - time.Second)
	equal(t, "started early", len(w.admit().Started), 0)
	w.pass(time.Second)
	started := w.admit().Started
	equal(t, "started", len(started), 1)
	equal(t, "conversation", started[0].Session, cut.SessionID)
	equal(t, "reserved", started[0].Reserved, 70*job.Cent)

	// The limit outlasts its reset.
	next := w.endWith(cut.Continued, limited, 0, queue.Ending{ResetsAt: resets}).Continued
	equal(t, "wake", w.admit().Wake.UTC(), w.now.Add(15*time.Minute))
	w.pass(15 * time.Minute)
	again := w.admit().Started[0]
	equal(t, "the work to restore", again.Resumes.ID, cut.ID)
	equal(t, "conversation", again.Session, cut.SessionID)
	w.end(next, job.Success(), job.Cent)
	w.admit()
	w.is(slot, "running")
	equal(t, "alerts", w.attentions(), "a failed: usage_limit; agents on its credential are on hold")
}

func TestQuotaPercent(t *testing.T) {
	t.Parallel()
	used := func(t *testing.T, resetsIn time.Duration) *world {
		w := newWorld(t, threeAgents(""))
		reading := &job.Allowance{At: w.now, SevenDay: job.Quota{Percent: 85, ResetsAt: w.now.Add(resetsIn)}}
		w.endWith(w.start("a", job.TriggerSchedule), job.Success(), job.Cent, queue.Ending{Allowance: reading})
		return w
	}
	t.Run("a slot waits within catch_up", func(t *testing.T) {
		w := used(t, time.Hour)
		slot := w.try("b", job.TriggerSchedule, "queued", "85%", "quota_percent = 80")
		w.now = w.admit().Wake
		w.admit()
		w.is(slot, "running")
	})
	t.Run("and is skipped beyond it, with one alert", func(t *testing.T) {
		w := used(t, 72*time.Hour)
		w.try("b", job.TriggerSchedule, "skipped: quota")
		w.try("c", job.TriggerSchedule, "skipped: quota")
		w.try("c", job.TriggerSubmit, "queued")
		equal(t, "alerts", w.attentions(), "b is held back by the subscription's allowance")
	})
	t.Run("unpause drops the reading", func(t *testing.T) {
		w := used(t, 72*time.Hour)
		w.do(func(q *queue.Queue) { q.Unpause("b") })
		w.start("b", job.TriggerSchedule)
	})
	t.Run("a new token is not bound by it, and a refreshed login is", func(t *testing.T) {
		w := used(t, 72*time.Hour)
		w.needs["b"], w.needs["c"] = queue.Needs{Fingerprint: "new"}, queue.Needs{Fingerprint: "new", StoredLogin: true}
		w.start("b", job.TriggerSchedule)
		w.try("c", job.TriggerSchedule, "skipped: quota")
	})
}
