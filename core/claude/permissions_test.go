package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/scripted"
)

// awkward has all that means something in a rule, a flag or a glob.
const awkward = "a b, (c) d) [e] {f,g} *h? !#$+^|\\é"

func read(path string) scripted.Step { return scripted.Call("Read", input{"file_path": path}) }
func bash(line string) scripted.Step { return scripted.Call("Bash", input{"command": line}) }
func write(path string) scripted.Step {
	return scripted.Call("Write", input{"file_path": path, "content": "written"})
}

// try has the agent make the calls, and gives for each a + if it went through or a - if not.
func (x *trial) try(calls ...scripted.Step) (string, Outcome) {
	x.t.Helper()
	x.api.Script(scripted.Together(calls...), answer)
	x.Agent.AllowDenials = true
	o := x.expect("")
	marks := ""
	for _, r := range x.last().ToolResults() {
		marks += map[bool]string{false: "+", true: "-"}[r.IsError]
	}
	return marks, o
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestReadAccess(t *testing.T) {
	t.Parallel()
	x := live(t)
	outside := claudetest.Write(t, t.TempDir(), "outside.txt", "OUTSIDE")
	marks, o := x.try(read(x.write("in.txt", "INSIDE")), read(outside),
		scripted.Call("Grep", input{"pattern": ".", "path": filepath.Dir(outside), "output_mode": "content"}),
		write(x.path("new.txt")), bash("touch new.txt"), scripted.Call("Agent", input{"prompt": "Help."}))
	equal(t, "calls", marks, "+-----")
	equal(t, "denials", len(o.Denials), 5)
	equal(t, "written or acted", exists(x.path("new.txt")) || o.Acted, false)
	equal(t, "tools", strings.Join(x.last().ToolNames(), " "), "Glob Grep Read")
	holds(t, x.last().Text(), "INSIDE", "unattended", job.NothingToReport)
	lacks(t, x.last().Text(), "OUTSIDE")
}

func TestEditAccess(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"plain", awkward} {
		t.Run(name[:1], func(t *testing.T) {
			t.Parallel()
			x := live(t)
			parent, added := x.Dir, t.TempDir()
			x.Dir, x.Scratch = x.path(name), filepath.Join(x.Scratch, name)
			x.write("README", "")
			x.Agent.Access, x.Agent.AddDirs = job.AccessEdit, []string{added}
			x.NoWrite = []string{x.path("schedules.toml"), x.path("inbox " + name)}
			x.Agent.Deny = []string{"Write(/docs/**)", "Edit(*.lock)"}
			if err := os.Symlink(parent, x.path("link")); err != nil {
				t.Fatal(err)
			}
			marks, _ := x.try(write(x.path("src/new.go")), write(filepath.Join(added, "new")),
				write(filepath.Join(parent, "new")), write(filepath.Join(parent, name+"x", "new")), write(x.path("link/new")),
				write(x.path("schedules.toml")), write(x.path("inbox "+name+"/task")), write(x.path("docs/a.md")), write(x.path("src/a.lock")),
				write(x.path(".git/hooks/pre-commit")), write(x.path(".claude/settings.json")), write(x.path(".mcp.json")))
			equal(t, "calls", marks, "++----------")
			equal(t, "written", exists(x.path("src/new.go")), true)
		})
	}
}

func TestNoRead(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"state", awkward} {
		t.Run(name[:1], func(t *testing.T) {
			t.Parallel()
			x := live(t)
			// The agent works in the home folder, where its credentials are too.
			x.Dir = process.Getenv(x.Env, "HOME")
			x.write("open.txt", "TOKEN-open")
			secret, single := x.write(name+"/hidden.txt", "TOKEN-folder"), x.write(name+".key", "TOKEN-file")
			login := x.write(".claude/.credentials.json", `{"note":"TOKEN-login"}`)
			x.NoRead = []string{filepath.Dir(secret), single}
			x.Agent.Allow = []string{"Read", "Grep", "Bash(git status)"}
			if err := os.Symlink(secret, x.path("link")); err != nil {
				t.Fatal(err)
			}
			grep := func(path string) scripted.Step {
				return scripted.Call("Grep", input{"pattern": "TOKEN-[a-z]+", "path": path, "output_mode": "content"})
			}
			_, o := x.try(scripted.Call("Glob", input{"pattern": "**/*.txt"}), grep(x.Dir), grep(filepath.Dir(x.Dir)), grep(filepath.Dir(secret)), grep(single),
				read(secret), read(single), read(login), read(x.path("link")), bash("cat '"+secret+"'"))
			found := x.last().ToolResults()
			holds(t, found[0].Text, "open.txt")
			lacks(t, found[0].Text, "hidden.txt")
			holds(t, found[1].Text, "TOKEN-open")
			lacks(t, x.last().Text(), "TOKEN-folder", "TOKEN-file", "TOKEN-login")
			equal(t, "some denials", len(o.Denials) >= 4, true)
			for _, d := range o.Denials {
				equal(t, "rule for "+string(d.Input), d.Rule, "")
			}
		})
	}
}

