package budget

import (
	"fmt"
	"time"

	"example.com/orchestrator/core/job"
)

// Margin is waited beyond a stated reset, because limits can outlast it.
const Margin = 2 * time.Minute

// recheck bounds how long a reading without a reset time can block.
const recheck = time.Hour

// Ahead reports whether a reading was taken by a clock that has since been set back.
func Ahead(a *job.Allowance, now time.Time) bool { return a.At.Sub(now) > recheck }

// Quota returns until when an allowance keeps agents from starting, and why.
// It returns the zero time if it does not. Every reading expires.
func Quota(a *job.Allowance, b job.Budget, now time.Time) (until time.Time, why string) {
	if a == nil || Ahead(a, now) {
		return until, ""
	}
	block := func(end time.Time, reason string) {
		if end.After(now) && end.After(until) {
			until, why = end, reason
		}
	}
	for _, limit := range []struct {
		name   string
		quota  job.Quota
		length time.Duration
	}{{"5-hour", a.FiveHour, 5 * time.Hour}, {"7-day", a.SevenDay, 7 * 24 * time.Hour}} {
		end := a.At.Add(recheck)
		if resets := limit.quota.ResetsAt; !resets.IsZero() && resets.Sub(a.At) <= limit.length+recheck {
			end = resets.Add(Margin)
		}
		used := fmt.Sprintf("%.0f%% of the subscription's %s allowance is used", limit.quota.Percent, limit.name)
		switch {
		case limit.quota.Percent >= 100 && !b.AllowOverage:
			block(end, used+", and allow_overage is off.")
		case min(limit.quota.Percent, 100) > float64(b.QuotaPercent):
			block(end, fmt.Sprintf("%s, which is above quota_percent = %d.", used, b.QuotaPercent))
		}
	}
	if a.Overage && !b.AllowOverage {
		block(a.At.Add(recheck), "The subscription is on paid overage, and allow_overage is off.")
	}
	return until, why
}
