package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// TOMLString writes s as a TOML string on one line that is safe to print. It
// picks the quotes that need no escapes, so that a command or a path reads as it is.
func TOMLString(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		switch {
		case !strings.ContainsAny(s, `"\`):
			return `"` + s + `"`
		case !strings.Contains(s, "'"):
			return "'" + s + "'"
		case !strings.Contains(s, "'''") && s[0] != '\'' && s[len(s)-1] != '\'':
			return "'''" + s + "'''"
		}
	}
	return basic(s)
}

// basic writes s between double quotes. Invalid UTF-8 becomes U+FFFD.
func basic(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch i := strings.IndexRune("\"\\\n\r\t", r); {
		case i >= 0:
			b.WriteString(`\` + `"\nrt`[i:i+1])
		case unicode.IsPrint(r):
			b.WriteRune(r)
		case r <= 0xFFFF:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
	}
	return `"` + b.String() + `"`
}

// TOMLKey writes one part of a key, in quotes only if it needs them.
func TOMLKey(name string) string {
	if name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == "" {
		return name
	}
	return basic(name) // A key cannot have triple quotes.
}
