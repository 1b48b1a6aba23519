package text

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Suggest returns the candidate that word is most likely a slip for, or "".
func Suggest(word string, candidates []string) string {
	best, bestDistance := "", min(len(word)/3+1, 3)+1
	for _, c := range candidates {
		if max(len(c)-len(word), len(word)-len(c)) >= bestDistance {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(c)); d < bestDistance {
			best, bestDistance = c, d
		}
	}
	return best
}

// Duration writes d as the configuration would, to two units: 2m14s, 1h30m, 7d.
func Duration(d time.Duration) string {
	if d < time.Second {
		return d.Round(time.Millisecond).String()
	}
	if d < 10*time.Second {
		return d.Round(100 * time.Millisecond).String()
	}
	sizes := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}
	i := 0
	for d < sizes[i] {
		i++
	}
	s := fmt.Sprintf("%d%c", d/sizes[i], "dhms"[i])
	if rest := d % sizes[i]; i+1 < len(sizes) && rest >= sizes[i+1] {
		s += fmt.Sprintf("%d%c", rest/sizes[i+1], "dhms"[i+1])
	}
	return s
}

// Instant writes t for a message, as the clocks of a zone show it.
func Instant(t time.Time, zone *time.Location) string {
	return t.In(zone).Format("Mon 2 Jan 15:04 MST")
}

// Count writes a number with its noun: "1 slot", "3 slots".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Line makes untrusted text one plain line of at most width characters.
func Line(s string, width int) string {
	if limit := 8 * width; len(s) > limit {
		s = s[:limit] + "…"
	}
	s = strings.Join(strings.FieldsFunc(Plain(s), unicode.IsSpace), " ")
	if utf8.RuneCountInString(s) <= width {
		return s
	}
	return string([]rune(s)[:width-1]) + "…"
}
