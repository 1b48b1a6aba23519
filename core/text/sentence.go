package text

import (
	"strings"
	"unicode"

	"example.com/orchestrator/core/job"
)

// Sentence writes an error as a verdict's message: with a full stop, and with
// a capital unless it starts with a name or a path.
func Sentence(err error) string { return sentence(err.Error()) }

func sentence(s string) string {
	s = strings.TrimSpace(s)
	word, _, _ := strings.Cut(s, " ")
	if word != "" && !strings.ContainsFunc(word, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLower(r) }) {
		s = strings.ToUpper(s[:1]) + s[1:]
	}
	// A full stop after a command to copy would become part of it.
	if strings.HasSuffix(s, ".") || strings.Contains(s, ": orchestrator ") {
		return s
	}
	return s + "."
}

// Verdict makes a failure of an error that gives its cause and then its fix.
func Verdict(reason job.Reason, err error) job.Verdict {
	cause, fix, found := strings.Cut(err.Error(), ". ")
	if !found {
		cause, fix, found = strings.Cut(err.Error(), "; ")
	}
	v := job.Fail(reason, "%s", sentence(cause))
	if found {
		v.Remedy = sentence(fix)
	}
	return v
}
