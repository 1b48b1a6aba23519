package inert

import (
	"strings"
	"testing"
)

func TestTextDefusesAndStillReadsTheSame(t *testing.T) {
	for text, live := range map[string]string{
		"ask @octocat": "@octocat", "(@org/team)": "@org", "Fixes #12": "#12", "closes a/b#1": "#1", "see !3": "!3", "GH-4": "GH-4",
		"Resolves: https://x.example/issues/1": "Resolves", "implements PROJ-7": "implements", "fixed\nissue https://x.example/1": "fixed",
		"a\n/merge": "\n/merge", "a\n  /approve": " /approve", "a\n>>>": "\n>>>", "[skip ci]": "[skip", "[CI Skip]": "[CI", "***NO_CI***": "*NO_CI",
		"Co-authored-by: A <a@x.example>": "Co-authored-by", "skip-checks: true": "skip-checks", strings.Repeat("`", 11): "```",
	} {
		if got := Text(text); strings.Contains(got, live) || strings.ReplaceAll(got, gap, "") != text {
			t.Errorf("Text(%q) = %q", text, got)
		}
	}
}

func TestTextLeavesProseAlone(t *testing.T) {
	const prose = "Fixed the parser in src/a.go; mail a@x.example.\n# Heading\nlodash@4.17 `code`"
	if got := Text(prose); got != prose {
		t.Errorf("got %q", got)
	}
}

func TestControlCharactersHideNothing(t *testing.T) {
	if got := Block("@\x00you\x1b\u202e\r``\r`"); got != "```text\n@"+gap+"you``"+gap+"`\n```" {
		t.Errorf("got %q", got)
	}
}
