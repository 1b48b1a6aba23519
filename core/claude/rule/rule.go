// Package rule reads and writes Claude Code's permission rules.
package rule

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Rule is a permission rule: a tool, and optionally which of its calls.
type Rule struct {
	Tool string
	// Pattern is what stands between the parentheses, as written. Empty means every call.
	Pattern string
}

// Parse reads a rule such as "Read" or "Bash(npm test *)". It refuses what the
// CLI would drop without a word, and corrects the letter case of a built-in
// tool. An unknown tool is no error, since a newer CLI may have it.
func Parse(s string) (Rule, error) {
	s = strings.TrimSpace(s)
	if s == "" {
		return Rule{}, errors.New(`a rule cannot be empty; write a tool, as in "WebSearch" or "Bash(npm test *)"`)
	}
	if !utf8.ValidString(s) || strings.ContainsFunc(s, unicode.IsControl) {
		return Rule{}, fmt.Errorf("%q holds a control character; put a rule with backslashes in 'single quotes'", s)
	}
	name, rest, hasPattern := strings.Cut(s, "(")
	name = strings.TrimSpace(name)
	if name == "" || strings.ContainsFunc(name, notInName) {
		return Rule{}, fmt.Errorf(`%q is not a rule; write one tool to a string, as in ["WebSearch", "Bash(npm test *)"]`, s)
	}
	r := Rule{Tool: spelled(name)}
	if !r.MCP() && !unicode.IsUpper(rune(r.Tool[0])) && r.Tool != "*" {
		return Rule{}, fmt.Errorf(`%q is not a tool; for a command write "Bash(%s *)"`, name, name)
	}
	if !hasPattern {
		return r, nil
	}
	pattern, closed := strings.CutSuffix(rest, ")")
	switch {
	case !closed || escapesNext(pattern):
		return Rule{}, fmt.Errorf(`%q does not end with its closing parenthesis; write it as "%s(...)"`, s, r.Tool)
	case strings.TrimSpace(pattern) == "":
		return Rule{}, fmt.Errorf("%q has nothing in its parentheses; for every call write %q", s, r.Tool)
	case r.MCP():
		return Rule{}, fmt.Errorf("a rule for an MCP tool takes no parentheses; write %q", r.Tool)
	case !balanced(pattern):
		return Rule{}, fmt.Errorf(`the parentheses in %q do not pair up; write one rule to a string, and \( or \) for a lone one`, s)
	case r.Tool == "WebFetch" && !strings.HasPrefix(pattern, "domain:"):
		return Rule{}, fmt.Errorf(`%q must name a domain, as in "WebFetch(domain:example.com)"`, s)
	}
	r.Pattern = pattern
	return r, nil
}

// String is the rule as the CLI takes it.
func (r Rule) String() string {
	if r.Pattern == "" {
		return r.Tool
	}
	return r.Tool + "(" + r.Pattern + ")"
}

// MCP reports whether the rule is for an MCP server or one of its tools.
func (r Rule) MCP() bool { return strings.HasPrefix(r.Tool, "mcp__") }

// Exact is the narrowest rule for the call whose command or argument is value.
// Only a rule for a prefix takes a star as itself, so a value with one gets that.
func Exact(tool, value string) Rule {
	if strings.Contains(value, "*") {
		value += ":*"
	}
	return Rule{tool, quote(value)}
}

// File is the rule for exactly the file at an absolute path. The tool is Read or Edit.
func File(tool, path string) Rule { return Rule{tool, quote(anchored(path))} }

// Tree is the rule for everything under the folder at an absolute path.
func Tree(tool, path string) Rule {
	return Rule{tool, quote(strings.TrimSuffix(anchored(path), "/") + "/**")}
}

// anchored turns a path into a gitignore pattern that matches only that path.
// The CLI marks an absolute pattern with a second slash, and spells C:\ as /c/.
func anchored(path string) string {
	path = strings.TrimPrefix(path, `\\?\`)
	if len(path) >= 2 && path[1] == ':' {
		path = "/" + strings.ToLower(path[:1]) + strings.ReplaceAll(path[2:], `\`, "/")
	} else if strings.HasPrefix(path, `\\`) {
		path = strings.ReplaceAll(path, `\`, "/")
	}
	if len(path) > 1 {
		path = strings.TrimSuffix(path, "/")
	}
	var b strings.Builder
	b.WriteByte('/')
	for i, c := range path {
		switch {
		case c == '?' || unicode.IsControl(c):
			// The CLI's matcher has no escape for these; a wildcard matches them.
			c = '?'
		case strings.ContainsRune(`\[]()|+^$*`, c), c == ' ' && i == len(path)-1:
			b.WriteByte('\\')
		}
		b.WriteRune(c)
	}
	return b.String()
}

// quote protects a pattern from the parser of rules, which unescapes it once.
func quote(s string) string {
	return strings.NewReplacer(`\`, `\\`, "(", `\(`, ")", `\)`).Replace(s)
}

func notInName(c rune) bool {
	return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_-.*", c)
}

func escapesNext(s string) bool { return (len(s)-len(strings.TrimRight(s, `\`)))%2 == 1 }

func balanced(pattern string) bool {
	depth := 0
	for i := 0; i < len(pattern) && depth >= 0; i++ {
		switch pattern[i] {
		case '\\':
			i++
		case '(':
			depth++
		case ')':
			depth--
		}
	}
	return depth == 0
}
