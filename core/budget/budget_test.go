package budget_test

import (
	"testing"
	"time"
	_ "time/tzdata"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/job"
)

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestDaysWhoseMidnightIsOdd(t *testing.T) {
	for _, c := range []struct{ why, zone, now, start, end string }{
		{"no midnight", "America/Sao_Paulo", "2018-11-04T15:00:00Z", "2018-11-04T03:00:00Z", "2018-11-05T02:00:00Z"},
		{"no midnight, east of Greenwich", "Asia/Beirut", "2024-03-31T12:00:00Z", "2024-03-30T22:00:00Z", "2024-03-31T21:00:00Z"},
		{"two midnights", "America/Havana", "2024-11-03T05:30:00Z", "2024-11-03T04:00:00Z", "2024-11-04T05:00:00Z"},
		{"two midnights, east of Greenwich", "Asia/Amman", "2021-10-29T12:00:00Z", "2021-10-28T21:00:00Z", "2021-10-29T22:00:00Z"},
		{"the last hour twice", "America/Santiago", "2024-04-07T03:30:00Z", "2024-04-06T03:00:00Z", "2024-04-07T04:00:00Z"},
		{"no next day", "Pacific/Apia", "2011-12-29T22:00:00Z", "2011-12-29T10:00:00Z", "2011-12-30T10:00:00Z"},
	} {
		now, _ := time.Parse(time.RFC3339, c.now)
		start, end := budget.Daily.Bounds(now, zone(t, c.zone))
		if got, want := start.UTC().Format(time.RFC3339)+" "+end.UTC().Format(time.RFC3339), c.start+" "+c.end; got != want {
			t.Errorf("%s: got %s, want %s", c.why, got, want)
		}
	}
}

// Each period must begin where the last ended, at the instant that the date changes.
func TestPeriodsTileTheYears(t *testing.T) {
	for _, name := range []string{
		"UTC", "Europe/Berlin", "America/Sao_Paulo", "America/Havana", "America/Santiago", "America/Asuncion", "America/Nuuk",
		"Atlantic/Azores", "Africa/Cairo", "Asia/Beirut", "Asia/Amman", "Asia/Tehran", "Australia/Lord_Howe", "Pacific/Apia",
	} {
		zone := zone(t, name)
		for period, layout := range map[budget.Period]string{budget.Daily: time.DateOnly, budget.Monthly: "2006-01"} {
			date := func(t time.Time) string { return t.In(zone).Format(layout) }
			for at := time.Date(2011, 1, 1, 0, 0, 0, 0, zone); at.Year() < 2032; {
				start, end := period.Bounds(at, zone)
				last := end.Add(-time.Millisecond)
				again, _ := period.Bounds(last, zone)
				if !start.Equal(at) || !again.Equal(at) || !end.After(at) || date(last) != date(at) || date(end) == date(at) {
					t.Fatalf("%s, %s: %s is in %s to %s", name, period, at, start, end)
				}
				at = end
			}
		}
	}
}

func TestCheck(t *testing.T) {
	today, month := time.Unix(100, 0), time.Unix(200, 0)
	daily := func(spent, reserved job.Money) budget.Account {
		return budget.Account{Period: budget.Daily, Cap: 10, Spent: spent, Reserved: reserved, ResetsAt: today}
	}
	spentMonth := budget.Account{Period: budget.Monthly, Cap: 50, Spent: 49, ResetsAt: month}
	for why, c := range map[string]struct {
		accounts []budget.Account
		fit      budget.Fit
		blame    budget.Period
	}{
		"no cap":                    {[]budget.Account{{Spent: job.Dollar}}, budget.Fits, ""},
		"exactly":                   {[]budget.Account{daily(5, 3)}, budget.Fits, ""},
		"reserved":                  {[]budget.Account{daily(5, 4)}, budget.Later, budget.Daily},
		"spent":                     {[]budget.Account{daily(9, 0)}, budget.Spent, budget.Daily},
		"waiting would not help":    {[]budget.Account{daily(5, 4), spentMonth}, budget.Spent, budget.Monthly},
		"the later reset is blamed": {[]budget.Account{spentMonth, daily(9, 0)}, budget.Spent, budget.Monthly},
	} {
		if fit, account := budget.Check(2, c.accounts); fit != c.fit || account.Period != c.blame {
			t.Errorf("%s: got %d and %q", why, fit, account.Period)
		}
	}
}

func TestProjection(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Date(2030, time.April, 21, 0, 0, 0, 0, time.UTC)
	month := budget.Account{Spent: 20 * job.Dollar, ResetsAt: now.Add(10 * day)}
	for inUse, want := range map[time.Duration]job.Money{time.Minute: 160 * job.Dollar, 2 * day: 90 * job.Dollar, 50 * day: 40 * job.Dollar} {
		if got := budget.Project(month, 14*job.Dollar, now.Add(-inUse), now); got != want {
			t.Errorf("in use for %s: got %s, want %s", inUse, got, want)
		}
	}
}
