package schedule

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/orchestrator/core/text"
)

// Describe says in words when the schedule fires: "at 02:30 on Monday to Friday".
// It is made from the parsed values, so it shows what */45 really does.
func (s *Schedule) Describe() string {
	var parts []string
	for i := range s.lines {
		parts = append(parts, s.lines[i].describe())
	}
	for _, period := range s.periods {
		parts = append(parts, describePeriod(period))
	}
	if s.reboot {
		parts = append(parts, "once after the machine starts")
	}
	return strings.Join(parts, "; ")
}

func describePeriod(seconds int64) string {
	var parts []string
	for i, size := range []int64{day, hour, minute, 1} {
		unit := []string{"day", "hour", "minute", "second"}[i]
		n := seconds / size
		seconds %= size
		switch {
		case n == 1 && seconds == 0 && parts == nil:
			return "every " + unit
		case n > 0:
			parts = append(parts, text.Count(int(n), unit))
		}
	}
	return "every " + strings.Join(parts, " ")
}

func (l *line) describe() string {
	times, days := l.describeTimes(), l.describeDays()
	if days == "" && strings.HasPrefix(times, "at ") && strings.Contains(times, ":") {
		days = "every day"
	}
	if !monthField.full(l.months) {
		days += " in " + join(runs(l.months, monthName), "and")
	}
	return strings.Join(strings.Fields(times+" "+days), " ")
}

func (l *line) describeTimes() string {
	if l.before(day) <= 6 {
		var times []string
		for h := range members(l.hours) {
			for m := range members(l.minutes) {
				for s := range members(l.seconds) {
					at := fmt.Sprintf("%02d:%02d", h, m)
					if l.seconds != 1 {
						at += fmt.Sprintf(":%02d", s)
					}
					times = append(times, at)
				}
			}
		}
		return "at " + join(times, "and")
	}

	var parts []string
	if l.seconds != 1 {
		parts = append(parts, describeSet(l.seconds, &secondField))
	}
	repeats := func() bool { return len(parts) > 0 && strings.HasPrefix(parts[len(parts)-1], "every") }
	if !repeats() || !minuteField.full(l.minutes) {
		parts = append(parts, describeSet(l.minutes, &minuteField))
	}
	if !l.realTime() || !repeats() {
		parts = append(parts, describeSet(l.hours, &hourField))
	}
	if l.seconds == 1 && l.minutes == 1 && repeats() {
		return parts[1]
	}
	words := strings.Join(parts, " of ")
	if !strings.HasPrefix(words, "every") {
		return "at " + words
	}
	return words
}

// describeSet words a second, minute or hour field. It says "every" only of
// values that are evenly spaced all the way round.
func describeSet(set uint64, f *field) string {
	values := slices.Collect(members(set))
	size := f.max + 1
	step := size / len(values)
	even := len(values) > 1 && size%len(values) == 0
	for i, value := range values {
		even = even && value == i*step
	}
	switch {
	case even && step == 1:
		return "every " + f.name
	case even:
		return fmt.Sprintf("every %d %ss", step, f.name)
	case len(values) == 1:
		return fmt.Sprintf("%s %d", f.name, values[0])
	}
	return f.name + "s " + join(runs(set, strconv.Itoa), "and")
}

// describeDays is empty for every day.
func (l *line) describeDays() string {
	dates := runs(l.days, func(n int) string { return "the " + humanize.Ordinal(n) })
	for back := range members(l.fromEnd) {
		if back == 0 {
			dates = append(dates, "the last day")
		} else {
			dates = append(dates, "the "+humanize.Ordinal(back+1)+" day from the end")
		}
	}

	weekly := l.weekdays & 0x7f
	for week := range lastWeek {
		weekly &= l.weekdays >> (7 * week)
	}
	weekdays := runs(weekly&^1|weekly&1<<7, weekdayName) // Sunday last
	for bit := range members(l.weekdays &^ (weekly * everyWeek)) {
		nth := []string{"first", "second", "third", "fourth", "fifth", "last"}[bit/7]
		weekdays = append(weekdays, "the "+nth+" "+weekdayName(bit))
	}

	anyDate, anyWeekday := dayField.full(l.days), bits.OnesCount64(weekly) == 7
	switch {
	case anyDate && anyWeekday, l.either && (anyDate || anyWeekday):
		return ""
	case anyDate:
		return "on " + join(weekdays, "and")
	case anyWeekday && monthField.full(l.months):
		return "on " + join(dates, "and") + " of the month"
	case anyWeekday:
		return "on " + join(dates, "and")
	case l.either:
		return "on " + join(dates, "and") + " of the month and also on " + join(weekdays, "and")
	}
	return "on " + join(dates, "and") + " of the month if it is " + join(weekdays, "or")
}

// runs names a set's members, with three or more in a row as one "a to b".
func runs(set uint64, name func(int) string) []string {
	var names []string
	for set != 0 {
		first := bits.TrailingZeros64(set)
		length := bits.TrailingZeros64(^(set >> first))
		if length < 3 {
			length = 1
			names = append(names, name(first))
		} else {
			names = append(names, name(first)+" to "+name(first+length-1))
		}
		set &^= (1<<length - 1) << first
	}
	return names
}

func join(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}
