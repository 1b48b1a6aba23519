package schedule

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"time"
)

// field is one position of a cron expression.
type field struct {
	name     string
	min, max int
	// unit is what a step would count in an @every; months have none.
	unit string
	// word names a value, in the fields that have names.
	word func(int) string
	// more lists the field's other forms, for errors.
	more string
}

var (
	secondField  = field{name: "second", max: 59, unit: "s"}
	minuteField  = field{name: "minute", max: 59, unit: "m"}
	hourField    = field{name: "hour", max: 23, unit: "h"}
	dayField     = field{name: "day of month", min: 1, max: 31, unit: "d", more: " or L for the last"}
	monthField   = field{name: "month", min: 1, max: 12, word: monthName, more: " or a name such as JAN"}
	weekdayField = field{name: "weekday", max: 7, unit: "d", word: weekdayName, more: " or a name such as MON, MON#2 for the month's second, FRIL for its last"}
)

func monthName(n int) string   { return time.Month(n).String() }
func weekdayName(n int) string { return time.Weekday(n % 7).String() }

// parse reads a list of values, ranges and steps.
func (f *field) parse(list string) (uint64, error) {
	var set uint64
	for item := range strings.SplitSeq(list, ",") {
		values, err := f.parseItem(item)
		if err != nil {
			return 0, err
		}
		set |= values
	}
	return set, nil
}

// parseItem reads one value, range or step.
func (f *field) parseItem(item string) (uint64, error) {
	bounds, stepText, stepped := strings.Cut(item, "/")
	low, high, ok := f.bounds(bounds, stepped)
	step := 1
	if stepped && ok {
		step, ok = number(stepText)
	}
	switch {
	case !ok || step == 0:
		return 0, f.invalid(item)
	case low > high:
		return 0, fmt.Errorf("%s range %s runs backwards; write it in two parts, %d-%d,%d-%d", f.name, bounds, low, f.max, f.min, high)
	case step > f.max-f.min+1:
		fix := "list the values instead"
		if f.unit != "" {
			fix = fmt.Sprintf(`for an even interval write "@every %d%s"`, step, f.unit)
		}
		return 0, fmt.Errorf("%s step %d is longer than the field, which starts again after %d; %s", f.name, step, f.max, fix)
	}
	var values uint64
	for value := low; value <= high; value += step {
		values |= 1 << value
	}
	return values, nil
}

func (f *field) bounds(s string, stepped bool) (low, high int, ok bool) {
	if s == "*" || s == "?" {
		return f.min, f.max, true
	}
	lowText, highText, ranged := strings.Cut(s, "-")
	low, ok = f.value(lowText)
	switch {
	case ranged && ok:
		high, ok = f.value(highText)
		if f == &weekdayField && high == 0 && low > 0 {
			high = 7 // FRI-SUN
		}
	case stepped && f == &weekdayField:
		high = max(low, 6) // MON/2 ends with the week, before Sunday comes again
	case stepped:
		high = f.max
	default:
		high = low
	}
	return low, high, ok
}

// value reads a number, or a name cut to three letters or more.
func (f *field) value(s string) (int, bool) {
	if n, ok := number(s); ok || f.word == nil || len(s) < 3 {
		return n, ok && n >= f.min && n <= f.max
	}
	for n := f.min; n <= f.max; n++ {
		if word := f.word(n); len(s) <= len(word) && strings.EqualFold(word[:len(s)], s) {
			return n, true
		}
	}
	return 0, false
}

func (f *field) invalid(item string) error {
	return fmt.Errorf("%s %q is not valid; write *, a number from %d to %d%s, a range such as 1-5, or a step such as */2", f.name, item, f.min, f.max, f.more)
}

// number reads digits alone, with no sign.
func number(s string) (int, bool) {
	n, err := strconv.ParseUint(s, 10, 31)
	return int(n), err == nil
}

// parseDays reads the day of month, where L is the last and L-2 two days before it.
func parseDays(list string) (days, fromEnd uint64, err error) {
	for item := range strings.SplitSeq(list, ",") {
		rest, last := strings.CutPrefix(strings.ToUpper(item), "L")
		back, ok := number(strings.TrimPrefix(rest, "-"))
		if last && (rest == "" || ok && rest[0] == '-' && back < dayField.max) {
			fromEnd |= 1 << back
			continue
		}
		values, err := dayField.parseItem(item)
		if err != nil {
			return 0, 0, err
		}
		days |= values
	}
	return days, fromEnd, nil
}

// parseWeekdays reads the weekday, where MON#2 is the month's second and FRIL its last.
func parseWeekdays(list string) (uint64, error) {
	var set uint64
	for item := range strings.SplitSeq(list, ",") {
		name, nth, numbered := strings.Cut(item, "#")
		week, _ := number(nth)
		switch {
		case numbered && (week < 1 || week > 5):
			return 0, fmt.Errorf("weekday %q is not valid; after # write 1 to 5, as in MON#2, or write MONL for the month's last", item)
		case numbered:
			week--
		case strings.HasSuffix(item, "L"), strings.HasSuffix(item, "l"):
			name, week = item[:len(item)-1], lastWeek
		default:
			values, err := weekdayField.parseItem(item)
			if err != nil {
				return 0, err
			}
			set |= (values&0x7f | values>>7) * everyWeek
			continue
		}
		weekday, ok := weekdayField.value(name)
		if !ok {
			return 0, weekdayField.invalid(item)
		}
		set |= 1 << (week*7 + weekday%7)
	}
	return set, nil
}

// full reports whether a set has every value of the field.
func (f *field) full(set uint64) bool { return bits.OnesCount64(set) == f.max-f.min+1 }
