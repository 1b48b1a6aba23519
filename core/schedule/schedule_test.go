package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robfig/cron/v3"

	"example.com/orchestrator/core/job"
)

// tick is the oracle's step. Every offset in use is a multiple of it.
const tick = 15 * time.Minute

// rule is an expression, and the same thing said without the parser.
type rule struct {
	expression string
	realTime   bool
	matches    func(wall time.Time) bool
}

func clockIs(times ...string) func(time.Time) bool {
	return func(w time.Time) bool { return slices.Contains(times, w.Format("15:04")) }
}

var rules = []rule{
	{"0 0 * * *", false, clockIs("00:00")},
	{"30 1 * * *", false, clockIs("01:30")},
	{"30 2 * * *", false, clockIs("02:30")},
	{"45 23 * * *", false, clockIs("23:45")},
	{"0 2,3 * * *", false, clockIs("02:00", "03:00")},
	{"*/15 0-3 * * *", false, func(w time.Time) bool { return w.Hour() <= 3 }},
	{"0 */2 * * *", false, func(w time.Time) bool { return w.Minute() == 0 && w.Hour()%2 == 0 }},
	{"15 0 * * SUN", false, func(w time.Time) bool { return w.Weekday() == time.Sunday && clockIs("00:15")(w) }},
	{"0 * * * *", true, func(w time.Time) bool { return w.Minute() == 0 }},
	{"*/30 * * * SAT", true, func(w time.Time) bool { return w.Minute()%30 == 0 && w.Weekday() == time.Saturday }},
}

func wallClock(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), 0, 0, time.UTC)
}

// watch finds slots as a person with a wall clock and a diary would: look every
// quarter of an hour, and do what is written under each time not yet ticked off.
func watch(from, to time.Time, rules ...rule) (slots []time.Time) {
	done := wallClock(from)
	for now := from.Add(tick); !now.After(to); now = now.Add(tick) {
		wall, due := wallClock(now), false
		for _, r := range rules {
			due = due || r.realTime && r.matches(wall)
			for w := done.Add(tick); !r.realTime && !w.After(wall); w = w.Add(tick) {
				due = due || r.matches(w)
			}
		}
		if wall.After(done) {
			done = wall
		}
		if due {
			slots = append(slots, now)
		}
	}
	return slots
}

// eachChange calls check with the days around each change of the clocks in
// every zone, once for zones that change alike.
func eachChange(t *testing.T, check func(from, to time.Time)) {
	seen := map[string]bool{}
	for name := range strings.FieldsSeq(zoneNames) {
		zone := mustZone(t, name)
		// Samoa skipped a whole day in 2011, and 2040 is past every table of changes.
		for _, year := range []int{2011, 2027, 2040} {
			for d := range 53 {
				from := time.Date(year, 1, 1+7*d, 12, 0, 0, 0, time.UTC).In(zone)
				_, before := from.Zone()
				if _, after := from.Add(7 * 24 * time.Hour).Zone(); before == after {
					continue
				}
				for _, offset := from.Zone(); offset == before; _, offset = from.Zone() {
					from = from.Add(tick)
				}
				// Labrador once changed at 00:01, between two of the oracle's looks.
				_, justBefore := from.Add(-time.Second).Zone()
				if key := fmt.Sprint(from.Format(time.RFC3339), before); !seen[key] && justBefore == before {
					seen[key] = true
					check(from.Add(-30*time.Hour), from.Add(30*time.Hour))
				}
			}
		}
	}
	if len(seen) < 150 {
		t.Errorf("only %d changes were found", len(seen))
	}
}

// agree holds Next, Due and Most to a list of slots, from each cursor given.
func agree(t *testing.T, s *Schedule, slots, cursors []time.Time, to, anchor time.Time) {
	t.Helper()
	for _, cursor := range cursors {
		for len(slots) > 0 && !slots[0].After(cursor) {
			slots = slots[1:]
		}
		var want Due
		if n := len(slots); n > 0 {
			want = Due{Count: n, First: slots[0], Latest: slots[n-1]}
			if n > 1 {
				want.Previous = slots[n-2]
			}
			if got := s.Next(cursor, anchor); !got.Equal(want.First) {
				t.Fatalf("%s in %v: after %v comes %v, want %v", s.Describe(), s.zone, cursor, got, want.First)
			}
		}
		if got := s.Due(cursor, to, anchor); got != want {
			t.Fatalf("%s in %v from %v to %v:\n got %v\nwant %v", s.Describe(), s.zone, cursor, to, got, want)
		}
		if got := s.Most(cursor.Add(1), to.Add(1)); got < want.Count || got > want.Count && s.periods == nil {
			t.Fatalf("%s in %v from %v to %v: at most %d of %d", s.Describe(), s.zone, cursor, to, got, want.Count)
		}
	}
}

