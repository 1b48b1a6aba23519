package inbox

import (
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// longestStem leaves room in a name of 255 bytes for a run's id and an extension.
const longestStem = 200

// isTask reports whether a name is that of a task, rather than a file that is
// hidden, unfinished, or left by an editor or a sync program.
func isTask(name string) bool {
	lower := strings.ToLower(name)
	switch {
	case !isName(name), strings.HasPrefix(name, "."), strings.HasPrefix(name, "~$"):
		return false
	case strings.Contains(lower, ".sync-conflict-"), strings.Contains(lower, "conflicted copy"):
		return false // the same task a second time
	}
	return hasTaskExt(name)
}

func hasTaskExt(name string) bool {
	ext := filepath.Ext(name)
	return strings.EqualFold(ext, ".md") || strings.EqualFold(ext, ".txt")
}

// isName reports whether name is one element of a path.
func isName(name string) bool {
	return name != "." && filepath.IsLocal(name) && filepath.Base(name) == name
}

func stem(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }

// shorten cuts a stem to longestStem bytes, between characters.
func shorten(stem string) string {
	if len(stem) <= longestStem {
		return stem
	}
	n := longestStem
	for n > 0 && !utf8.RuneStart(stem[n]) {
		n--
	}
	return stem[:n]
}

// tagged is the name that a task goes by when its own is taken.
func (t Task) tagged() string {
	return shorten(stem(t.Name)) + "." + t.RunID + filepath.Ext(t.Name)
}
