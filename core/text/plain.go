package text

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// Removing the control characters is what makes text safe. Whole sequences go
// first only so that coloured output does not leave "[31m" behind.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|[()][0-~])`)
})

// Plain removes all that could steer a terminal or reorder what a reader sees:
// escape sequences, control characters other than newline and tab, and
// direction overrides. Invalid UTF-8 becomes U+FFFD.
func Plain(s string) string {
	if strings.Contains(s, "\x1b") {
		s = escapes().ReplaceAllString(s, "")
	}
	return strings.Map(func(r rune) rune {
		if r >= ' ' && r < 0x7f || r == '\n' || r == '\t' {
			return r
		}
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, s)
}
