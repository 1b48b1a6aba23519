package notify

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/orchestrator/plugins/sdk"
)

func TestLayout(t *testing.T) {
	e := event("\x1b[31mOne\x1b[0m\r\nTwo\u202e\x00\xff\n")
	const body = "The agent was refused Bash(npm audit fix).\nAdd it to allow.\n\nOne\nTwo\uFFFD\n\n" +
		"bump failed: permission_denied, 2m14s, $0.31\norchestrator show 7k2f"
	for service, want := range map[string]string{
		"ntfy":     body + "\nPull request https://git.test/app/pull/7",
		"discord":  "`bump failed: permission_denied`\n```\n" + body + "\n```\n`Pull request` https://git.test/app/pull/7",
		"telegram": "<code>bump failed: permission_denied</code>\n<pre>" + body + "</pre>\n<code>Pull request</code> https://git.test/app/pull/7",
	} {
		if got := compose(&e, "").fit(styles()[service]); got != want {
			t.Errorf("%s:\n got %q\nwant %q", service, got, want)
		}
	}
}

func TestOtherKindsOfEvent(t *testing.T) {
	for want, e := range map[string]sdk.Event{
		"The budget is spent":                           {Title: "The budget is spent"},
		"It failed.\nLog in.":                           {Title: "t", Message: "It failed.", Remedy: "Log in."},
		"a succeeded\norchestrator show 1":              {Run: &sdk.Run{ID: "1", Job: "a", Kind: "command", Status: "succeeded", Output: []byte("null")}},
		"{\"n\":1}\n\na succeeded, $0.0042 (estimated)": {Run: &sdk.Run{Job: "a", Status: "succeeded", CostUSD: 0.0042, CostEstimated: true, Output: []byte(`{"n":1}`)}},
	} {
		if got := compose(&e, "").fit(styles()["ntfy"]); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestACommandsOutputKeepsItsEnd(t *testing.T) {
	e := event(strings.Repeat("prógress\n", 5000) + "Fatal: disk full")
	e.Run.Kind = "command"
	contains(t, compose(&e, "").fit(styles()["pushover"]), "\n\n…", "Fatal: disk full", "Shortened")
}

func TestAnyEventFitsAndKeepsItsFacts(t *testing.T) {
	pieces := []string{"word ", "\n", "`", "```", "<", "&", "\"", "@all", "<!here>", "😀", "語", "\xff"}
	for seed := range uint64(6) {
		r := rand.New(rand.NewPCG(seed, 0))
		text := func() string {
			var b strings.Builder
			for range r.IntN(1 << r.IntN(13)) {
				b.WriteString(pieces[r.IntN(len(pieces))])
			}
			return b.String()
		}
		e := event(text())
		e.Title, e.Message, e.Remedy = text(), text(), text()
		for range r.IntN(9) {
			e.Run.Links = append(e.Run.Links, sdk.Link{Title: text(), URL: "https://x.test/" + strings.Repeat("a", r.IntN(700))})
		}
		for service, s := range styles() {
			got := compose(&e, "").fit(s)
			if s.size(got) > s.limit || !utf8.ValidString(got) {
				t.Errorf("seed %d, %s: size %d: %q", seed, service, s.size(got), got)
			}
			contains(t, got, "bump failed: permission_denied, 2m14s, $0.31", "orchestrator show 7k2f")
		}
	}
}
