package process

import (
	"runtime"
	"slices"
	"strings"
)

// Getenv returns the value that name has last in env, or "".
func Getenv(env []string, name string) string {
	name = foldName(name)
	for _, entry := range slices.Backward(env) {
		if n := nameOf(entry); len(n) < len(entry) && foldName(n) == name {
			return entry[len(n)+1:]
		}
	}
	return ""
}

// Merge returns a new environment with each name once, in the place where it
// came first and with the value that came last.
func Merge(env []string, more ...string) []string {
	merged := make([]string, 0, len(env)+len(more)+1)
	places := make(map[string]int, len(env)+len(more))
	for _, list := range [][]string{env, more} {
		for _, entry := range list {
			name := foldName(nameOf(entry))
			if i, ok := places[name]; ok {
				merged[i] = entry
				continue
			}
			places[name] = len(merged)
			merged = append(merged, entry)
		}
	}
	return merged
}

// nameOf allows for the names such as "=C:" that Windows keeps.
func nameOf(entry string) string {
	if entry == "" {
		return ""
	}
	if i := strings.IndexByte(entry[1:], '='); i >= 0 {
		return entry[:i+1]
	}
	return entry
}

func foldName(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}
