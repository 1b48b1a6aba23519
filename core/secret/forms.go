package secret

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// forms returns the ways in which a program may print value.
func forms(value string) []string {
	parts := strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })
	if len(parts) > 1 {
		parts = append(parts, value)
	}
	var all []string
	for _, part := range parts {
		if part = strings.TrimSpace(part); len(part) >= MinMasked {
			all = append(all, part)
			all = append(all, jsonForms(part)...)
			all = append(all, urlForms(part)...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// jsonForms are s inside a JSON string as Go, JavaScript, Python and PHP write it.
func jsonForms(s string) []string {
	encode := func(escapeHTML bool) string {
		var b strings.Builder
		e := json.NewEncoder(&b)
		e.SetEscapeHTML(escapeHTML)
		_ = e.Encode(s) // Any string can be encoded.
		return b.String()[1 : b.Len()-len("\"\n")]
	}
	minimal := encode(false)
	var ascii []byte
	for _, unit := range utf16.Encode([]rune(minimal)) {
		if unit < utf8.RuneSelf {
			ascii = append(ascii, byte(unit))
		} else {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	return []string{encode(true), minimal, string(ascii), strings.ReplaceAll(string(ascii), "/", `\/`)}
}

// urlForms are s in a query, a path and a password, and as JavaScript's
// encodeURIComponent and Python's quote write it.
func urlForms(s string) []string {
	query := url.QueryEscape(s)
	strict := strings.ReplaceAll(query, "+", "%20")
	return []string{
		query, strict, url.PathEscape(s), url.User(s).String(),
		strings.NewReplacer("%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*").Replace(strict),
		strings.ReplaceAll(strict, "%2F", "/"),
	}
}
