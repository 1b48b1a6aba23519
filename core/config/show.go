package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/BurntSushi/toml"
)

// quote writes a TOML string on one line, safe to print.
func quote(s string) string {
	plain := func(r rune) bool { return unicode.IsPrint(r) && r != '\'' }
	if strings.ContainsAny(s, `\"`) && !strings.ContainsFunc(s, func(r rune) bool { return !plain(r) }) {
		return "'" + s + "'"
	}
	var b strings.Builder
	b.Grow(len(s) + 2)
	b.WriteByte('"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r == '\n':
			b.WriteString(`\n`)
		case unicode.IsPrint(r):
			b.WriteRune(r)
		default:
			fmt.Fprintf(&b, `\U%08X`, r)
		}
	}
	b.WriteByte('"')
	return b.String()
}

func quoteIfSet(s string) string {
	if s == "" {
		return ""
	}
	return quote(s)
}

// fingerprint stands for text that is too long or too private to show, and
// changes when it does.
func fingerprint(s string) string {
	sum := sha256.Sum256([]byte(s))
	return "sha256:" + hex.EncodeToString(sum[:4])
}

// showDuration is exact, unlike text.Duration: any change must show in a snapshot.
func showDuration(d time.Duration) string {
	if d%time.Second != 0 || d == 0 {
		return quote(d.String())
	}
	s := ""
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		if d >= unit {
			s += strconv.Itoa(int(d/unit)) + "dhms"[i:i+1]
			d %= unit
		}
	}
	return quote(s)
}

func showList[V any](list []V, show func(V) string) string {
	items := make([]string, len(list))
	for i, v := range list {
		items[i] = show(v)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func showEntries[V any](table map[string]V, show func(name string, v V) string) []string {
	entries := slices.Sorted(maps.Keys(table))
	for i, name := range entries {
		entries[i] = toml.Key{name}.String() + " = " + show(name, table[name])
	}
	return entries
}

func showTable(entries ...string) string {
	if len(entries) == 0 {
		return ""
	}
	return "{ " + strings.Join(entries, ", ") + " }"
}
