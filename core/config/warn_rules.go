package config

import (
	"slices"
	"strings"
	"unicode"

	"example.com/orchestrator/core/claude/rule"
)

// permissions warns of rules that allow more, or less, than they seem to.
func (w *warner) permissions() {
	j, a := w.job, w.job.Agent
	shell := a.Tools != nil && slices.ContainsFunc(a.Tools, isShell)
	for i, written := range a.Allow {
		r, _ := rule.Parse(written)
		w.allowed(w.item(j, "allow", i), r)
		shell = shell || a.Tools == nil && isShell(r.Tool)
	}
	for key, rules := range map[string][]string{"deny": a.Deny, "tools": a.Tools} {
		for i, written := range rules {
			r, _ := rule.Parse(written)
			w.misspelt(w.item(j, key, i), r)
		}
	}
	switch a.PermissionMode {
	case "bypassPermissions":
		w.warn("permission_mode", "bypassPermissions lets the agent use its tools on anything that you can, and the CLI refuses it as root; remove it, and name what the job needs in allow")
		if len(a.Allow) > 0 {
			w.warn("allow", "under bypassPermissions these rules limit nothing: every call of their tools is approved; remove permission_mode, or use deny")
		}
	case "acceptEdits":
		if shell {
			w.warn("permission_mode", `with a shell, acceptEdits also runs rm -rf, mv and cp inside dir unasked; remove it and write access = "edit"`)
		}
	}
}

func (w *warner) allowed(at *node, r rule.Rule) {
	a := w.job.Agent
	sameTool := func(name string) bool { return rule.Canonical(name) == rule.Canonical(r.Tool) }
	switch {
	case w.misspelt(at, r):
	case r.MCP() && a.MCPConfig == "":
		w.at(at, "%s needs its server, and only those in mcp_config are started; add mcp_config", r)
	case r.Tool == "AskUserQuestion":
		w.at(at, "nobody is there to answer, so AskUserQuestion is always denied; remove it")
	case !r.MCP() && a.Tools != nil && !slices.ContainsFunc(a.Tools, sameTool):
		w.at(at, "%s has no effect, since tools leaves %s out; add it there, or remove tools", r, r.Tool)
	case !isShell(r.Tool):
	case r.Pattern == "" && a.PermissionMode == "auto":
		w.at(at, `auto mode drops a bare %s; name the commands, as in "%[1]s(npm test *)"`, r.Tool)
	case runsAnything(r.Pattern):
		w.at(at, `%s can run any command, so it is as good as a whole shell; name the commands, as in "%s(npm test *)"`, r, r.Tool)
	case lacksSpace(r.Pattern):
		prefix := strings.TrimSuffix(r.Pattern, "*")
		w.at(at, "%s also matches any longer word, such as %s-other; write %s", r, prefix, quote(r.Tool+"("+prefix+" *)"))
	}
}

// misspelt matters because the CLI accepts any name without a word.
func (w *warner) misspelt(at *node, r rule.Rule) bool {
	if r.MCP() || strings.Contains(r.Tool, "*") || slices.Contains(rule.Tools(), r.Tool) {
		return false
	}
	advice := hint(r.Tool, rule.Tools())
	if advice == "" {
		advice = "; correct it, or for an MCP tool write mcp__SERVER__TOOL"
	}
	w.at(at, "Claude Code has no tool %q, so this does nothing%s", r.Tool, advice)
	return true
}

func isShell(tool string) bool { return tool == "Bash" || tool == "PowerShell" }

// lacksSpace leaves alone a path or an option, whose ending is meant to be open.
func lacksSpace(pattern string) bool {
	prefix, open := strings.CutSuffix(pattern, "*")
	last := prefix[strings.LastIndexByte(prefix, ' ')+1:]
	return open && last != "" && !strings.ContainsAny(last, `/\=*`) && last[0] != '-' &&
		strings.TrimRightFunc(last, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) != last
}

// runsAnything reports whether what stands before the first wildcard leaves
// the choice of program or code to the agent.
func runsAnything(pattern string) bool {
	fixed, _, open := strings.Cut(pattern, "*")
	words := strings.Fields(strings.ToLower(strings.TrimRight(fixed, `:'" `)))
	if len(words) == 0 || !open {
		return len(words) == 0
	}
	// python3.12 and /usr/bin/python.exe are python.
	words[0] = strings.TrimRight(strings.TrimSuffix(words[0][strings.LastIndexByte(words[0], '/')+1:], ".exe"), "0123456789.")
	switch words[0] {
	case "sh", "bash", "zsh", "dash", "fish", "cmd", "powershell", "pwsh", "python", "py", "node", "deno", "bun", "ruby", "perl", "php", "lua",
		"env", "eval", "exec", "command", "xargs", "sudo", "doas", "su", "ssh", "nohup", "nice", "time", "timeout", "watch",
		"npx", "bunx", "uvx", "awk", "invoke-expression", "iex", "start-process", "claude":
		// Options, such as -c, name no script.
		return !slices.ContainsFunc(words[1:], func(word string) bool {
			return word[0] != '-' && word != "/c" || word == "--version" || word == "--test"
		})
	}
	switch strings.Join(words, " ") {
	case "git", "git -c", "git config", "find", "make", "npm", "npm exec", "pnpm", "pnpm exec", "pnpm dlx", "yarn", "yarn dlx", "go", "go run",
		"uv", "uv run", "poetry run", "pipx run", "bundle exec", "cargo", "docker", "docker run", "docker exec":
		return true
	}
	return false
}
