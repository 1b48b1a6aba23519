package claude

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// Causes of a denial. The first two are the CLI's words.
const (
	deniedByRule = "rule"
	// deniedInPart is about a part of a command. In dontAsk, only a deny rule gives it.
	deniedInPart = "subcommandResults"
	// deniedAbsent is a call of a tool that the agent was not given.
	deniedAbsent = "absent"
)

// guarded are files and folders that the CLI lets no rule open for editing.
const guarded = ".git .claude .mcp.json .vscode .idea .husky .gitconfig .gitmodules .npmrc .envrc .ripgreprc .bashrc .bash_profile .zshrc .zprofile .profile"

const keptOut = "No agent may touch orchestrator's configuration or state, or Claude's credentials. Say in the prompt to leave them alone."

// denial is a refused call, with advice for when no allow rule would help.
type denial struct {
	job.Denial
	shown, advice string
}

// explain finds the narrowest rule that would have allowed a call.
func (r *Request) explain(c *call, cause string) denial {
	d := denial{Denial: job.Denial{Tool: c.tool, Input: shortened(c.input)}, shown: c.tool}
	if subject := c.subject(); subject != string(c.input) {
		d.shown += "(" + text.Line(subject, 200) + ")"
	}
	args := c.arguments()
	narrowest := rule.Rule{Tool: rule.Canonical(c.tool)}
	switch tool := fileTool(rule.Rule{Tool: c.tool, Pattern: "*"}); {
	case tool != "":
		narrowest, d.advice = r.pathRule(tool, args)
	case c.tool == "Bash" || c.tool == "PowerShell":
		narrowest = rule.Exact(c.tool, strings.TrimSpace(args.Command))
		if slices.ContainsFunc(r.unreadable(), func(path string) bool { return strings.Contains(args.Command, path) }) {
			d.advice = keptOut
		} else if cause != deniedAbsent && r.refuser(cause) != ByRule && redirects(args.Command) {
			d.advice = "No rule for a command covers its redirect to a file. Say in the prompt to run the command alone, and to write files with the Write tool."
		}
	case c.tool == "WebFetch":
		if u, err := url.Parse(args.URL); err == nil {
			narrowest.Pattern = "domain:" + u.Hostname()
		}
	case c.tool == "Skill":
		narrowest = rule.Exact(c.tool, args.Skill)
	case c.tool == "AskUserQuestion":
		d.advice = "Nobody is there to answer: say in the prompt what the agent should decide."
	}
	_, err := rule.Parse(narrowest.String())
	switch {
	case d.advice != "":
	case r.refuser(cause) == ByRule || r.withheld(c.tool):
		d.advice = fmt.Sprintf("A deny rule forbids it: one in %s, which you can narrow, or one that protects orchestrator's own files.", r.table())
	case cause == deniedAbsent && r.Agent.Tools != nil:
		d.advice = fmt.Sprintf("To let it, add %q to tools in %s.", c.tool, r.table())
	case err != nil || len(narrowest.Pattern) > 1000 || slices.Contains(r.Agent.Allow, narrowest.String()):
		d.advice = "No rule covers exactly that call. Say in the prompt how to do it with one plain command, or move it to a step."
	default:
		d.Rule = narrowest.String()
	}
	return d
}

// redirects reports whether a command may be sending output to a file.
func redirects(command string) (found bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return strings.Contains(command, ">")
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if r, ok := node.(*syntax.Redirect); ok && r.Op != syntax.DplOut && strings.Contains(r.Op.String(), ">") {
			found = found || r.Word.Lit() != "/dev/null"
		}
		return true
	})
	return found
}

// pathRule is the rule for a call of a file tool, or advice if there can be none.
func (r *Request) pathRule(tool string, args arguments) (rule.Rule, string) {
	path, form := cmp.Or(args.File, args.Notebook), rule.File
	if path == "" {
		path, form = args.Path, rule.Tree
		if path == "" && filepath.IsAbs(args.Pattern) {
			path = filepath.Dir(args.Pattern[:strings.IndexAny(args.Pattern+"*", "*?[{")] + "x")
		} else if isFile(path) {
			form = rule.File
		}
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.Dir, path)
	}
	names := spellings(path)
	protected := r.unreadable()
	if tool == "Edit" {
		protected = r.unwritable()
	}
	for _, root := range protected {
		if slices.ContainsFunc(names, func(name string) bool { _, ok := within(root, name); return ok }) {
			return rule.Rule{}, keptOut
		}
	}
	path = names[len(names)-1]
	inside, ok := within(r.Dir, path)
	if !ok && len(names) > 1 {
		return rule.Rule{}, fmt.Sprintf("The path leads through a link, so both of its names need a rule. Add to allow in %s:  %s, %s",
			r.table(), text.TOMLString(r.portable(form, tool, names[0]).String()), text.TOMLString(form(tool, path).String()))
	}
	if tool == "Edit" && slices.ContainsFunc(strings.Split(inside, "/"), func(part string) bool {
		return slices.Contains(strings.Fields(guarded), part)
	}) {
		return rule.Rule{}, "Claude Code lets no rule open that file to an unattended agent. Make the change in an after step."
	}
	return r.portable(form, tool, path), ""
}

// portable is the rule for a path, relative if it is in the run's folder: the next run's may be another worktree.
func (r *Request) portable(form func(tool, path string) rule.Rule, tool, path string) rule.Rule {
	inside, ok := within(r.Dir, path)
	if !ok {
		return form(tool, path)
	}
	relative := form(tool, "/"+inside)
	relative.Pattern = "." + strings.TrimPrefix(relative.Pattern, "/")
	return relative
}

// within gives path relative to root, with slashes, if it is there.
func within(root, path string) (string, bool) {
	for _, name := range spellings(root) {
		if rel, err := filepath.Rel(name, path); err == nil && filepath.IsLocal(rel) {
			return filepath.ToSlash(rel), true
		}
	}
	return "", false
}

// withheld reports whether a deny rule takes the whole tool away.
func (r *Request) withheld(tool string) bool {
	return slices.ContainsFunc(parsed(r.Agent.Deny), func(denied rule.Rule) bool {
		matches, _ := filepath.Match(rule.Canonical(denied.Tool), rule.Canonical(tool))
		return matches && (denied.Pattern == "" || denied.Pattern == "*")
	})
}

// refused is the verdict on an attempt that met denials.
func (r *Request) refused(denials []denial) job.Verdict {
	var shown, rules, advice []string
	for _, d := range denials {
		shown = append(shown, d.shown)
		if d.Rule != "" {
			rules = append(rules, d.Rule)
		} else {
			advice = append(advice, d.advice)
		}
	}
	shown, advice = unique(shown), unique(advice)
	if len(shown) > 3 {
		shown = append(shown[:3], text.Count(len(shown)-3, "more call"))
	}
	if len(rules) > 0 {
		advice = slices.Insert(advice, 0, rule.Advice(r.job(), r.Agent.Allow, unique(rules)...))
	} else {
		advice = append(advice, "If the answer is good without that call, set allow_denials = true.")
	}
	return job.Fail(job.ReasonPermissionDenied, "The agent was refused %s.", strings.Join(shown, ", ")).Fix("%s", strings.Join(advice, "\n"))
}
