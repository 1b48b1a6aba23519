package queue_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
)

var pastRuns = flag.Int("history", 1_000_000, "how many runs BenchmarkAdmit puts in the history and the ledger")

// BenchmarkAdmit times the transaction that admits an agent's run against four
// caps: ns/op with its commit to disk, and rules-ns/op without.
func BenchmarkAdmit(b *testing.B) {
	w := newWorld(b, threeAgents("daily_usd = 1000\nmonthly_usd = 10000\n[budget]\ndaily_usd = 1000\nmonthly_usd = 10000"))
	const batch = 10_000
	for made := 0; made < *pastRuns; made += batch {
		w.do(func(q *queue.Queue) {
			for i := range batch {
				// Two months, which is as long as the ledger is kept.
				tx := q.Tx()
				tx.Now = monday.Add(-time.Duration(*pastRuns-made-i) * (60 * 24 * time.Hour / time.Duration(*pastRuns)))
				tx.Insert(&store.Record{Claim: fmt.Sprint("slot:", made+i), Run: job.Run{
					ID: fmt.Sprintf("%012d", made+i), Job: "a", Kind: job.KindAgent, Trigger: job.TriggerSchedule, Slot: tx.Now,
					Verdict: job.Success(), StartedAt: &tx.Now, EndedAt: &tx.Now, Cost: 100,
				}})
				tx.Charge("a", 100)
			}
		})
	}
	admit := func(b *testing.B) {
		var rules time.Duration
		for b.Loop() {
			b.StopTimer()
			id := w.submit("a", job.TriggerSchedule)
			b.StartTimer()
			w.do(func(q *queue.Queue) {
				began := time.Now()
				q.Admit(48)
				rules += time.Since(began)
			})
			b.StopTimer()
			w.end(id, job.Success(), 100)
			b.StartTimer()
		}
		b.ReportMetric(float64(rules)/float64(b.N), "rules-ns/op")
	}
	b.Run("alone", admit)
	w.do(func(q *queue.Queue) { q.Pause("b") })
	w.queueTasks("b", queue.MaxWaiting)
	b.Run("behind 1000 waiting tasks", admit)
}
