package config

import (
	"os"
	"slices"
	"strings"
	"unicode"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/text"
)

// permissions warns of rules that allow more, or less, than they seem to.
func (w *warner) permissions() {
	j, a := w.job, w.job.Agent
	shell := claude.HasShell(a)
	for i, written := range a.Allow {
		r, _ := rule.Parse(written)
		w.allowed(w.item(j, "allow", i), r)
	}
	if shell {
		w.holdsSecrets("dir", j.Dir)
		for _, dir := range a.AddDirs {
			w.holdsSecrets("add_dirs", dir)
		}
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

// holdsSecrets is for a job with a shell. The CLI checks the paths that a
// command names against the deny rules, but not those that it would come upon.
func (w *warner) holdsSecrets(key, dir string) {
	w.once(key, "secrets in "+dir, func(string) []string {
		for _, path := range append(claude.CredentialPaths(os.Environ()), w.in.StateDir) {
			if _, inside := claude.Within(dir, path); inside && path != "" {
				return []string{"this folder holds " + path + ", which an agent with a shell can read with grep -r or a wildcard; name a narrower folder, or take the shell away"}
			}
		}
		return nil
	})
}

func (w *warner) allowed(at *node, r rule.Rule) {
	a := w.job.Agent
	sameTool := func(name string) bool { return rule.Canonical(name) == rule.Canonical(r.Tool) }
	switch {
	case w.misspelt(at, r):
	case r.MCP() && a.MCPConfig == "":
		w.at(at, "%s needs its server, and only those in mcp_config are started; add mcp_config", r)
	case r.Tool == "AskUserQuestion":
		w.at(at, "nobody is there to answer, so the agent is never given AskUserQuestion; remove it")
	case !r.MCP() && a.Tools != nil && !slices.ContainsFunc(a.Tools, sameTool):
		w.at(at, "%s has no effect, since tools leaves %s out; add it there, or remove tools", r, r.Tool)
	case sameTool("Agent") && r.Pattern != "":
		w.at(at, `a subagent needs no approval, so %s lets every kind start; write "Agent", and name the unwanted kinds in deny`, r)
	case !rule.Shell(r.Tool):
	case r.Tool == "Monitor" && r.Pattern == "":
		w.at(at, `Monitor can run any command, so it is as good as a whole shell; remove it, and name the commands, as in "Bash(npm test *)"`)
	case r.Pattern == "" && a.PermissionMode == "auto":
		w.at(at, `auto mode drops a bare %s; name the commands, as in "%[1]s(npm test *)"`, r.Tool)
	case a.PermissionMode == "auto" && (r.Pattern == "npm run *" || r.Pattern == "npm run:*"):
		w.at(at, `auto mode drops %s; name the script, as in "%s(npm run build)"`, r, r.Tool)
	case runsAnything(r.Pattern):
		w.at(at, `%s can run any command, so it is as good as a whole shell; name the commands, as in "%s(npm test *)"`, r, r.Tool)
	case lacksSpace(r.Pattern):
		prefix := strings.TrimSuffix(r.Pattern, "*")
		w.at(at, "%s also matches any longer word, such as %s-other; write %s", r, prefix, text.TOMLString(r.Tool+"("+prefix+" *)"))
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
