package notify

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"example.com/orchestrator/plugins/sdk"
)

// message is an event in words. Any part of it may quote an agent.
type message struct {
	title                  string
	verdict, remedy, facts string
	answer                 string
	links                  []sdk.Link
	// tail says that the answer is a command's output, whose end matters most.
	tail bool
	// run is the id of the run that has the whole of it.
	run       string
	shortened bool
}

const (
	// maxTitle is within the least of the services' limits, which is Opsgenie's.
	maxTitle = 125
	maxLinks = 5
	maxLink  = 600
)

func compose(e *sdk.Event, titlePrefix string) message {
	m := message{title: line(titlePrefix+" "+cmp.Or(e.Title, e.Job+" "+e.Kind), maxTitle), verdict: clean(e.Message), remedy: clean(e.Remedy)}
	r := e.Run
	if r == nil {
		return m
	}
	m.verdict, m.remedy = cmp.Or(m.verdict, clean(r.Message)), cmp.Or(m.remedy, clean(r.Remedy))
	m.run, m.facts, m.tail = line(r.ID, 40), line(facts(r), 200), r.Kind == "command"
	if m.answer = clean(r.Result); m.answer == "" && string(r.Output) != "null" {
		m.answer = clean(string(r.Output))
	}
	if m.verdict == m.answer {
		m.verdict = ""
	}
	for _, link := range r.Links {
		if address, ok := webAddress(link.URL); ok && len(m.links) < maxLinks {
			m.links = append(m.links, sdk.Link{Title: cmp.Or(line(link.Title, 80), "Link"), URL: address})
		} else {
			m.shortened = true
		}
	}
	return m
}

// facts is a line such as "bump failed: timeout, 2m14s, $0.31".
func facts(r *sdk.Run) string {
	s := r.Job + " " + r.Status
	if r.Reason != "" {
		s += ": " + r.Reason
	}
	if !r.StartedAt.IsZero() && !r.EndedAt.IsZero() {
		s += ", " + r.EndedAt.Sub(r.StartedAt).Round(time.Second).String()
	}
	switch {
	case r.CostUSD > 0 && r.CostUSD < 0.01:
		s += ", $" + strconv.FormatFloat(r.CostUSD, 'f', -1, 64)
	case r.CostUSD > 0 || r.Kind == "agent":
		s += fmt.Sprintf(", $%.2f", r.CostUSD)
	}
	if r.CostEstimated {
		s += " (estimated)"
	}
	return s
}

// webAddress returns an http or https URL without a password, and without any
// character that some service takes for markup.
func webAddress(raw string) (string, bool) {
	u, err := url.Parse(raw)
	if err != nil || !isHTTP(u) {
		return "", false
	}
	u.User = nil
	var b strings.Builder
	for _, c := range []byte(u.String()) {
		if c <= ' ' || c >= 0x7f || strings.IndexByte("<>()[]{}`*|@\\\"'", c) >= 0 {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String(), b.Len() <= maxLink
}

// write lays the message out in a service's syntax.
func (m message) write(s style) string {
	footer := ""
	switch {
	case m.run != "" && m.shortened:
		footer = "Shortened. For the rest: orchestrator show " + m.run
	case m.run != "":
		footer = "orchestrator show " + m.run
	case m.shortened:
		footer = "Shortened. For the rest: orchestrator status"
	}
	var parts []string
	body := join("\n\n", join("\n", m.verdict, m.remedy), m.answer, join("\n", m.facts, footer))
	if !s.titled || body == "" {
		parts = append(parts, s.inline(m.title))
	}
	if body != "" {
		parts = append(parts, s.block(body))
	}
	for _, link := range m.links {
		parts = append(parts, s.inline(link.Title)+" "+s.link(link.URL))
	}
	return strings.Join(parts, "\n")
}

// fit writes the message within the service's limit. The answer gives way
// first; the verdict, the links and the remedy only if that is not enough.
func (m message) fit(s style) string {
	fits := func() bool { return s.size(m.write(s)) <= s.limit }
	// No character has more than four bytes, so longer text need not be tried.
	most := 4 * s.limit
	if len(m.answer)+len(m.verdict)+len(m.remedy) <= most && fits() {
		return m.write(s)
	}
	m.shortened = true
	trim := func(part *string, tail bool) {
		whole := *part
		if len(whole) <= most && fits() {
			return
		}
		over := sort.Search(min(len(whole), most)+1, func(n int) bool {
			*part = cut(whole, n, tail)
			return !fits()
		})
		*part = cut(whole, max(over-1, 0), tail)
	}
	m.verdict, m.remedy = cut(m.verdict, most, false), cut(m.remedy, most, false)
	trim(&m.answer, m.tail)
	trim(&m.verdict, false)
	for len(m.links) > 0 && !fits() {
		m.links = m.links[:len(m.links)-1]
	}
	trim(&m.remedy, false)
	return m.write(s)
}

// cut keeps at most n bytes of the start of s, or of its end, and marks the gap.
func cut(s string, n int, tail bool) string {
	if n >= len(s) {
		return s
	}
	if tail {
		return "…" + strings.ToValidUTF8(s[len(s)-n:], "")
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n] + "…"
}

func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}

var colours = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`) })

// clean leaves only what can be read, with \n for every kind of line ending.
func clean(s string) string {
	s = colours().ReplaceAllString(strings.ReplaceAll(s, "\r\n", "\n"), "")
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029':
			return '\n'
		case r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			return -1
		}
		return r
	}, s))
}

// line makes s one line of about n bytes at most.
func line(s string, n int) string { return cut(strings.Join(strings.Fields(clean(s)), " "), n, false) }
