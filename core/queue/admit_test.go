package queue_test

import (
	"fmt"
	"testing"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
)

func TestAWindowBindsAllButAPerson(t *testing.T) {
	t.Parallel()
	w := newWorld(t, threeAgents("window = \"23:00-06:00\"\ntimezone = \"Asia/Tokyo\""))
	w.try("a", job.TriggerCatchUp, "skipped: window", "23:00-06:00")
	task := w.try("a", job.TriggerInbox, "queued", "window")
	w.submit("b", job.TriggerManual)
	effects := w.admit()
	equal(t, "a person's run is interrupted", !effects.Started[0].Closes.IsZero(), false)
	equal(t, "wake", effects.Wake.UTC(), monday.Add(2*time.Hour))
	w.now = effects.Wake
	start := w.admit().Started[0]
	equal(t, "started", start.ID, task)
	equal(t, "closes", start.Closes.UTC(), monday.Add(9*time.Hour))
}

func TestOverlapPolicies(t *testing.T) {
	t.Parallel()
	for policy, want := range map[string]struct{ manual, task string }{
		"skip": {"skipped: overlap", "queued"}, "queue": {"queued", "queued"}, "replace": {"queued", "queued"}, "allow": {"running", "running"},
	} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, fmt.Sprintf("[jobs.a]\ncommand = \"true\"\noverlap = %q", policy))
			first := w.start("a", job.TriggerManual)
			second, task := w.try("a", job.TriggerManual, want.manual), w.try("a", job.TriggerSubmit, want.task)
			var stops map[string]job.Verdict
			w.do(func(q *queue.Queue) { stops = q.Tx().Stops(w.place.Owner) })
			equal(t, "asked to stop", stops[first].Status == job.Canceled, policy == "replace")
			w.end(first, job.Success(), 0)
			if w.admit(); policy == "skip" {
				second = task
			}
			w.is(second, "running")
		})
	}
}

func TestALongQueueHidesNoOtherJob(t *testing.T) {
	t.Parallel()
	for _, work := range []string{`command = "true"`, `prompt = "Go.", dir = "."`} {
		w := newWorld(t, fmt.Sprintf("max_commands = 2\n[jobs]\na = { %s }\nb = { %[1]s }\nc = { %[1]s }", work))
		tasks := w.queueTasks("a", 200)
		w.start("b", job.TriggerSchedule)
		last := w.try("c", job.TriggerSchedule, "queued")
		for _, task := range tasks[:3] {
			w.end(task, job.Success(), 0)
			w.admit()
		}
		w.is(tasks[199], "queued", "behind earlier runs")
		w.is(last, "queued")
	}
}

func (w *world) queueTasks(jobName string, n int) (ids []string) {
	w.do(func(q *queue.Queue) {
		for range n {
			r, _ := q.Submit(w.file.Lookup(jobName), queue.Request{Trigger: job.TriggerSubmit, Prompt: "Do this task."})
			ids = append(ids, r.ID)
		}
	})
	return ids
}

func TestPauseAfterStopsSlotsButNotAPerson(t *testing.T) {
	t.Parallel()
	w := newWorld(t, threeAgents(""))
	fail := func(reason job.Reason, times int) {
		for range times {
			w.end(w.start("a", job.TriggerSchedule), job.Fail(reason, ""), job.Cent)
		}
	}
	fail(job.ReasonTimeout, 4)
	fail(job.ReasonMaxTurns, 5)
	w.try("a", job.TriggerSchedule, "skipped: paused", "5 times in a row with max_turns")
	task := w.try("a", job.TriggerSubmit, "queued", "paused")
	w.end(w.start("a", job.TriggerManual), job.Fail(job.ReasonMaxTurns, ""), job.Cent)
	equal(t, "alerts", w.attentions(), "a is paused after 5 failures: max_turns")

	w.do(func(q *queue.Queue) { q.Unpause(store.All) })
	w.admit()
	w.end(task, job.Fail(job.ReasonMaxTurns, ""), job.Cent)
	w.start("a", job.TriggerSchedule)
}

func TestAFullDiskStartsNoAgent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sizes)
	w.place.Unfit = func() string { return "The disk is full." }
	w.try("small", job.TriggerSchedule, "failed: start_failed", "disk")
	w.try("small", job.TriggerSubmit, "queued", "disk")
	w.start("chore", job.TriggerSchedule)
}