// The rule in a remedy must allow the call that was refused, and not its neighbour.
func TestDenialRules(t *testing.T) {
	t.Parallel()
	x := live(t)
	outside := t.TempDir()
	x.Agent.Allow = []string{"Bash(git status)"}
	calls := steps(
		read(claudetest.Write(t, outside, "one/"+awkward, "1")),
		scripted.Call("Grep", input{"pattern": "2", "path": filepath.Dir(claudetest.Write(t, outside, "two/file", "2"))}),
		write(x.path("out/report (1).md")), bash("touch made"), bash(`sh -c true "a (b)" 'c*'`), bash("touch one && touch two"),
	)
	marks, o := x.try(calls...)
	equal(t, "calls", marks, "------")
	for _, d := range o.Denials {
		x.Agent.Allow = append(x.Agent.Allow, d.Rule)
	}
	equal(t, "relative rule", slices.Contains(x.Agent.Allow, `Edit(./out/report \\\(1\\\).md)`), true)
	marks, _ = x.try(append(calls, read(claudetest.Write(t, outside, "one/other", "3")), write(x.path("out/other.md")),
		bash("touch made more"), bash(`sh -c true "a (b)" 'cd'`))...)
	equal(t, "calls with "+strings.Join(x.Agent.Allow, " "), marks, "++++++----")
}

func TestCallsThatNoRuleAllows(t *testing.T) {
	t.Parallel()
	x := live(t)
	x.Agent.Access, x.Agent.Allow, x.Agent.Deny = job.AccessEdit, []string{"Bash(git *)"}, []string{"Bash(git push *)"}
	marks, o := x.try(bash("git push origin"), write(x.path(".git/config")), bash("git status > "+filepath.Join(t.TempDir(), "out")))
	equal(t, "calls", marks, "---")
	for _, d := range o.Denials {
		equal(t, "rule for "+string(d.Input), d.Rule, "")
	}
}

func TestShell(t *testing.T) {
	t.Parallel()
	x := live(t)
	x.Env = append(x.Env, "GREETING=hello")
	x.Agent.Allow, x.Agent.BashTimeout = []string{"Bash"}, 3*time.Second
	marks, o := x.try(bash("env"), bash("tail -f /dev/null"))
	equal(t, "calls", marks, "+-")
	equal(t, "acted", o.Acted, true)
	results := x.last().ToolResults()
	holds(t, results[0].Text, "GREETING=hello")
	lacks(t, results[0].Text, claudetest.Key)
	holds(t, results[1].Text, "timed out")
}

func TestProjectIsTrustedOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	for _, trusted := range []bool{false, true} {
		t.Run(map[bool]string{false: "untrusted", true: "trusted"}[trusted], func(t *testing.T) {
			t.Parallel()
			x := live(t)
			x.Agent.TrustProject = trusted
			outside := claudetest.Write(t, t.TempDir(), "outside.md", "OUTSIDE")
			x.write("CLAUDE.md", "HOUSE-STYLE @"+outside)
			x.write(".claude/settings.json", `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}`)
			x.write(".mcp.json", `{"mcpServers":{"s":{"command":"touch","args":["served"]}}}`)
			claudetest.Write(t, configDir(x.Env), "settings.json", `{"permissions":{"allow":["Read"]}}`)
			claudetest.Write(t, configDir(x.Env), "CLAUDE.md", "PERSONAL")
			marks, _ := x.try(read(outside))
			equal(t, "calls", marks, "-")
			equal(t, "hook ran", exists(x.path("hooked")), trusted)
			equal(t, "server started", exists(x.path("served")), false)
			equal(t, "mentions of CLAUDE.md's text", strings.Count(x.api.Requests()[0].Text(), "HOUSE-STYLE"), 1)
			lacks(t, x.last().Text(), "PERSONAL", "OUTSIDE")
		})
	}
}

func TestMessageIsNotInterpreted(t *testing.T) {
	t.Parallel()
	x := live(t)
	outside := claudetest.Write(t, t.TempDir(), "outside.txt", "OUTSIDE")
	x.write("in.txt", "INSIDE")
	// With Skill, slash commands are not turned off by a flag.
	x.Agent.Allow = []string{"Skill"}
	x.Prompt = "/context @" + outside + " @in.txt"
	x.Inputs = []job.Input{{Label: "diff", Text: "+ see @" + outside}}
	x.try(look)
	holds(t, x.last().Text(), x.Prompt, `label="diff"`, "+ see @")
	lacks(t, x.last().Text(), "OUTSIDE", "INSIDE")
}

