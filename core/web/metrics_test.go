package web

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/store"
)

func TestMetrics(t *testing.T) {
	s := newSite(t, 8, 400, Options{})
	contains(t, s.get("/metrics"), `runs_total{name="review",status="failed"} 0`+"\n", `spend_dollars_total{name="review"} 0`+"\n")
	const odd = "a\"b\\c\nd"
	slot := time.Now()
	for name, late := range map[string]time.Duration{"review": 30 * time.Millisecond, odd: 2 * time.Second} {
		s.options.Tally.Count(&job.Run{Job: name, Kind: job.KindAgent, Trigger: job.TriggerSchedule, Slot: slot, StartedAt: new(slot.Add(late)),
			Cost: 25 * job.Cent, Verdict: job.Fail(job.ReasonTimeout, "")})
	}
	metrics := s.get("/metrics")
	contains(t, metrics, `runs_total{name="review",status="failed"} 1`+"\n", `spend_dollars_total{name="review"} 0.25`+"\n",
		`_bucket{le="0.01"} 0`, `_bucket{le="1"} 1`, `_bucket{le="+Inf"} 2`, "lateness_seconds_sum 2.03\n",
		`job_failing{name="bump-deps"} 1`, `job_last_success_age_seconds{name="backup"} `, `budget_cap_dollars{name="review",period="daily"} 5`)

	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(metrics))
	must(t, err)
	if got := families["orchestrator_run_reasons_total"].GetMetric()[0].GetLabel()[0].GetValue(); got != odd {
		t.Errorf("Prometheus reads the label %q as %q", odd, got)
	}
	if got := families["orchestrator_lateness_seconds"].GetMetric()[0].GetHistogram(); got.GetSampleCount() != 2 || len(got.GetBucket()) != len(latenessBounds)+1 {
		t.Errorf("Prometheus reads the histogram as %v", got)
	}
	doc, err := os.ReadFile("../../docs/api.md")
	must(t, err)
	for _, name := range matches(`# TYPE (\w+)`, metrics) {
		contains(t, string(doc), "`"+name+"`")
	}
}

func TestSkippedSlotsHideNoFailure(t *testing.T) {
	s := newSite(t, 8, 400, Options{})
	must(t, s.engine.Report().Store.Write(func(tx *store.Tx) error {
		standing := tx.Standing("bump-deps")
		standing.Recent, standing.LastStatus = strings.Repeat("K", 20), job.Skipped
		tx.SetStanding("bump-deps", standing)
		return nil
	}))
	contains(t, s.get("/metrics"), `job_failing{name="bump-deps"} 1`)
}

func TestAnAllowanceThatHasResetIsUnused(t *testing.T) {
	now := time.Now()
	e := &exposition{escape: strings.NewReplacer()}
	exposeLimits(e, &report.Status{At: now, Credentials: []*store.Credential{{Name: "c", Allowance: &job.Allowance{
		FiveHour: job.Quota{Percent: 90, ResetsAt: now.Add(-time.Minute)}, SevenDay: job.Quota{Percent: 50, ResetsAt: now.Add(time.Minute)},
	}}}})
	contains(t, e.String(), `window="5h"} 0`+"\n", `window="7d"} 0.5`+"\n")
}
