package budget_test

import (
	"testing"
	"time"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/job"
)

func TestQuota(t *testing.T) {
	now := time.Date(2030, time.March, 4, 12, 0, 0, 0, time.UTC)
	used := func(percent float64, resets time.Duration) job.Quota {
		return job.Quota{Percent: percent, ResetsAt: now.Add(resets)}
	}
	usual, all, paid := job.Budget{QuotaPercent: 80}, job.Budget{QuotaPercent: 100}, job.Budget{QuotaPercent: 100, AllowOverage: true}
	for why, c := range map[string]struct {
		reading job.Allowance
		budget  job.Budget
		wait    time.Duration
	}{
		"at the share":          {job.Allowance{At: now, FiveHour: used(80, time.Hour)}, usual, 0},
		"above it":              {job.Allowance{At: now, FiveHour: used(81, time.Hour)}, usual, time.Hour + budget.Margin},
		"the later reset":       {job.Allowance{At: now, FiveHour: used(90, time.Hour), SevenDay: used(90, 72*time.Hour)}, usual, 72*time.Hour + budget.Margin},
		"after the reset":       {job.Allowance{At: now.Add(-time.Hour), FiveHour: used(99, -budget.Margin)}, usual, 0},
		"no reset":              {job.Allowance{At: now, FiveHour: job.Quota{Percent: 90}}, usual, time.Hour},
		"an impossible reset":   {job.Allowance{At: now, FiveHour: used(90, 1000*time.Hour)}, usual, time.Hour},
		"a clock set back":      {job.Allowance{At: now.Add(1000 * time.Hour), FiveHour: used(90, 1001*time.Hour)}, usual, 0},
		"overage would be next": {job.Allowance{At: now, FiveHour: used(100, time.Hour)}, all, time.Hour + budget.Margin},
		"on overage":            {job.Allowance{At: now, Overage: true}, all, time.Hour},
		"overage is allowed":    {job.Allowance{At: now, FiveHour: used(120, time.Hour), Overage: true}, paid, 0},
	} {
		until, reason := budget.Quota(&c.reading, c.budget, now)
		if wait := max(until.Sub(now), 0); wait != c.wait || (reason == "") != (wait == 0) {
			t.Errorf("%s: waits %s for %q, want %s", why, wait, reason, c.wait)
		}
	}
}
