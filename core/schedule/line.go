package schedule

import (
	"time"

	"github.com/robfig/cron/v3"
)

// line is one cron expression, with a bit for each value of each field.
type line struct {
	seconds, minutes, hours uint64
	days, months            uint64
	// fromEnd has bit n for n days before the month's last.
	fromEnd uint64
	// weekdays has seven bits, Sunday first, for each of a month's five weeks,
	// and then seven for its last seven days.
	weekdays uint64
	// either is cron's rule that a day need match only one of the two day
	// fields, which holds unless one of them begins with a star.
	either bool
}

const (
	everyHour = 1<<24 - 1
	everyWeek = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28
	lastWeek  = 5
)

func has(set uint64, n int) bool { return set>>n&1 == 1 }

// realTime reports whether the line runs in every hour. It then keeps its pace
// through a change of the clocks, rather than firing once for each wall time.
func (l *line) realTime() bool { return l.hours == everyHour }

// first returns the line's first slot in a range of instants, or never.
func (l *line) first(zone *time.Location, from, to int64) int64 {
	for sp := range spans(zone, from, to) {
		wall := max(from, sp.start) + sp.offset
		// Wall times that the change skipped are due as the span starts;
		// those that it repeats have had their turn.
		if !l.realTime() && (from <= sp.start || wall < sp.reached) {
			wall = sp.reached
		}
		if match := l.firstWall(wall, sp.end+sp.offset); match != never {
			return max(match-sp.offset, sp.start)
		}
	}
	return never
}

// firstWall returns the first match in a range of wall times, or never.
func (l *line) firstWall(from, to int64) int64 {
	// robfig/cron is given only the time of day, in UTC. It has no L or #, looks
	// just five years ahead, and goes wrong where the clocks change.
	const all = ^uint64(0)
	clock := cron.SpecSchedule{Second: l.seconds, Minute: l.minutes, Hour: l.hours, Dom: all, Month: all, Dow: all, Location: time.UTC}
	for midnight := floor(from, day); midnight < to; midnight += day {
		if !l.onDay(midnight) {
			continue
		}
		if match := clock.Next(time.Unix(max(from, midnight)-1, 0).UTC()).Unix(); match < min(midnight+day, to) {
			return match
		}
	}
	return never
}

// onDay reports whether the line fires on the date of a wall time.
func (l *line) onDay(wall int64) bool {
	t := time.Unix(wall, 0).UTC()
	year, month, date := t.Date()
	if !has(l.months, int(month)) {
		return false
	}
	left := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day() - date
	weekday := int(t.Weekday())
	byDate := has(l.days, date) || has(l.fromEnd, left)
	byWeekday := has(l.weekdays, (date-1)/7*7+weekday) || left < 7 && has(l.weekdays, lastWeek*7+weekday)
	if l.either {
		return byDate || byWeekday
	}
	return byDate && byWeekday
}

// floor rounds n down to a multiple of unit, also before 1970.
func floor(n, unit int64) int64 { return n - (n%unit+unit)%unit }
