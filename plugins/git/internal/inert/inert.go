// Package inert keeps text from an agent or a repository from being read as
// anything but text by a terminal, git, GitHub or GitLab.
package inert

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// gap is a zero-width space: it splits a word for programs and not for readers.
const gap = "\u200b"

// Plain removes control characters, other than newline and tab, and direction overrides.
func Plain(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, s)
}

// Line makes s one plain line of at most width characters.
func Line(s string, width int) string {
	line := []rune(strings.Join(strings.Fields(Plain(s)), " "))
	if len(line) > width {
		line = append(line[:width-1], '…')
	}
	return string(line)
}

// triggers each have two groups, between which the gap goes.
var triggers = sync.OnceValue(func() (all []*regexp.Regexp) {
	for _, pattern := range []string{
		`(\B@)([\pL\pN_])`,     // a mention
		`(?i)([#!]|\bGH-)(\d)`, // a reference to an issue or a merge request
		// A closing keyword, before a link or an outside tracker's key.
		`(?i)\b(c)(los(?:e[sd]?|ing)` + closes, `(?i)\b(f)(ix(?:e[sd]|ing)?` + closes,
		`(?i)\b(r)(esolv(?:e[sd]?|ing)` + closes, `(?i)\b(i)(mplement(?:s|ed|ing)?` + closes,
		`(?m)^([ \t]*)(/\pL|>>>)`, // a quick action; GitLab's quote
		"(``)(`)",                 // the end of a fence
		`(?i)([\[*])((?:skip|no|ci|actions)[ _-]\w+[\]*])`, // [skip ci] and its kin
		`(?im)^([ \t]*[\w-]+-)((?:by|checks)[ \t]*:)`,      // a trailer that credits someone or skips checks
	} {
		all = append(all, regexp.MustCompile(pattern))
	}
	return all
})

const closes = `:?\s*(?:issues?\s+)?(?:\S*://|\[issue:|[a-z][\w]*-\d))`

// Text is Plain, and also defuses mentions, references, closing keywords, quick
// actions and instructions to CI. Those work even where markup does not: in a
// commit message, which a pull request's body becomes when it is squashed.
func Text(s string) string {
	s = Plain(s)
	// Twice, because matches that overlap, as in a run of backticks, hide each other.
	for range 2 {
		for _, trigger := range triggers() {
			s = trigger.ReplaceAllString(s, "${1}"+gap+"${2}")
		}
	}
	return s
}

// Block is Text in a Markdown code block that it cannot end.
func Block(s string) string { return "```text\n" + Text(s) + "\n```" }

// Indented is Text moved in from the margin, where git looks for trailers and patches.
func Indented(s string) string {
	var b strings.Builder
	for line := range strings.SplitSeq(Text(s), "\n") {
		b.WriteString(strings.TrimRight("    "+line, " \t") + "\n")
	}
	return b.String()
}
