package text_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

func check[K comparable](t *testing.T, f func(K) string, cases map[K]string) {
	t.Helper()
	for in, want := range cases {
		if got := f(in); got != want {
			t.Errorf("%#v gave %q, want %q", in, got, want)
		}
	}
}

func TestRead(t *testing.T) {
	check(t, func(in string) string {
		s, err := text.Read(strings.NewReader(in), 12)
		return fmt.Sprint(s, err)
	}, map[string]string{
		"é\r\nb\rc":                    "é\nb\nc<nil>",
		"\xef\xbb\xbfé":                "é<nil>",
		"\xff\xfe\xe9\x00\r\x00\n\x00": "é\n<nil>",
		"\xfe\xff\x00\xe9":             "é<nil>",
		"a\ncaf\xe9":                   "line 2: " + text.ErrEncoding.Error(),
		"a\x00b\x00":                   "line 1: " + text.ErrEncoding.Error(),
		"thirteen byte":                "it is larger than the limit of 12 B",
	})
}

func TestPlain(t *testing.T) {
	check(t, text.Plain, map[string]string{
		"\x1b[1;31mred\x1b[0m\tok\n":               "red\tok\n",
		"\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\": "link",
		"\x1b\x1b[0m[2J\r\b\u009b\u202e\x7f":       "[2J",
		"\xff 👩\u200d💻":                            "\ufffd 👩\u200d💻",
	})
}

func TestLine(t *testing.T) {
	check(t, func(s string) string { return text.Line(s, 6) }, map[string]string{" a\n\tb ": "a b", "éééééé": "éééééé", "ééééééé": "ééééé…"})
}

func TestDuration(t *testing.T) {
	check(t, text.Duration, map[time.Duration]string{
		3 * time.Millisecond: "3ms", 1540 * time.Millisecond: "1.5s", 134 * time.Second: "2m14s", time.Hour + time.Second: "1h", 49 * time.Hour: "2d1h",
	})
}

func TestSuggest(t *testing.T) {
	check(t, func(s string) string { return text.Suggest(s, []string{"max_turns", "model"}) }, map[string]string{"MaxTurn": "max_turns", "colour": ""})
}

func TestTailKeepsWholeCharactersHoweverItIsWritten(t *testing.T) {
	for size := 1; size < 20; size++ {
		tail, rest := text.NewTail(6), strings.Repeat("✓", 9)+"\nab\n"
		for ; rest != ""; rest = rest[min(size, len(rest)):] {
			fmt.Fprint(tail, rest[:min(size, len(rest))])
		}
		if tail.String() != "\nab\n" || tail.LastLine() != "ab" || !tail.Cut() {
			t.Errorf("in writes of %d: %q", size, tail)
		}
	}
}

func TestVerdictSplitsCauseFromFix(t *testing.T) {
	check(t, func(s string) string {
		v := text.Verdict(job.ReasonAuth, errors.New(s))
		return v.Message + "|" + v.Remedy
	}, map[string]string{
		"no key; set one with: orchestrator secret set key": "No key.|Set one with: orchestrator secret set key",
		"/bin/x is missing": "/bin/x is missing.|",
	})
}
