package config

import (
	"math"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/schedule"
)

// Unbounded is the ceiling of a file in which an inbox feeds an agent and no
// cap applies.
const Unbounded = job.Money(math.MaxInt64)

// Ceiling is the most that runs which start by themselves can reserve in a day
// and in a month: the highest among this calendar month and the next, with
// every slot running and using all of its budget_usd, as far as the caps allow.
// @reboot counts as once a day. Runs by hand are bounded by the caps alone.
func (f *File) Ceiling(now time.Time) (day, month job.Money) {
	year, present, _ := now.In(f.Zone).Date()
	for _, m := range []time.Month{present, present + 1} {
		c := calendar{file: f, slots: map[*schedule.Schedule][]float64{}, runs: map[*job.Job][]float64{}}
		days := time.Date(year, m+1, 0, 0, 0, 0, 0, time.UTC).Day()
		for d := range days + 1 {
			c.midnights = append(c.midnights, time.Date(year, m, d+1, 0, 0, 0, 0, f.Zone))
		}
		d, total := c.ceiling()
		day, month = max(day, asMoney(d)), max(month, asMoney(total))
	}
	return day, month
}

// calendar counts runs for each day of one month, in floats so that an inbox
// can be infinite.
type calendar struct {
	file      *File
	midnights []time.Time
	slots     map[*schedule.Schedule][]float64
	runs      map[*job.Job][]float64
}

func (c *calendar) ceiling() (day, month float64) {
	all := make([]float64, len(c.midnights)-1)
	for _, j := range c.file.Jobs {
		if j.Agent == nil {
			continue
		}
		var own float64
		for d, runs := range c.runsOf(j) {
			spend := capped(capped(runs*float64(j.Agent.Budget), j.Agent.Caps.Daily), j.Agent.Caps.Monthly)
			all[d], own = all[d]+spend, own+spend
		}
		month += capped(own, j.Agent.Caps.Monthly)
	}
	var byDays float64
	for _, spend := range all {
		spend = capped(spend, c.file.Budget.Daily)
		day, byDays = max(day, spend), byDays+spend
	}
	month = capped(min(month, byDays), c.file.Budget.Monthly)
	return min(day, month), month
}

func (c *calendar) runsOf(j *job.Job) []float64 {
	if runs, ok := c.runs[j]; ok || !j.Enabled {
		return runs
	}
	runs := make([]float64, len(c.midnights)-1)
	copy(runs, c.slotsOf(c.file.Schedule(j)))
	if leader := c.file.leader(j); leader != nil {
		for d, n := range c.runsOf(leader) {
			runs[d] += n
		}
	}
	if j.Inbox != "" {
		for d := range runs {
			runs[d] = math.Inf(1)
		}
	}
	c.runs[j] = runs
	return runs
}

func (c *calendar) slotsOf(s *schedule.Schedule) []float64 {
	slots, ok := c.slots[s]
	if ok || s == nil {
		return slots
	}
	for d, end := range c.midnights[1:] {
		n := s.Most(c.midnights[d], end)
		if s.Reboot() {
			n++
		}
		slots = append(slots, float64(n))
	}
	c.slots[s] = slots
	return slots
}

func capped(spend float64, limit job.Money) float64 {
	if limit == 0 {
		return spend
	}
	return min(spend, float64(limit))
}

func asMoney(micros float64) job.Money {
	if micros >= float64(Unbounded) {
		return Unbounded
	}
	return job.Money(micros)
}