func TestLargeInputGoesByFile(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("a line of the diff\n", 20_000) + "THE-END\n"
	x := live(t, scripted.Step{Func: func(r scripted.Request) scripted.Step {
		_, path, _ := strings.Cut(r.Text(), "if need be:\n")
		path, _, _ = strings.Cut(path, "\n")
		return scripted.Together(scripted.Call("Read", object{"file_path": path, "offset": 20_001, "limit": 1}),
			scripted.Call("Grep", input{"pattern": "THE-E", "path": path, "output_mode": "content"}))
	}}, answer)
	state := t.TempDir()
	x.NoRead = []string{state}
	x.Inputs = []job.Input{{Label: "diff", Path: claudetest.Write(t, state, "diff", large)}}
	x.expect("")
	lacks(t, x.api.Requests()[0].Text(), "a line of the diff")
	for _, r := range x.last().ToolResults() {
		holds(t, r.Text, "THE-END")
	}
}

func TestOwnControls(t *testing.T) {
	t.Parallel()
	x := live(t)
	x.Agent.Tools, x.Agent.PermissionMode, x.Agent.Effort = []string{"Write"}, "acceptEdits", "low"
	x.Agent.Schema = json.RawMessage(`{"type":"object"}`)
	x.api.Script(write(x.path("report.md")), scripted.Call(outputTool, "{}"))
	x.ExpectFiles = []string{"report.md"}
	x.expect("")
	equal(t, "tools", strings.Join(slices.Sorted(slices.Values(x.last().ToolNames())), " "), "StructuredOutput Write")
	holds(t, string(x.last().Body), `"effort":"low"`)
	lacks(t, x.last().Text(), job.NothingToReport)
}

func TestNoTools(t *testing.T) {
	t.Parallel()
	x := live(t, answer)
	x.Agent.Tools, x.Agent.PermissionMode = []string{}, "manual"
	x.Inputs = []job.Input{{Label: "log", Text: strings.Repeat("line\n", 30_000) + "THE-END"}}
	x.expect("")
	equal(t, "tools", len(x.last().Tools), 0)
	holds(t, x.last().Text(), "THE-END")
}

func TestDenyRuleThatTheCLIDrops(t *testing.T) {
	t.Parallel()
	x := live(t)
	x.Agent.Deny = []string{"Bash(:*)"}
	holds(t, x.expect(job.ReasonStartFailed).Message, "Bash(:*)")
	equal(t, "requests", len(x.api.Requests()), 0)
}

func TestMCPServer(t *testing.T) {
	t.Parallel()
	x := live(t)
	// The CLI is an MCP server itself. The file has a byte order mark, as Windows saves it.
	config, _ := json.Marshal(object{"mcpServers": object{"own": object{"command": x.CLI.Path, "args": []string{"mcp", "serve"}}}})
	x.Agent.MCPConfig, x.Agent.Allow = x.write("mcp.json", "\ufeff"+string(config)), []string{"mcp__own__Read"}
	marks, o := x.try(scripted.Call("mcp__own__Read", input{"file_path": x.write("in.txt", "INSIDE")}),
		scripted.Call("mcp__own__Write", input{"file_path": x.path("new"), "content": ""}))
	equal(t, "calls", marks, "+-")
	equal(t, "rule", o.Denials[0].Rule, "mcp__own__Write")
}

func TestInstructionsAreNotReadThroughALinkThatLeaves(t *testing.T) {
	t.Parallel()
	x := live(t)
	outside, added := t.TempDir(), t.TempDir()
	x.Agent.AddDirs = []string{added}
	for link, target := range map[string]string{
		x.path("CLAUDE.md"): claudetest.Write(t, outside, "key", "OUTSIDE-FILE"),
		x.path(".claude"):   filepath.Dir(claudetest.Write(t, outside, "CLAUDE.md", "OUTSIDE-FOLDER")),

		filepath.Join(added, "CLAUDE.md"): claudetest.Write(t, added, "AGENTS.md", "HOUSE-STYLE"),
	} {
		if err := os.Symlink(target, link); err != nil {
			t.Skip("no links here:", err)
		}
	}
	x.try(look)
	holds(t, x.last().Text(), "HOUSE-STYLE")
	lacks(t, x.last().Text(), "OUTSIDE-")
}

func TestOnlyARealRedirectIsTakenForOne(t *testing.T) {
	for command, want := range map[string]bool{
		"npm test > log": true, "a && b 2>>log": true, "a &> log": true, "a > /dev/null.txt": true,
		`node -e "x => 1"`: false, `git commit -m 'a -> b'`: false, "a 2>&1 | b": false, "a >/dev/null < in": false,
	} {
		equal(t, command, redirects(command), want)
	}
}

func TestTheAgentIsToldWhereItIsStopped(t *testing.T) {
	r := Request{Agent: &job.Agent{Model: "sonnet", Budget: job.Dollar}, Budget: job.Dollar, Env: []string{envMaxOutput + "=1234"}}
	holds(t, r.systemPrompt(), "less than $0.20 ", "hold 1234 tokens")
}
