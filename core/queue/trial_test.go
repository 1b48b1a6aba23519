package queue_test

import (
	"testing"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
)

func TestATrialReservesAndIsChargedEvenIfItsOwnerDies(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "[budget]\ndaily_usd = 1.02\n[jobs.a]\ndir = '.'\nprompt = 'Go.'\n")
	begin := func() (trial *store.Record, err error) {
		w.do(func(q *queue.Queue) { trial, err = q.BeginTrial(5*job.Cent, queue.Needs{StoredLogin: true}) })
		return trial, err
	}
	spent := func(want job.Money) {
		t.Helper()
		var got job.Money
		w.do(func(q *queue.Queue) { got = q.Tx().Spent(store.All, monday) })
		if got != want {
			t.Fatalf("%s is spent, want %s", got, want)
		}
	}

	trial, err := begin()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := begin(); err == nil {
		t.Error("two trials share the stored login")
	}
	waiting := w.submit("a", job.TriggerSubmit)
	w.admit()
	w.is(waiting, "queued")
	w.do(func(q *queue.Queue) { q.EndTrial(trial, job.Attempt{Verdict: refused, Cost: job.Cent}) })
	spent(job.Cent)

	w.admit()
	if _, err := begin(); err == nil {
		t.Error("a trial began although the cap is reserved")
	}
	w.end(waiting, job.Success(), 0)

	if trial, err = begin(); err != nil {
		t.Fatal(err)
	}
	w.do(func(q *queue.Queue) { q.Abandon(w.place.Owner) })
	w.is(trial.ID, "failed: interrupted")
	spent(6 * job.Cent)
}
