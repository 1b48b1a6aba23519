package claude

import (
	"path/filepath"
	"slices"
	"strings"

	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/job"
)

// tools lists the built-in tools that the agent is given.
func (r *Request) tools() []string {
	var tools []string
	if r.Agent.Tools != nil {
		for _, name := range r.Agent.Tools {
			tools = append(tools, rule.Canonical(name))
		}
		return unique(tools)
	}
	tools = []string{"Read", "Grep", "Glob"}
	if r.Agent.Access == job.AccessEdit {
		tools = append(tools, "Edit", "Write")
	}
	for _, allowed := range parsed(r.Agent.Allow) {
		switch {
		case allowed.Tool == "Edit":
			// An Edit rule is also what lets a file be made.
			tools = append(tools, "Edit", "Write")
		case !allowed.MCP():
			tools = append(tools, rule.Canonical(allowed.Tool))
		}
	}
	return unique(tools)
}

// Permissions lists the rules that the CLI is given: the job's own, made
// independent of the agent's working folder, and those that access implies and
// that protect NoRead, NoWrite and Claude's credentials.
func Permissions(r Request) (allow, deny []string) {
	allow = pathRules("Read", rule.Tree, filepath.Join(r.Scratch, inputsFolder))
	if r.Agent.Access == job.AccessEdit {
		allow = append(allow, pathRules("Edit", rule.Tree, append([]string{r.Dir}, r.Agent.AddDirs...)...)...)
	}
	for _, allowed := range parsed(r.Agent.Allow) {
		if allow = append(allow, r.anchor(allowed)...); allowed == (rule.Rule{Tool: "Edit"}) {
			allow = append(allow, "Write") // Only an Edit rule with a path covers it.
		}
	}

	for _, denied := range parsed(r.Agent.Deny) {
		deny = append(deny, r.anchor(denied)...)
		// A doubt about what a deny rule means is settled toward denying.
		if tool := fileTool(denied); tool != "" {
			if strings.HasPrefix(denied.Pattern, "/") && !strings.HasPrefix(denied.Pattern, "//") {
				denied.Pattern = "/" + denied.Pattern
			}
			deny = append(deny, rule.Rule{Tool: tool, Pattern: denied.Pattern}.String())
		}
	}
	for _, form := range []func(string, string) rule.Rule{rule.File, rule.Tree} {
		deny = append(deny, pathRules("Read", form, r.unreadable()...)...)
		deny = append(deny, pathRules("Edit", form, r.unwritable()...)...)
	}
	for _, link := range r.strayInstructions() {
		deny = append(deny, rule.File("Read", link).String())
	}
	return unique(allow), unique(append(deny, "Read(//proc/*/environ)", "Read(//proc/*/task/*/environ)"))
}

// strayInstructions lists the CLAUDE.md files that lead, by a link, out of the
// agent's folders. The CLI would send the model whatever file a commit points one at.
func (r *Request) strayInstructions() (links []string) {
	if !r.addsOwnDir() {
		return nil
	}
	folders := append([]string{r.Dir}, r.Agent.AddDirs...)
	for _, folder := range folders {
		for _, dir := range spellings(folder) {
			for _, name := range []string{"CLAUDE.md", ".claude/CLAUDE.md"} {
				link := filepath.Join(dir, name)
				target, err := filepath.EvalSymlinks(link)
				if err == nil && !slices.ContainsFunc(folders, func(root string) bool { _, ok := within(root, target); return ok }) {
					links = append(links, link)
				}
			}
		}
	}
	return links
}

func (r *Request) unreadable() []string {
	return slices.Concat(r.NoRead, CredentialPaths(r.Credential.withOnly(r.Env)), []string{r.own("")})
}

func (r *Request) unwritable() []string {
	paths := slices.Concat(r.unreadable(), r.NoWrite, []string{filepath.Join(r.Scratch, inputsFolder)})
	if filepath.IsAbs(r.CLI.Path) {
		paths = append(paths, r.CLI.Path)
	}
	return paths
}

// fileTool gives the tool under which the CLI looks up a rule about paths: it
// consults only Read and Edit. It is "" for any other rule.
func fileTool(r rule.Rule) string {
	if r.Pattern == "" {
		return ""
	}
	switch r.Tool {
	case "Read", "Grep", "Glob":
		return "Read"
	case "Edit", "Write", "NotebookEdit":
		return "Edit"
	}
	return ""
}

// anchor ties a rule about a relative path to the run's folder. Left alone,
// "./x" would follow the agent's cd and "/x" would mean our settings file's folder.
func (r *Request) anchor(written rule.Rule) []string {
	tool, pattern := fileTool(written), rule.FromDrive(written.Pattern)
	if tool == "" {
		return []string{written.String()}
	}
	if strings.HasPrefix(pattern, "//") || strings.HasPrefix(pattern, "~/") {
		return []string{rule.Rule{Tool: tool, Pattern: pattern}.String()}
	}
	if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") && pattern != "**" {
		pattern = "**/" + pattern // As in .gitignore, a lone name matches at any depth.
	}
	dir := r.Dir
	pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
	for strings.HasPrefix(pattern, "../") {
		dir, pattern = filepath.Dir(dir), pattern[len("../"):]
	}
	if pattern == "" || strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	return pathRules(tool, func(tool, dir string) rule.Rule {
		tree := rule.Tree(tool, dir)
		tree.Pattern = strings.TrimSuffix(tree.Pattern, "**") + pattern
		return tree
	}, dir)
}

func pathRules(tool string, form func(tool, path string) rule.Rule, paths ...string) []string {
	var rules []string
	for _, path := range paths {
		for _, name := range spellings(path) {
			rules = append(rules, form(tool, name).String())
		}
	}
	return rules
}

// spellings gives a path as written and, if that differs, with its links followed.
func spellings(path string) []string {
	path = filepath.Clean(path)
	// The end of the path may not exist yet.
	for known, rest := path, ""; known != filepath.Dir(known); known, rest = filepath.Dir(known), filepath.Join(filepath.Base(known), rest) {
		if real, err := filepath.EvalSymlinks(known); err == nil {
			return slices.Compact([]string{path, filepath.Join(real, rest)})
		}
	}
	return []string{path}
}

// parsed drops the rules that do not parse; Run refuses a request that has one.
func parsed(written []string) []rule.Rule {
	var rules []rule.Rule
	for _, s := range written {
		if r, err := rule.Parse(s); err == nil {
			rules = append(rules, r)
		}
	}
	return rules
}

// unique drops repeats and keeps the order.
func unique(list []string) []string {
	seen := make(map[string]bool, len(list))
	return slices.DeleteFunc(list, func(s string) bool {
		repeat := seen[s]
		seen[s] = true
		return repeat
	})
}
