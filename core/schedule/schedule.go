// Package schedule turns cron expressions into slots: the instants, in whole
// seconds, at which a job is due. Slots depend only on the wall clock and the
// zone, so they are the same on time, after sleep and on every machine.
package schedule

import (
	"math"
	"slices"
	"time"
)

// Inside the package an instant is Unix seconds, a wall time is an instant plus
// the zone's offset, and a range includes its start and not its end.
const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
	never  = math.MaxInt64 / 2 // leaves room to add an offset
)

// Schedule is the union of a job's expressions. It is immutable.
type Schedule struct {
	zone    *time.Location
	lines   []line
	periods []int64 // of each @every, in seconds
	reboot  bool
}

// Reboot reports whether one of the expressions is @reboot.
func (s *Schedule) Reboot() bool { return s.reboot }

// DayAndWeekday reports whether an expression names both days of the month and
// weekdays, so that it fires on either. People often expect it to need both.
func (s *Schedule) DayAndWeekday() bool {
	return slices.ContainsFunc(s.lines, func(l line) bool { return l.either })
}

// Next returns the first slot strictly after the given time, in the schedule's
// zone, or the zero time if there is none. The slots of @every lie one, two or
// more periods after anchor.
func (s *Schedule) Next(after, anchor time.Time) time.Time {
	return s.time(s.first(after.Unix()+1, never, anchor.Unix()))
}

// Due sums up the slots in a range.
type Due struct {
	Count int
	// Previous is the slot before Latest; it is set when Count is over 1.
	First, Previous, Latest time.Time
}

// Due returns the slots after cursor, up to and including now. Its cost grows
// with the days in between, not with the slots.
func (s *Schedule) Due(cursor, now, anchor time.Time) Due {
	end, origin := now.Unix()+1, anchor.Unix()
	first := s.first(cursor.Unix()+1, end, origin)
	if first == never {
		return Due{}
	}
	latest := s.last(first, end, origin)
	due := Due{Count: 1, First: s.time(first), Latest: s.time(latest)}
	if latest != first {
		due.Count = int(s.count(first, end, origin))
		due.Previous = s.time(s.last(first, latest, origin))
	}
	return due
}

// Most returns the number of slots at or after from and before to. For @every
// it is the most that any anchor gives. @reboot adds none.
func (s *Schedule) Most(from, to time.Time) int {
	start, end := from.Add(time.Second-1).Unix(), to.Add(time.Second-1).Unix()
	if end <= start {
		return 0
	}
	n := (&Schedule{zone: s.zone, lines: s.lines}).count(start, end, 0)
	for _, period := range s.periods {
		n += (end - start + period - 1) / period
	}
	return int(n)
}

func (s *Schedule) time(instant int64) time.Time {
	if instant == never {
		return time.Time{}
	}
	return time.Unix(instant, 0).In(s.zone)
}

// first returns the first slot in a range, or never.
func (s *Schedule) first(from, to, anchor int64) int64 {
	best := to
	for _, period := range s.periods {
		best = min(best, beat(from, anchor, period))
	}
	for i := range s.lines {
		best = min(best, s.lines[i].first(s.zone, from, best))
	}
	if best >= to {
		return never
	}
	return best
}

// last returns the last slot before to, by bisection from a known slot.
func (s *Schedule) last(slot, to, anchor int64) int64 {
	for slot+1 < to {
		middle := slot + (to-slot)/2
		if later := s.first(middle, to, anchor); later != never {
			slot = later
		} else {
			to = middle
		}
	}
	return slot
}

// beat returns the first slot of an @every at or after from.
func beat(from, anchor, period int64) int64 {
	return anchor + max(1, (from-anchor+period-1)/period)*period
}
