package schedule

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/text"
)

// Limits that keep a mistake, such as a pasted file, from costing time.
const (
	maxExpressions = 100
	maxLength      = 1000
)

var shorthands = map[string]string{
	"@yearly":   "0 0 1 1 *",
	"@annually": "0 0 1 1 *",
	"@monthly":  "0 0 1 * *",
	"@weekly":   "0 0 * * 0",
	"@daily":    "0 0 * * *",
	"@midnight": "0 0 * * *",
	"@hourly":   "0 * * * *",
}

// Parse reads a job's expressions. A nil zone is the machine's. The error
// quotes the first bad expression and says what to write instead.
func Parse(expressions []string, zone *time.Location) (*Schedule, error) {
	if len(expressions) == 0 {
		return nil, errors.New(`the list is empty; add an expression such as "0 2 * * *", or leave schedule out to run the job by hand`)
	}
	if len(expressions) > maxExpressions {
		return nil, fmt.Errorf("the list has %d expressions and the limit is %d; join some with commas, as in \"0 6,18 * * *\"", len(expressions), maxExpressions)
	}
	if zone == nil {
		zone = time.Local
	}
	s := &Schedule{zone: zone}
	for _, expression := range expressions {
		if err := s.add(expression); err != nil {
			return nil, fmt.Errorf("%q: %w", text.Line(expression, 60), err)
		}
	}
	return s, nil
}

func (s *Schedule) add(expression string) error {
	if len(expression) > maxLength {
		return fmt.Errorf("it is longer than the limit of %d characters; use ranges and steps, as in 0-30/5", maxLength)
	}
	words := strings.Fields(expression)
	if len(words) == 0 {
		return errors.New(`it is empty; write an expression such as "0 2 * * *", or leave schedule out to run the job by hand`)
	}
	head := strings.ToLower(words[0])
	switch {
	case strings.HasPrefix(head, "tz="), strings.HasPrefix(head, "cron_tz="):
		_, name, _ := strings.Cut(words[0], "=")
		return fmt.Errorf("the zone has a key of its own; remove %q and set timezone = %q", words[0], name)
	case head == "@every":
		return s.addPeriod(strings.Join(words[1:], " "))
	case head == "@reboot" || shorthands[head] != "":
		if len(words) > 1 {
			return fmt.Errorf(`%s takes nothing after it; for a time of day write five fields, as in "30 2 * * *" for 02:30`, head)
		}
		if head == "@reboot" {
			s.reboot = true
			return nil
		}
		words = strings.Fields(shorthands[head])
	case head[0] == '@' || head == "every" || len(words) == 1:
		return notCron(words)
	}
	l, err := parseLine(words)
	if err == nil && !slices.Contains(s.lines, l) {
		s.lines = append(s.lines, l)
	}
	return err
}

func (s *Schedule) addPeriod(duration string) error {
	d, err := ParseDuration(duration)
	if err != nil {
		return err
	}
	if d < time.Second || d%time.Second != 0 {
		return fmt.Errorf(`the period must be a whole number of seconds, at least one; write "@every %s"`, max(d.Round(time.Second), time.Second))
	}
	if period := int64(d / time.Second); !slices.Contains(s.periods, period) {
		s.periods = append(s.periods, period)
	}
	return nil
}

// notCron guesses what was meant by words that are not cron fields.
func notCron(words []string) error {
	whole := strings.ToLower(strings.Join(words, " "))
	if period := strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(whole, "@"), "every")); period != "" {
		if _, err := ParseDuration(period); err == nil {
			return fmt.Errorf("for an interval write %q", "@every "+period)
		}
	}
	if at, ok := parseClock(whole); ok {
		return fmt.Errorf(`for every day at that time write "%d %d * * *"`, at%60, at/60%24)
	}
	names := append(slices.Sorted(maps.Keys(shorthands)), "@reboot")
	if near := text.Suggest("@"+strings.TrimPrefix(whole, "@"), names); near != "" {
		return fmt.Errorf("did you mean %q?", near)
	}
	return fmt.Errorf(`write five fields such as "30 2 * * *", an interval such as "@every 10m", or one of %s`, strings.Join(names, ", "))
}

func parseLine(words []string) (line, error) {
	if slices.ContainsFunc(words, func(w string) bool { return w[0] == ',' || w[len(w)-1] == ',' }) {
		return line{}, errors.New("a comma needs a value on each side and no space, as in 1,15")
	}
	note := ""
	switch len(words) {
	case 5:
		words = append([]string{"0"}, words...)
	case 6:
		note = " (of six fields, the first is the second)"
	default:
		return line{}, fmt.Errorf(`it has %s; write five (minute, hour, day of month, month, weekday) as in "30 2 * * *", or six with the second first`, text.Count(len(words), "field"))
	}
	var l line
	var errs [6]error
	l.seconds, errs[0] = secondField.parse(words[0])
	l.minutes, errs[1] = minuteField.parse(words[1])
	l.hours, errs[2] = hourField.parse(words[2])
	l.days, l.fromEnd, errs[3] = parseDays(words[3])
	l.months, errs[4] = monthField.parse(words[4])
	l.weekdays, errs[5] = parseWeekdays(words[5])
	for _, err := range errs {
		if err != nil {
			return line{}, fmt.Errorf("%w%s", err, note)
		}
	}
	l.either = !strings.ContainsAny(words[3][:1]+words[5][:1], "*?")

	// Within 28 years of 1970 every date falls on every weekday.
	if l.firstWall(0, 28*366*day) == never {
		return line{}, errors.New("it never fires, because no month it names has such a day; choose another day, or L for a month's last")
	}
	return l, nil
}
