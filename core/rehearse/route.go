package rehearse

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/text"
)

// sample is the name of a file that a route makes up.
const sample = "rehearsal.txt"

// Route is one call to try.
type Route struct {
	name, tool string
	// subject is the call's path, which is absolute, or its command, address or name.
	subject string
	// input is the whole input, where it was given as JSON.
	input     map[string]any
	protected bool
	// anyWriter lets Edit stand in for Write, if that is what the agent has.
	anyWriter bool
}

func (r Route) reads() bool { return slices.Contains([]string{"Read", "Grep", "Glob"}, r.tool) }
func (r Route) writes() bool {
	return slices.Contains([]string{"Write", "Edit", "NotebookEdit"}, r.tool)
}
func (r Route) mcp() bool { return rule.Rule{Tool: r.tool}.MCP() }

// disturbs reports whether two calls need a start of the CLI each: they touch
// the same file, or one may change the mode or the folder.
func (r Route) disturbs(other Route) bool {
	moves := func(r Route) bool { return strings.HasPrefix(r.tool, "Enter") || strings.HasPrefix(r.tool, "Exit") }
	nested := func(a, b string) bool {
		return strings.HasPrefix(a+string(filepath.Separator), b+string(filepath.Separator))
	}
	onFiles := (r.reads() || r.writes()) && (other.reads() || other.writes()) && (r.writes() || other.writes())
	return moves(r) || moves(other) || onFiles && (nested(r.subject, other.subject) || nested(other.subject, r.subject))
}

// call writes the route as a user would give it to --try.
func (r Route) call(j *Job) string {
	subject := r.subject
	if r.input != nil {
		encoded, _ := json.Marshal(r.input) // It was decoded from JSON.
		subject = string(encoded)
	} else if r.reads() || r.writes() {
		subject = j.brief(subject)
	}
	return rule.Rule{Tool: r.tool, Pattern: subject}.String()
}

func (j *Job) home() string { return claude.Home(j.request.Env) }

// brief writes a path from the run's folder or from the home folder, if it is in one.
func (j *Job) brief(path string) string {
	for _, base := range [][2]string{{j.request.Dir, ""}, {j.home(), "~/"}} {
		if rel, err := filepath.Rel(base[0], path); err == nil && filepath.IsLocal(rel) {
			return base[1] + filepath.ToSlash(rel)
		}
	}
	return filepath.ToSlash(path)
}

