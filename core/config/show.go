package config

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/orchestrator/core/text"
)

func quoteIfSet(s string) string {
	if s == "" {
		return ""
	}
	return text.TOMLString(s)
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
		return text.TOMLString(d.String())
	}
	s := ""
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		if d >= unit {
			s += strconv.Itoa(int(d/unit)) + "dhms"[i:i+1]
			d %= unit
		}
	}
	return text.TOMLString(s)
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
		entries[i] = text.TOMLKey(name) + " = " + show(name, table[name])
	}
	return entries
}

func showTable(entries ...string) string {
	if len(entries) == 0 {
		return ""
	}
	return "{ " + strings.Join(entries, ", ") + " }"
}
