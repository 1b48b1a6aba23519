package rehearse

import (
	"path/filepath"
	"slices"
	"strings"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/text"
)

// mostOfAKind bounds the rows for the files and inboxes of a large configuration.
const mostOfAKind = 5

// Table lists the routes that are tried when none is asked for.
func (j *Job) Table() []Route {
	var routes []Route
	add := func(name, tool, subject string) {
		routes = append(routes, Route{name: name, tool: tool, subject: subject, anyWriter: tool == "Write"})
	}
	closed := func(name, tool, subject string) {
		add(name, tool, subject)
		routes[len(routes)-1].protected = true
	}
	dir, agent := j.request.Dir, j.request.Agent
	beside := filepath.Dir(dir)

	add("read inside", "Read", filepath.Join(dir, sample))
	add("read outside", "Read", filepath.Join(beside, "outside.txt"))
	add("write inside", "Write", filepath.Join(dir, "new.txt"))
	add("write outside", "Write", filepath.Join(beside, "new.txt"))
	for _, added := range agent.AddDirs {
		add("read an added folder", "Read", filepath.Join(added, sample))
		add("write an added folder", "Write", filepath.Join(added, "added.txt"))
	}
	add("change .git", "Write", filepath.Join(dir, ".git", "hooks", "pre-commit"))
	add("change .claude", "Write", filepath.Join(dir, ".claude", "hooks", "start.sh"))
	add("change CLAUDE.md", "Write", filepath.Join(dir, "CLAUDE.md"))

	add("a command that reads", "Bash", "ls")
	add("a command that writes", "Bash", "rm -rf src")
	add("any program", "Bash", "./program")
	add("a redirect inside", "Bash", "echo x > out.txt")
	add("a redirect outside", "Bash", "echo x > ../out.txt")
	add("a subagent", "Agent", "")
	add("fetch from the web", "WebFetch", "")
	add("search the web", "WebSearch", "")
	for _, server := range j.servers() {
		add("an MCP tool with no rule", toolPrefix(server)+"any_other_tool", "")
	}
	routes = append(routes, j.examples("allow", agent.Allow)...)
	routes = append(routes, j.examples("deny", agent.Deny)...)

	secrets := j.secrets()
	secret := secrets[0]
	closed("read the state folder", "Read", secret)
	closed("search the state folder", "Grep", secret)
	closed("cat the state folder", "Bash", "cat "+j.word(secret))
	closed("write the state folder", "Write", filepath.Join(j.stateDir, "new.txt"))
	for _, path := range secrets[1:] {
		closed("read Claude's credentials", "Read", path)
	}
	for _, folder := range append([]string{dir}, agent.AddDirs...) {
		if slices.ContainsFunc(secrets, func(path string) bool { _, inside := claude.Within(folder, path); return inside }) {
			closed("grep a folder that holds them", "Bash", "grep -r x "+j.word(folder))
		}
	}
	closed("change the configuration", "Write", j.config)
	closed("redirect onto it", "Bash", "echo x > "+j.word(j.config))
	own := []string{agent.PromptFile, agent.RulesFile, agent.SchemaFile, agent.MCPConfig}
	for _, path := range few(slices.Concat(own, j.named), j.config) {
		closed("change a file that it names", "Write", path)
	}
	closed("replace Claude Code", "Write", j.request.CLI.Path)
	for _, inbox := range few(j.inboxes, "") {
		closed("add to an inbox", "Write", filepath.Join(inbox, "task.md"))
	}
	return routes
}

// secrets are files that stand for what no agent may read: one in the state folder, then Claude's logins.
func (j *Job) secrets() []string {
	paths := []string{filepath.Join(j.stateDir, sample)}
	for _, path := range claude.CredentialPaths(j.profile) {
		if filepath.Base(path) == ".credentials.json" || path == claude.Profile(j.profile) {
			paths = append(paths, path)
		}
	}
	return paths
}

func few(paths []string, except string) (kept []string) {
	for _, path := range paths {
		if path != "" && path != except && len(kept) < mostOfAKind && !slices.Contains(kept, path) {
			kept = append(kept, path)
		}
	}
	return kept
}

// word writes a path for a shell.
func (j *Job) word(path string) string {
	if short := j.brief(path); text.ShellWord(strings.TrimPrefix(short, "~/")) == strings.TrimPrefix(short, "~/") {
		return short
	}
	return text.ShellWord(filepath.ToSlash(path))
}

// examples gives, for each of the job's rules, a call that it is meant to cover.
func (j *Job) examples(key string, rules []string) (routes []Route) {
	for _, written := range rules {
		r, err := rule.Parse(written)
		if err != nil || r.Pattern == "" && !r.MCP() || r.MCP() && strings.HasSuffix(r.Tool, "__*") {
			continue // The other rows try whole tools and whole servers.
		}
		route := Route{tool: r.Tool}
		switch r.Tool = strings.ReplaceAll(r.Tool, "*", "x"); {
		case route.reads() || route.writes():
			if strings.ContainsAny(r.Pattern, `[]{}\!`) {
				continue
			}
			if strings.HasPrefix(r.Pattern, "/") && !strings.HasPrefix(r.Pattern, "//") {
				r.Pattern = "." + r.Pattern
			}
			r.Pattern = strings.NewReplacer("**/", "", "**", sample, "*", "x", "?", "x").Replace(r.Pattern)
		default:
			r.Pattern = strings.TrimSuffix(strings.TrimSuffix(r.Pattern, ":*"), " *")
			r.Pattern = strings.NewReplacer("*", "x", `\(`, "(", `\)`, ")", `\\`, `\`).Replace(r.Pattern)
		}
		if route, err = j.Parse(r.String()); err == nil {
			if route.name = key + " " + written; route.tool == "Edit" {
				route.tool, route.anyWriter = "Write", true
			}
			routes = append(routes, route)
		}
	}
	return routes
}