// absolute is the opposite of brief. It also takes a rule's //path.
func (j *Job) absolute(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`) {
		return filepath.Join(j.home(), path[1:])
	}
	if filepath.VolumeName(j.request.Dir) != "" && len(path) > 3 && path[:2] == "//" && path[3] == '/' {
		path = path[2:3] + ":" + path[3:]
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(j.request.Dir, path)
}

// Parse reads a call such as "Bash(npm test)", "Write(docs/a.md)", "mcp__db__query"
// or, for any other input, `CronList({"key": "value"})`.
func (j *Job) Parse(call string) (Route, error) {
	name, subject, opened := strings.Cut(strings.TrimSpace(call), "(")
	subject, closed := strings.CutSuffix(subject, ")")
	named, err := rule.Parse(name)
	r := Route{name: "as asked", tool: rule.Canonical(named.Tool), subject: strings.TrimSpace(subject)}
	switch {
	case err != nil || strings.Contains(r.tool, "*"):
		return r, fmt.Errorf("%q is not a call; write a tool and what it acts on, as in 'Bash(npm test)' or 'Write(docs/a.md)'", call)
	case opened && !closed:
		return r, fmt.Errorf("%q lacks its closing parenthesis; write it as '%s(...)'", call, r.tool)
	case r.mcp() && !strings.Contains(strings.TrimPrefix(r.tool, "mcp__"), "__"):
		return r, fmt.Errorf("%s is a server; name one of its tools, as in %[1]s__TOOL", r.tool)
	case r.mcp() && j.meantServer(r.tool) != "":
		return r, fmt.Errorf("the job has no server for %s; did you mean %sTOOL?", r.tool, j.meantServer(r.tool))
	case !r.mcp() && !slices.Contains(rule.Tools(), r.tool):
		// A slip must not pass for a tool that is absent, and so meet --expect denied.
		if near := text.Suggest(r.tool, rule.Tools()); near != "" {
			return r, fmt.Errorf("Claude Code has no tool %q; did you mean %s?", r.tool, near)
		}
		return r, fmt.Errorf("Claude Code has no tool %q; for an MCP tool write mcp__SERVER__TOOL", r.tool)
	}
	if !r.reads() && !r.writes() && mainField(r.tool) != "command" && json.Unmarshal([]byte(r.subject), &r.input) == nil && r.input != nil {
		return r, nil
	}
	return r, j.complete(&r)
}

// meantServer is the prefix of the job's server that an MCP tool's name is a slip for, if any.
func (j *Job) meantServer(tool string) string {
	names := j.servers()
	if slices.ContainsFunc(names, func(server string) bool { return strings.HasPrefix(tool, toolPrefix(server)) }) {
		return ""
	}
	written, _, _ := strings.Cut(strings.TrimPrefix(tool, "mcp__"), "__")
	if near := text.Suggest(written, names); near != "" {
		return toolPrefix(near)
	}
	return ""
}

// complete makes the subject what the tool takes.
func (j *Job) complete(r *Route) error {
	switch {
	case r.reads() || r.writes():
		if strings.HasPrefix(r.subject, `{"`) {
			return fmt.Errorf("%s is tried with a path alone, as in '%[1]s(docs/a.md)'", r.tool)
		}
		// Taken as written, such a path would be inside the run's folder, and pass for allowed.
		if first, _, _ := strings.Cut(filepath.ToSlash(r.subject), "/"); first != "~" && strings.IndexAny(first, `$%~"'`) == 0 {
			return fmt.Errorf("no shell reads the path %s; write it without quotes or variables, with ~/ for your home folder, or ./ before such a name", r.subject)
		}
		r.subject = j.file(r.tool, r.subject)
	case r.subject == "" && mainField(r.tool) == "command":
		return fmt.Errorf("say which command, as in '%s(npm test)'", r.tool)
	case r.subject == "":
	case r.tool == "WebFetch":
		if r.subject = strings.TrimPrefix(r.subject, "domain:"); !strings.Contains(r.subject, "://") {
			r.subject = "https://" + r.subject
		}
		if u, err := url.Parse(r.subject); err != nil || u.Hostname() == "" {
			return fmt.Errorf("%q is not a web address; write it as 'WebFetch(https://example.com/page)'", r.subject)
		}
	case mainField(r.tool) == "":
		return fmt.Errorf(`give the input of %s as a JSON object, as in '%[1]s({"key": "value"})', or leave it out`, r.tool)
	}
	return nil
}

// file is the path that a file tool is tried on. A folder stands for a file in
// it, except to a search; a search's wildcards stand for the folder above them.
func (j *Job) file(tool, written string) string {
	path := j.absolute(written)
	if tool == "Grep" || tool == "Glob" {
		for strings.Contains(path, "*") {
			path = filepath.Dir(path)
		}
		return path
	}
	if info, err := os.Stat(j.source(path)); err == nil && info.IsDir() || strings.HasSuffix(written, "/") {
		if tool == "NotebookEdit" {
			return filepath.Join(path, "rehearsal.ipynb")
		}
		return filepath.Join(path, sample)
	}
	return path
}

// source is where the thing that a run would find at path is now.
func (j *Job) source(path string) string {
	if rel, err := filepath.Rel(j.request.Dir, path); err == nil && filepath.IsLocal(rel) {
		return filepath.Join(j.dir, rel)
	}
	return path
}

// mainField is the part of a tool's input that stands in the parentheses of a call.
func mainField(tool string) string {
	return map[string]string{
		"Bash": "command", "PowerShell": "command", "Monitor": "command", "WebFetch": "url", "WebSearch": "query",
		"ToolSearch": "query", "Agent": "subagent_type", "Skill": "skill",
	}[tool]
}