func TestOnceAndOnlyOnceInEveryZone(t *testing.T) {
	t.Parallel()
	eachChange(t, func(from, to time.Time) {
		change := from.Add(30 * time.Hour)
		cursors := []time.Time{from, change.Add(-time.Hour), change.Add(-time.Millisecond), change, change.Add(tick), change.Add(time.Hour - time.Second), change.Add(time.Hour)}
		for i, r := range rules {
			for _, set := range [][]rule{{r}, {r, rules[(i+6)%len(rules)]}} {
				s := mustParse(t, from.Location().String(), set[0].expression, set[len(set)-1].expression)
				agree(t, s, watch(from, to, set...), cursors, to, from)
			}
		}
	})
}

func TestBerlinAsDocumented(t *testing.T) {
	for _, tc := range []struct{ expression, from, want string }{
		{"30 2 * * *", "2027-03-28T00:00:00+01:00", "28 03:00 CEST, 29 02:30 CEST"},
		{"30 2 * * *", "2027-10-31T00:00:00+02:00", "31 02:30 CEST, 01 02:30 CET"},
		{"30 * * * *", "2027-03-28T01:00:00+01:00", "28 01:30 CET, 28 03:30 CEST"},
		{"30 * * * *", "2027-10-31T02:00:00+02:00", "31 02:30 CEST, 31 02:30 CET"},
		{"0 12 * * *", "2040-12-30T13:00:00+01:00", "31 12:00 CET, 01 12:00 CET"},
	} {
		s := mustParse(t, "Europe/Berlin", tc.expression)
		first := s.Next(at(t, tc.from), time.Time{})
		if got := first.Format("02 15:04 MST, ") + s.Next(first, time.Time{}).Format("02 15:04 MST"); got != tc.want {
			t.Errorf("%q after %s: got %s, want %s", tc.expression, tc.from, got, tc.want)
		}
	}
}

func randomField(r *rand.Rand, low, high int, star string) string {
	a := low + r.IntN(high-low+1)
	b := a + r.IntN(high-a+1)
	return []string{"*", star, fmt.Sprint(a), fmt.Sprintf("%d,%d", b, a), fmt.Sprintf("%d-%d", a, b), fmt.Sprintf("%d-%d/3", a, b), fmt.Sprintf("%d/2", a)}[r.IntN(7)]
}

func TestAgreesWithRobfigInUTC(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	parser := cron.NewParser(cron.Second | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)
	for range 3000 {
		expression := strings.Join([]string{
			randomField(r, 0, 59, "*/7"), randomField(r, 0, 59, "*/11"), randomField(r, 0, 23, "*/5"),
			randomField(r, 1, 28, "?"), randomField(r, 1, 12, "*/2"), randomField(r, 0, 6, "?"),
		}, " ")
		theirs, err := parser.Parse(expression)
		if err != nil {
			t.Fatal(err)
		}
		from := time.Unix(r.Int64N(1<<32), r.Int64N(1e9)).UTC()
		if got, want := mustParse(t, "UTC", expression).Next(from, from), theirs.Next(from); !got.Equal(want) {
			t.Fatalf("%q after %v: got %v, want %v", expression, from, got, want)
		}
	}
}

func TestDueCountsWhatNextVisits(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		var expressions []string
		for range 1 + r.IntN(3) {
			expressions = append(expressions, []string{
				fmt.Sprintf("@every %ds", 5+r.IntN(200)),
				fmt.Sprintf("%d/9 %s %s * * *", r.IntN(60), randomField(r, 0, 59, "*/11"), randomField(r, 0, 4, "*/2")),
			}[r.IntN(2)])
		}
		s := mustParse(t, "Europe/Berlin", expressions...)
		night := at(t, []string{"2027-03-27T22:00:00Z", "2027-10-30T21:00:00Z"}[r.IntN(2)])
		within := func() time.Duration { return time.Duration(r.Int64N(int64(4 * time.Hour))) }
		from, anchor := night.Add(within()), night.Add(within())
		to := from.Add(within())
		var slots []time.Time
		for slot := s.Next(from, anchor); !slot.After(to); slot = s.Next(slot, anchor) {
			slots = append(slots, slot)
		}
		agree(t, s, slots, []time.Time{from, to, to.Add(time.Hour)}, to, anchor)
	}
}

