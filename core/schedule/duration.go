package schedule

import (
	"fmt"
	"math/big"
	"strings"
	"time"
	"unicode"

	"example.com/orchestrator/core/text"
)

// maxDuration leaves room to add a few durations without overflow.
const maxDuration = 36500 * 24 * time.Hour

// ParseDuration reads numbers with units: "90s", "15 min", "1h30m", "1.5 hours",
// "7d". A day is 24 hours. The error says what to write instead.
func ParseDuration(s string) (time.Duration, error) {
	shown := text.Line(s, 40)
	rest := strings.ToLower(strings.TrimSpace(s))
	switch {
	case rest == "":
		return 0, fmt.Errorf("the duration is missing; %s", durationForms)
	case len(rest) > 100:
		return 0, fmt.Errorf("%q is not a duration; %s", shown, durationForms)
	case rest[0] == '-':
		return 0, fmt.Errorf("%q is negative; write a duration without a sign, such as \"15m\"", shown)
	}
	total := new(big.Rat)
	for first := true; rest != ""; first = false {
		var digits, word string
		digits, rest = cutWhile(rest, func(r rune) bool { return r == '.' || r >= '0' && r <= '9' })
		word, rest = cutWhile(rest, unicode.IsLetter)
		amount, ok := new(big.Rat).SetString(digits)
		switch {
		case ok && first && word == "" && rest == "":
			return 0, fmt.Errorf(`%q has no unit; write "%ss" for seconds, "%[2]sm" for minutes or "%[2]sh" for hours`, shown, digits)
		case !ok || word == "":
			return 0, fmt.Errorf("%q is not a duration; %s", shown, durationForms)
		case unit(word) == 0:
			return 0, fmt.Errorf(`%q has the unknown unit %q; use ms, s, m, h, d or w, and days for months and years, as in "30d"`, shown, word)
		}
		total.Add(total, amount.Mul(amount, big.NewRat(int64(unit(word)), 1)))
	}
	if total.Cmp(big.NewRat(int64(maxDuration), 1)) > 0 {
		return 0, fmt.Errorf(`%q is too long; the limit is "36500d"`, shown)
	}
	return time.Duration(new(big.Int).Quo(total.Num(), total.Denom()).Int64()), nil
}

const durationForms = `write a number and a unit, such as "90s", "15m", "1h30m", "1.5h" or "7d"`

// cutWhile splits s after the runes that match, and drops the space between.
func cutWhile(s string, match func(rune) bool) (head, rest string) {
	rest = strings.TrimLeftFunc(s, match)
	return s[:len(s)-len(rest)], strings.TrimSpace(rest)
}

func unit(word string) time.Duration {
	switch word {
	case "ms", "msec", "msecs", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "wk", "wks", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}
