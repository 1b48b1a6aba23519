package schedule

import (
	"iter"
	"math/bits"
)

// count returns the number of slots in a range of instants. An instant that
// several expressions name is one slot.
func (s *Schedule) count(from, to, anchor int64) int64 {
	if len(s.lines) == 0 && len(s.periods) == 1 {
		period := s.periods[0]
		return (beat(to, anchor, period) - beat(from, anchor, period)) / period
	}
	var n int64
	for sp := range spans(s.zone, from, to) {
		start := max(from, sp.start)
		// A span's first second also stands for any wall times that were skipped.
		if s.first(start, start+1, anchor) != never {
			n++
		}
		low, high := start+1+sp.offset, sp.end+sp.offset
		fresh := min(max(low, sp.reached), high)
		n += s.countWall(low, fresh, anchor+sp.offset, true)
		n += s.countWall(fresh, high, anchor+sp.offset, false)
	}
	return n
}

// countWall counts the matches in a range of wall times, a day at a time.
func (s *Schedule) countWall(from, to, anchor int64, repeated bool) int64 {
	var n int64
	var today []*line
	for midnight := floor(from, day); midnight < to; midnight += day {
		today = today[:0]
		for i := range s.lines {
			if l := &s.lines[i]; (!repeated || l.realTime()) && l.onDay(midnight) {
				today = append(today, l)
			}
		}
		low, high := max(from-midnight, 0), min(to-midnight, day)
		switch {
		case len(s.periods) > 0 || len(today) > 1:
			n += countUnion(today, s.periods, low, high, anchor-midnight)
		case len(today) == 1:
			n += today[0].before(high) - today[0].before(low)
		}
	}
	return n
}

// countUnion counts the seconds in a part of one day that any line or period names.
func countUnion(lines []*line, periods []int64, from, to, anchor int64) int64 {
	var minutes [day / minute]uint64
	for _, l := range lines {
		for h := range members(l.hours) {
			for m := range members(l.minutes) {
				minutes[h*60+m] |= l.seconds
			}
		}
	}
	for _, period := range periods {
		var comb uint64
		for second := int64(0); second < minute; second += period {
			comb |= 1 << second
		}
		for at := beat(from, anchor, period); at < to; at = beat(floor(at, minute)+minute, anchor, period) {
			minutes[at/minute] |= comb << (at % minute)
		}
	}
	var n int64
	for start := floor(from, minute); start < to; start += minute {
		seconds := minutes[start/minute]
		n += below(seconds, min(to-start, minute)) - below(seconds, max(from-start, 0))
	}
	return n
}

// before counts the line's times of day that are earlier than a second of the day.
func (l *line) before(second int64) int64 {
	h, m := second/hour, second%hour/minute
	perMinute := below(l.seconds, 60)
	n := below(l.hours, h) * below(l.minutes, 60) * perMinute
	if has(l.hours, int(h)) {
		n += below(l.minutes, m) * perMinute
		if has(l.minutes, int(m)) {
			n += below(l.seconds, second%minute)
		}
	}
	return n
}

// below counts the members of a set that are less than n.
func below(set uint64, n int64) int64 { return int64(bits.OnesCount64(set & (1<<n - 1))) }

// members yields the members of a set in rising order.
func members(set uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := set; rest != 0 && yield(bits.TrailingZeros64(rest)); {
			rest &= rest - 1
		}
	}
}
