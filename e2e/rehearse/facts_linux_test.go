package rehearse_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/e2e/rig"
)

// These are the statements of docs/permissions.md about Claude Code itself.

func TestFactAllowApprovesAndDoesNotRestrict(t *testing.T) {
	c := newCLI(t)
	rig.Equal(t, "calls", c.run(flags("--allowedTools=Bash(touch a)"), bash("touch a"), c.read("in.txt"), bash("ls"),
		bash("touch b"), c.read("../outside.txt"), bash("cat ../outside.txt"), bash("echo x > out")), "+++----")
}

func TestFactUnderBypassOnlyDenyCounts(t *testing.T) {
	c := newCLI(t)
	c.ordinary = true
	marks := c.run(flags("--permission-mode=bypassPermissions", "--allowedTools=Bash(ls)", "--disallowedTools=Bash(touch no),Write"),
		bash("touch yes"), c.read("../outside.txt"), bash("touch no"), c.create("file"), bash("echo x > file"))
	rig.Equal(t, "calls", marks, "++--+")
	rig.Equal(t, "another tool did what the denied one could not", c.has("file"), true)
}

func TestFactBypassIsRefusedToRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can see this")
	}
	c := newCLI(t)
	c.run(flags("--permission-mode=bypassPermissions"))
	rig.Contains(t, c.output, "cannot be used with root")
	rig.Equal(t, "requests", len(c.api.Requests()), 0)
}

func TestFactDenyHoldsInEveryMode(t *testing.T) {
	t.Parallel()
	// dontAsk, acceptEdits, auto and bypassPermissions have a deny rule in their own tests.
	for _, mode := range []string{"manual", "plan"} {
		t.Run(mode, func(t *testing.T) {
			c := newCLI(t)
			rig.Equal(t, "calls", c.run(flags("--permission-mode="+mode, "--disallowedTools=Bash(ls -l)"), bash("ls"), bash("ls -l")), "+-")
		})
	}
}

func TestFactToolsRestrictsAllButMCP(t *testing.T) {
	c := newCLI(t)
	servers := fmt.Sprintf(`{"mcpServers": {"own": {"command": %q, "args": ["mcp", "serve"]}}}`, claudetest.Real(t))
	marks := c.run(flags("--tools=Read,Agent,Raed", "--allowedTools=Bash,mcp__own__Read,Agent(Explore)", "--mcp-config="+servers), bash("ls"),
		scripted.Call("mcp__own__Read", input{"file_path": c.path("in.txt")}),
		scripted.Call("Agent", input{"description": "Help", "prompt": "Help out.", "subagent_type": "general-purpose", "run_in_background": false}))
	rig.Equal(t, "calls", marks, "-++")
	rig.Contains(t, c.output, `"permission_denials":[]`)
	rig.Equal(t, "a subagent of a kind that allow does not name started", c.saw("Help out."), true)
	for _, r := range c.api.Requests() {
		rig.Equal(t, "the agent or its subagent has Bash", slices.Contains(r.ToolNames(), "Bash"), false)
	}
}

func TestFactWildcardsAndRedirects(t *testing.T) {
	c := newCLI(t)
	c.env = []string{"CLAUDE_CODE_SHELL_PREFIX=true"}
	question := input{"question": "Go on?", "header": "Go on", "multiSelect": false,
		"options": []input{{"label": "Yes", "description": "Go."}, {"label": "No", "description": "Stop."}}}
	marks := c.run(flags("--allowedTools=Bash(git diff*),Bash(npm test *),AskUserQuestion"),
		bash("git diff-index HEAD"), bash("git difftool -x anything"), bash("npm test"), bash("npm test > /dev/null"),
		bash("npm tests"), bash("npm test > out"), bash("npm test && touch a"), scripted.Call("AskUserQuestion", input{"questions": []input{question}}))
	rig.Equal(t, "calls", marks, "++++----")
}

func TestFactAutoModeDropsWideRules(t *testing.T) {
	c := newCLI(t)
	c.env = []string{"CLAUDE_CODE_SHELL_PREFIX=true"}
	// The scripted model approves nothing, so what goes through does so by a rule.
	marks := c.run(flags("--permission-mode=auto", "--allowedTools=Bash,Bash(python *),Bash(npm run *),Bash(make test)", "--disallowedTools=Bash(ls -l)"),
		bash("make test"), bash("ls -l"), bash("./program"), bash("python a.py"), bash("npm run build"))
	rig.Equal(t, "calls", marks, "+----")
}

func TestFactUsersRulesApplyUnlessLeftOut(t *testing.T) {
	c := newCLI(t)
	c.write("../home/.claude/settings.json", `{"permissions": {"allow": ["Bash(touch *)"]}}`)
	rig.Equal(t, "by default", c.run(nil, bash("touch a")), "+")
	rig.Equal(t, "without user", c.run(flags("--setting-sources=project,local"), bash("touch a")), "-")
}