func TestDueOverYears(t *testing.T) {
	from, to := at(t, "2020-01-01T00:00:00Z"), at(t, "2030-01-01T00:00:00Z")
	for _, expressions := range [][]string{{"* * * * * *"}, {"@every 1s"}, {"*/2 * * * * *", "1/2 * * * * *"}} {
		due := mustParse(t, "America/New_York", expressions...).Due(from, to, from)
		if due.Count != int(to.Sub(from).Seconds()) || !due.Latest.Equal(to) || !due.Previous.Equal(to.Add(-time.Second)) {
			t.Errorf("%q: got %v", expressions, due)
		}
	}
}

func TestEveryKeepsItsRhythm(t *testing.T) {
	anchor := at(t, "2027-03-27T09:03:20.5+01:00")
	s := mustParse(t, "Europe/Berlin", "@every 1d")
	if got, want := s.Next(anchor.Add(50*time.Hour), anchor), at(t, "2027-03-30T10:03:20+02:00"); !got.Equal(want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if due := s.Due(anchor.Add(-time.Hour), anchor.Add(time.Hour), anchor); due.Count != 0 {
		t.Errorf("the anchor itself is a slot: %v", due)
	}
}

func TestWindowsInEveryZone(t *testing.T) {
	t.Parallel()
	eachChange(t, func(from, to time.Time) {
		zone := from.Location()
		for _, w := range []job.Window{{Open: 23 * 60, Close: 150}, {Open: 90, Close: 360}, {Open: 120, Close: 150}, {Open: 15, Close: 0}} {
			latest, was, since := wallClock(from), InWindow(w, zone, from), from
			for now := from; now.Before(to); now = now.Add(tick) {
				if wall := wallClock(now); wall.After(latest) {
					latest = wall
				}
				open := (latest.Hour()*60+latest.Minute()-w.Open+1440)%1440 < (w.Close-w.Open+1440)%1440
				if InWindow(w, zone, now) != open {
					t.Fatalf("%v in %v at %v: open should be %v", w, zone, now, open)
				}
				if open == was {
					continue
				}
				got := WindowCloses(w, zone, since)
				if open {
					got = WindowOpens(w, zone, since)
				}
				if !got.Equal(now) {
					t.Fatalf("%v in %v after %v: the edge is at %v, want %v", w, zone, since, got, now)
				}
				was, since = open, now
			}
		}
	})
}

func TestParseWindow(t *testing.T) {
	for s, want := range map[string]string{"23:00-06:00": "23:00-06:00", " 9:30 – 24:00": "09:30-00:00", "00:00-24:00": "00:00-00:00"} {
		if got, err := ParseWindow(s); err != nil || got.String() != want {
			t.Errorf("%q: got %v, %v, want %s", s, got, err, want)
		}
	}
	for _, s := range []string{"", "23:00", "23-6", "11pm-6am", "25:00-06:00", "23:60-06:00", "23:0-06:00", "06:00-06:00", "1:00-2:00-3:00"} {
		if got, err := ParseWindow(s); err == nil {
			t.Errorf("%q was read as %v", s, got)
		}
	}
	if now := time.Now(); !InWindow(job.Window{}, time.UTC, now) || !WindowCloses(job.Window{}, time.UTC, now).IsZero() {
		t.Error("no window must be open and never close")
	}
}

func BenchmarkNext(b *testing.B) {
	s, from := mustParse(b, "Europe/Berlin", "*/5 * * * *"), at(b, "2027-01-01T00:00:00Z")
	for b.Loop() {
		s.Next(from, from)
	}
}

func BenchmarkDueOverTenYears(b *testing.B) {
	s, from := mustParse(b, "Europe/Berlin", "* * * * * *"), at(b, "2027-01-01T00:00:00Z")
	for b.Loop() {
		s.Due(from, from.AddDate(10, 0, 0), from)
	}
}
