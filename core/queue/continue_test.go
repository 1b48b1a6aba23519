package queue_test

import (
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
)

var closed = job.Skip(job.ReasonWindow, "Its window closed.")

func (w *world) resume(from *store.Record) (id string) {
	w.do(func(q *queue.Queue) {
		r, _ := q.Submit(w.file.Lookup(from.Job), queue.Request{Trigger: job.TriggerResume, Resumes: &from.Run})
		id = r.ID
	})
	return id
}

func TestAChainOfRunsSharesOneBudget(t *testing.T) {
	t.Parallel()
	w := newWorld(t, threeAgents(`window = "12:00-13:00"`))
	first := w.start("a", job.TriggerSchedule)
	id := first
	for _, left := range []job.Money{70 * job.Cent, 40 * job.Cent} {
		w.pass(time.Hour)
		cut := w.end(id, closed, 30*job.Cent)
		w.now = w.admit().Wake
		start := w.admit().Started[0]
		equal(t, "run", start.ID, cut.Continued)
		equal(t, "reserved", start.Reserved, left)
		equal(t, "conversation", start.Session, cut.SessionID)
		equal(t, "resumes", start.Resumes.ID, id)
		equal(t, "first", start.First.ID, first)
		id = start.ID
	}
	equal(t, "continued", w.end(id, closed, 30*job.Cent).Continued, "")
	w.is(id, "failed: budget", "window closed", "$0.10 that is left")
}

func TestADenialIsNotLostInAContinuedRun(t *testing.T) {
	t.Parallel()
	for allowed, label := range map[string]string{"false": "failed: permission_denied", "true": "skipped: window"} {
		w := newWorld(t, threeAgents("allow_denials = "+allowed))
		r := w.run(w.start("a", job.TriggerSchedule))
		r.Verdict, r.Denials = closed, []job.Denial{{Tool: "Bash", Rule: "Bash(make)"}}
		w.do(func(q *queue.Queue) { q.Settle(w.file.Lookup("a"), r, queue.Ending{}) })
		equal(t, "continued", w.is(r.ID, label).Continued != "", allowed == "true")
	}
}

func TestAnUnansweredTaskIsAskedAgainWhole(t *testing.T) {
	t.Parallel()
	w := newWorld(t, threeAgents(""))
	w.do(func(q *queue.Queue) {
		_, _ = q.Submit(w.file.Lookup("a"), queue.Request{Trigger: job.TriggerSubmit, Prompt: "TASK", Inputs: []job.Input{{Text: "DATA"}}})
	})
	// The request was cut before any response, and charged an estimate.
	r := w.admit().Started[0].Record
	r.Verdict, r.SessionID, r.Cost, r.CostEstimated = closed, "empty", job.Cent, true
	w.do(func(q *queue.Queue) { q.Settle(w.file.Lookup("a"), r, queue.Ending{}) })
	start := w.admit().Started[0]
	equal(t, "message", start.Session+start.Prompt+start.Inputs[0].Text, "TASKDATA")
	equal(t, "resumes", start.Resumes, nil)
	equal(t, "reserved", start.Reserved, 99*job.Cent)
}

func TestAPersonsRunGoesOnOnlyUnderADaemon(t *testing.T) {
	t.Parallel()
	for _, serving := range []bool{true, false} {
		w := newWorld(t, threeAgents(""))
		w.serving = serving
		cut := w.end(w.start("a", job.TriggerManual), limited, job.Cent)
		equal(t, "continued", cut.Continued != "", serving)
		equal(t, "left to the person", strings.HasSuffix(cut.Remedy, "orchestrator resume "+cut.ID), !serving)
	}
}

func TestResumeTakesThePlaceOfAWaitingRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, threeAgents(`window = "12:00-13:00"`))
	id := w.start("a", job.TriggerSchedule)
	w.pass(time.Hour)
	cut := w.end(id, closed, 30*job.Cent)
	resumed := w.resume(cut)
	start := w.admit().Started[0]
	equal(t, "a new budget", start.Reserved, job.Dollar)
	equal(t, "the slot of its placeholders", start.TaskSlot().UTC(), monday)
	equal(t, "continued as", w.is(cut.Continued, "canceled").Continued, resumed)

	// Having failed before any answer, it can itself be resumed.
	failed := w.end(resumed, job.Fail(job.ReasonStartFailed, ""), 0)
	w.resume(failed)
	start = w.admit().Started[0]
	equal(t, "conversation", start.Session, cut.SessionID)
	equal(t, "the work to restore", start.Resumes.ID, cut.ID)
}
