// Package budget answers two questions without any I/O: may this run start,
// and what is it charged.
package budget

import (
	"fmt"
	"time"

	"example.com/orchestrator/core/job"
)

// Period is the span that a cap covers.
type Period string

// The periods, named as in their keys.
const (
	Daily   Period = "daily"
	Monthly Period = "monthly"
)

// Bounds returns the start of the period that holds now, and of the next.
func (p Period) Bounds(now time.Time, zone *time.Location) (start, end time.Time) {
	y, m, d := now.In(zone).Date()
	if p == Monthly {
		return midnight(y, m, 1, zone), midnight(y, m+1, 1, zone)
	}
	return midnight(y, m, d, zone), midnight(y, m, d+1, zone)
}

// midnight is a day's first instant. Some zones change their clocks at
// midnight, which then comes twice or not at all.
func midnight(y int, m time.Month, d int, zone *time.Location) time.Time {
	day := time.Date(y, m, d, 12, 0, 0, 0, zone)
	t := time.Date(y, m, d, 0, 0, 0, 0, zone)
	start, end := t.ZoneBounds()
	if t.Day() != day.Day() {
		return end
	}
	if before := start.Add(-time.Second); !start.IsZero() && before.YearDay() == t.YearDay() && before.Year() == t.Year() {
		_, offset := before.Zone()
		return time.Date(y, m, d, 0, 0, 0, 0, time.FixedZone("", offset)).In(zone)
	}
	return t
}

// Account is where one cap stands.
type Account struct {
	// Job is empty for the cap on all jobs.
	Job    string `json:"job,omitempty"`
	Period Period `json:"period"`
	// Cap is zero when there is none.
	Cap   job.Money `json:"cap_usd"`
	Spent job.Money `json:"spent_usd"`
	// Reserved is held for runs that are under way.
	Reserved job.Money `json:"reserved_usd"`
	ResetsAt time.Time `json:"resets_at"`
	// Projected is set on the month of all jobs, in reports.
	Projected job.Money `json:"projected_usd,omitempty"`
}

// Name is the cap as people know it, such as "the daily cap of $10.00".
func (a Account) Name() string {
	if a.Job == "" {
		return fmt.Sprintf("the %s cap of %s", a.Period, a.Cap)
	}
	return fmt.Sprintf("%s's %s cap of %s", a.Job, a.Period, a.Cap)
}

// Remedy says how to raise the cap.
func (a Account) Remedy() string {
	table := "budget"
	if a.Job != "" {
		table = "jobs." + a.Job
	}
	return fmt.Sprintf("Wait for the reset, or raise %s_usd in [%s].", a.Period, table)
}

// Near reports whether 80% of the cap is spent.
func (a Account) Near() bool { return a.Cap > 0 && a.Spent*5 >= a.Cap*4 }

// Fit is whether a reservation can be made.
type Fit int

// The answers, from best to worst.
const (
	Fits Fit = iota
	// Later means that it may fit once the runs under way have settled.
	Later
	// Spent means that it cannot fit before the cap resets.
	Spent
)

// Check returns the worst answer of any account, and that account.
func Check(amount job.Money, accounts []Account) (Fit, Account) {
	fit, worst := Fits, Account{}
	for _, a := range accounts {
		switch {
		case a.Cap == 0:
		case a.Spent+amount > a.Cap:
			if fit < Spent || a.ResetsAt.After(worst.ResetsAt) {
				fit, worst = Spent, a
			}
		case a.Spent+a.Reserved+amount > a.Cap && fit == Fits:
			fit, worst = Later, a
		}
	}
	return fit, worst
}

// Abandoned returns what to charge for a run whose owner died. An attempt that
// was under way may have gone on spending, so then the whole reservation counts.
func Abandoned(r *job.Run, reserved job.Money) (charge job.Money, estimated bool) {
	if n := len(r.Attempts); r.Kind == job.KindAgent && n > 0 && r.Attempts[n-1].EndedAt == nil {
		return max(r.Cost, reserved), true
	}
	return r.Cost, r.CostEstimated
}

// Week is the span over which the pace of spending is taken.
const Week = 7 * 24 * time.Hour

// Project extends the month's spend to its end, at the pace of the last
// week's. Days before the first charge do not dilute that pace.
func Project(month Account, lastWeek job.Money, firstCharge, now time.Time) job.Money {
	span := min(max(now.Sub(firstCharge), 24*time.Hour), Week)
	return month.Spent + job.Dollars(lastWeek.Dollars()*float64(month.ResetsAt.Sub(now))/float64(span))
}