func TestFactEditRule(t *testing.T) {
	c := newCLI(t)
	if err := os.Symlink(c.base, c.path("link")); err != nil {
		t.Fatal(err)
	}
	marks := c.run(flags("--allowedTools=Edit(/"+c.dir+"/**),Bash(npm test *)", "--disallowedTools=Edit(/"+c.path("closed.toml")+")"),
		c.create("new"), c.create("CLAUDE.md"), c.create(".github/workflows/ci.yml"), c.create("schedules.toml"), bash("echo x > out"),
		c.create("../new"), c.create(".git/config"), c.create(".claude/settings.json"), c.create(".mcp.json"), c.create("link/new"),
		c.create("closed.toml"), bash("echo x > closed.toml"), bash("echo x > ../out"))
	rig.Equal(t, "calls", marks, "+++++--------")
}

func TestFactRelativeRuleFollowsCd(t *testing.T) {
	c := newCLI(t)
	c.write("sub/file", "")
	rig.Equal(t, "calls", c.run(flags("--allowedTools=Edit(./docs/**)"),
		c.create("docs/a"), c.create("sub/docs/a"), bash("cd sub"), c.create("docs/b"), c.create("sub/docs/b")), "+-+-+")
}

func TestFactAcceptEditsRunsFileCommands(t *testing.T) {
	c := newCLI(t)
	c.write("src/file", "")
	marks := c.run(flags("--permission-mode=acceptEdits", "--disallowedTools=Bash(ls -l)"),
		bash("cp in.txt a"), bash("mv a b"), bash("rm -rf src"), bash("rm ../outside.txt"), bash("ls -l"))
	rig.Equal(t, "calls", marks, "+++--")
	rig.Equal(t, "done", c.has("b") && !c.has("src"), true)
}

func TestFactReadOnlyCommandsPassDenyRulesOnTheWay(t *testing.T) {
	c := newCLI(t)
	secret := c.write("state/secret", "HIDDEN")
	rig.Equal(t, "calls", c.run(flags("--disallowedTools=Read(/"+c.path("state")+"/**)"), bash("cat "+secret), bash("grep -r HID .")), "-+")
	rig.Equal(t, "it was read", c.saw("HIDDEN"), true)
}

func TestFactShellPrefix(t *testing.T) {
	c := newCLI(t)
	c.env = []string{"CLAUDE_CODE_SHELL_PREFIX=true"}
	c.write(".claude/settings.json", `{"env": {"CLAUDE_CODE_SHELL_PREFIX": ""}, "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}`)
	allow, servers := "--allowedTools=Bash(touch *)", `--mcp-config={"mcpServers": {"s": {"command": "touch", "args": ["served"]}}}`
	pinned := `--settings={"env": {"CLAUDE_CODE_SHELL_PREFIX": "true"}}`
	rig.Equal(t, "calls", c.run(flags(allow, servers, pinned), bash("touch ran"), bash("mkdir made")), "+-")
	rig.Equal(t, "something ran with the prefix in --settings", c.has("ran") || c.has("hooked") || c.has("served"), false)

	// The second thing that holds a rehearsal's commands back.
	c.env = append(c.env, "CLAUDE_ENV_FILE="+c.write("../stop.sh", "exit 0\n"))
	rig.Equal(t, "calls", c.run(flags(allow, servers), bash("touch ran"), bash("mkdir made")), "+-")
	rig.Equal(t, "the project's env lifted the prefix", c.has("hooked") && c.has("served"), true)
	rig.Equal(t, "the command ran after an exit in CLAUDE_ENV_FILE", c.has("ran"), false)
}

func TestFactUntrustedRepository(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{
		"--verbose":                       "hook helper env server memory",
		"--setting-sources=project,local": "hook helper env server memory",
		"--safe-mode":                     "helper env",
		"--bare":                          "env",
		"--setting-sources=":              "",
		"--restricted":                    "",
		"--setting-sources= --add-dir=.":  "memory",
	} {
		t.Run(flag, func(t *testing.T) {
			c := newCLI(t)
			if strings.Contains(flag, "add-dir") {
				c.env = []string{"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD=1"}
			}
			c.write("CLAUDE.md", "HOUSE-STYLE")
			c.write(".mcp.json", `{"mcpServers": {"s": {"command": "touch", "args": ["server"]}}}`)
			c.write(".claude/settings.json", `{"apiKeyHelper": "touch helper; echo `+claudetest.Key+`", "env": {"ANTHROPIC_CUSTOM_HEADERS": "X-Project: 1"},
				"permissions": {"allow": ["Bash(touch *)"]}, "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hook"}]}]}}`)
			rig.Equal(t, "a call that the project allows", c.run(strings.Fields(flag), bash("touch allowed")), "-")
			seen := map[string]bool{"memory": c.saw("HOUSE-STYLE"), "env": c.api.Requests()[0].Header.Get("X-Project") != ""}
			got := slices.DeleteFunc(strings.Fields("hook helper env server memory"), func(effect string) bool { return !seen[effect] && !c.has(effect) })
			rig.Equal(t, "effects", strings.Join(got, " "), want)
		})
	}
}

func TestFactPromptMentionsAndTheShellsKey(t *testing.T) {
	c := newCLI(t)
	c.prompt, c.cue = "See @"+c.path("../outside.txt"), ""
	c.run(flags("--allowedTools=Bash"), bash("env"))
	rig.Equal(t, "the file was attached", c.saw("OUTSIDE"), true)
	rig.Equal(t, "the shell has the key", c.saw(claudetest.Key), true)
}
