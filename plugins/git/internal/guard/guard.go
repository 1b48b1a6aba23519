// Package guard decides which paths a run may publish changes to.
package guard

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"example.com/orchestrator/plugins/sdk"
)

// Defaults are always protected, unless a "!" pattern lifts them: what steers
// an agent, and what CI runs with the project's secrets.
var Defaults = []string{".claude", ".mcp.json", "/.github/workflows", "/.github/actions", "*.gitlab-ci.yml", "/.gitlab/ci"}

// Guard holds the options paths and protected. Its paths are from the repository's top.
type Guard struct {
	allowed   []rule
	protected []rule
}

type rule struct {
	// written is the pattern as the user would write it, glob as it is matched.
	written, glob string
	negated       bool
}

// New reads the patterns, which are relative to prefix, the job's folder.
func New(prefix string, paths, protected []string) (*Guard, error) {
	g := &Guard{}
	for _, pattern := range paths {
		r, err := parse("paths", prefix, pattern, false)
		if err != nil {
			return nil, err
		}
		g.allowed = append(g.allowed, r)
	}
	for _, pattern := range slices.Concat(Defaults, protected) {
		r, err := parse("protected", prefix, pattern, true)
		if err != nil {
			return nil, err
		}
		r.glob = fold(r.glob)
		g.protected = append(g.protected, r)
	}
	return g, nil
}

func parse(option, prefix, written string, anyDepth bool) (rule, error) {
	pattern, negated := strings.CutPrefix(strings.ReplaceAll(strings.TrimSpace(written), `\`, "/"), "!")
	glob := path.Join(literal(prefix), pattern)
	if name := strings.TrimSuffix(pattern, "/"); strings.HasPrefix(pattern, "/") {
		glob = path.Join(".", pattern[1:])
	} else if anyDepth && !strings.Contains(name, "/") && name != "." && name != ".." {
		glob = "**/" + name
	}
	if glob == "." {
		glob = "**"
	}
	if pattern == "" || !doublestar.ValidatePattern(glob) || outside(glob) {
		return rule{}, sdk.Failf("%q in %s is not a pattern for paths in the repository.", written, option).Fix(`Write a file, a folder or a glob, such as "go.mod", "docs/" or "src/**/*.ts".`)
	}
	return rule{written: written, glob: glob, negated: negated}, nil
}

func literal(name string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(name)
}

func outside(name string) bool { return strings.HasPrefix(name+"/", "../") }

// fold makes equal the names that are one file on Windows or macOS.
func fold(name string) string {
	parts := strings.Split(strings.ToLower(strings.ToUpper(name)), "/")
	for i, part := range parts {
		if trimmed := strings.TrimRight(part, ". "); trimmed != "" {
			parts[i] = trimmed
		}
	}
	return strings.Join(parts, "/")
}

// last returns the last rule that covers a path or a folder above it, unless that rule is negated.
func last(rules []rule, name string) (rule, bool) {
	for _, r := range slices.Backward(rules) {
		if doublestar.MatchUnvalidated(r.glob, name) || doublestar.MatchUnvalidated(r.glob+"/**", name) {
			return r, !r.negated
		}
	}
	return rule{}, false
}

// Allowed reports whether paths lets a path change.
func (g *Guard) Allowed(name string) bool {
	if len(g.allowed) == 0 {
		return true
	}
	rules := g.allowed
	if rules[0].negated {
		rules = slices.Insert(slices.Clone(rules), 0, rule{glob: "**"})
	}
	_, ok := last(rules, name)
	return ok
}

// Protected returns the pattern that protects a path, or "". A path is also
// protected if it stands where a protected one has a folder, as a link named
// .github would.
func (g *Guard) Protected(name string) string {
	name = fold(strings.ReplaceAll(name, `\`, "/"))
	if r, ok := last(g.protected, name); ok {
		return r.written
	}
	for _, r := range g.protected {
		if rest, ok := strings.CutPrefix(r.glob, literal(name)+"/"); ok && !r.negated {
			if _, still := last(g.protected, name+"/"+rest); still {
				return r.written
			}
		}
	}
	return ""
}

// Follow protects what protected symbolic links lead to. links maps each link's path to its content.
func (g *Guard) Follow(links map[string]string) {
	followed := map[string]bool{}
	for more := true; more; {
		more = false
		for link, content := range links {
			target, inside := Target(link, content)
			if followed[link] || !inside || g.Protected(link) == "" {
				continue
			}
			followed[link], more = true, true
			found := []rule{{written: "the link " + link, glob: literal(fold(target))}}
			if _, whole := last(g.protected, fold(link)); !whole {
				// Only something below the link is protected.
				found = nil
				for _, r := range g.protected {
					if rest, ok := strings.CutPrefix(r.glob, literal(fold(link))+"/"); ok && !r.negated {
						found = append(found, rule{written: "the link " + link, glob: path.Join(literal(fold(target)), rest)})
					}
				}
			}
			// In front, so that the user's "!" patterns still have the last word.
			g.protected = append(found, g.protected...)
		}
	}
}

// Target returns where a symbolic link leads, and whether that is in the repository.
func Target(link, content string) (string, bool) {
	content = strings.ReplaceAll(content, `\`, "/")
	target := path.Join(path.Dir(link), content)
	return target, !path.IsAbs(content) && !strings.Contains(content, ":") && !outside(target) && !slices.Contains(strings.Split(fold(target), "/"), ".git")
}
