package rule

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestParse(t *testing.T) {
	for written, want := range map[string]Rule{
		"Read":                     {"Read", ""},
		" bash (npm test *) ":      {"Bash", "npm test *"},
		"Bash(echo $(date), a)":    {"Bash", "echo $(date), a"},
		`Bash(echo \))`:            {"Bash", `echo \)`},
		"mcp__my-server__*":        {"mcp__my-server__*", ""},
		"WebFetch(domain:go.dev)":  {"WebFetch", "domain:go.dev"},
		"ToolOfTheFuture(pattern)": {"ToolOfTheFuture", "pattern"},
	} {
		if got, err := Parse(written); got != want || err != nil {
			t.Errorf("Parse(%q) = %v, %v; want %v", written, got, err, want)
		}
	}
	for written, want := range map[string]string{
		"":                         "empty",
		"Read, Grep":               "one tool to a string",
		"npm":                      `"Bash(npm *)"`,
		"Bash(ls":                  "closing parenthesis",
		`Bash(ls\)`:                "closing parenthesis",
		"Bash()":                   "nothing in its parentheses",
		"Bash(ls) Bash(pwd)":       "one rule to a string",
		"mcp__s__t(x)":             "no parentheses",
		"WebFetch(https://go.dev)": "domain:",
		"Edit(C:\temp)":            "single quotes",
	} {
		if _, err := Parse(written); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) gave %v, want an error with %q", written, err, want)
		}
	}
}

func TestPaths(t *testing.T) {
	for got, want := range map[Rule]string{
		Tree("Edit", "/"):                       "Edit(//**)",
		Tree("Edit", "/home/a b/"):              "Edit(//home/a b/**)",
		Tree("Edit", `C:\`):                     "Edit(//c/**)",
		Tree("Edit", `\\?\D:\src`):              "Edit(//d/src/**)",
		Tree("Read", `\\server\share`):          "Read(///server/share/**)",
		File("Read", `C:\Programs (x86)\[a].x`): `Read(//c/Programs \\\(x86\\\)/\\[a\\].x)`,
	} {
		if got.String() != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzRules(f *testing.F) {
	for _, seed := range []string{"Bash(npm test *)", `a) (b\`, "mcp__a", "C:\\x\n", "*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		var rules []Rule
		if r, err := Parse(s); err == nil {
			rules = append(rules, r)
		}
		rules = append(rules, File("Read", "/"+s), Tree("Edit", "/"+s))
		if utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl) {
			rules = append(rules, Exact("Bash", "x"+s))
		}
		for _, r := range rules {
			if again, err := Parse(r.String()); again != r || err != nil {
				t.Errorf("%q reads back as %q, %v", r, again, err)
			}
		}
	})
}
