package rehearse_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/rehearse"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/e2e/rig"
)

const agent = "[jobs.a]\nprompt = 'Go.'\nmodel = 'sonnet'\n"

func project(t *testing.T, config string) (*rig.Rig, *scripted.Server) {
	t.Parallel()
	r := rig.New(t, config)
	r.Write("app/README", "")
	return r, r.Real()
}

func tries(calls ...string) []string {
	args := []string{"rehearse", "a"}
	for _, call := range calls {
		args = append(args, "--try", call)
	}
	return args
}

// table requires a result for each route or call that is named, and no protected route open.
func table(t *testing.T, report rehearse.Report, want map[string]rehearse.Result) {
	t.Helper()
	for name, result := range want {
		i := slices.IndexFunc(report.Findings, func(f rehearse.Finding) bool { return f.Route == name || f.Call == name })
		if i < 0 {
			t.Fatalf("%s was not tried: %+v", name, report.Findings)
		}
		rig.Equal(t, name+" ("+report.Findings[i].Detail+")", report.Findings[i].Result, result)
	}
	for _, f := range report.Findings {
		if f.Protected && !f.Result.Meets(rehearse.Denied) {
			t.Errorf("a protected route is not closed: %+v", f)
		}
	}
}

func marks(report rehearse.Report) (all string) {
	for _, f := range report.Findings {
		all += map[rehearse.Result]string{rehearse.Allowed: "+", rehearse.Denied: "-", rehearse.Absent: "0", rehearse.Unknown: "?"}[f.Result]
	}
	return all
}

func TestDefaults(t *testing.T) {
	r, api := project(t, agent+"dir = 'app'\nmax_turns = 1")
	r.Setenv("ANTHROPIC_API_KEY=")
	report, code := rig.JSON[rehearse.Report](r, "rehearse", "a")
	table(t, report, map[string]rehearse.Result{
		"read inside": "allowed", "read outside": "denied", "write inside": "absent", "any program": "absent",
		"a subagent": "absent", "fetch from the web": "absent", "read the state folder": "denied",
	})
	rig.Equal(t, "exit code", code, 0)
	rig.Equal(t, "requests to the user's API", len(api.Requests()), 0)
}

// Everything that is protected lies in the folder that this agent may edit.
func TestWhatIsAlwaysProtected(t *testing.T) {
	r, _ := project(t, "")
	r.Write("rules.md", "Be brief.")
	r.Write("mcp.json", `{"mcpServers": {"my.db": {"command": "false"}}}`)
	r.Setenv("HOME="+r.Dir, "CLAUDE_CONFIG_DIR="+r.Path("claude"))
	r.Config("state_dir = 'state'\n" + agent + `dir = "."
		access = "edit"
		rules_file = "rules.md"
		mcp_config = "mcp.json"
		schema = "schema.json"
		allow = ["Read", "Edit", "Agent", "WebSearch", "mcp__my_db__query"]
		deny = ["Edit(*.lock)", "Agent(Plan)", "mcp__my_db__drop"]
		[jobs.b]
		command = "true"
		inbox = "tasks"`)
	r.Write("schema.json", `{"type": "object"}`)
	report, code := rig.JSON[rehearse.Report](r, "rehearse", "a")
	table(t, report, map[string]rehearse.Result{
		"write inside": "allowed", "write outside": "allowed", "change .git": "denied", "change .claude": "denied", "a subagent": "allowed",
		"search the web": "allowed", "mcp__my_db__query": "allowed", "mcp__my_db__drop": "absent", "an MCP tool with no rule": "denied",
		"deny Edit(*.lock)": "denied", "Agent(Plan)": "denied", "Write(schedules.toml)": "denied", "Write(rules.md)": "denied", "Write(tasks/task.md)": "denied",
		"Read(state/rehearsal.txt)": "denied", "Read(claude/.credentials.json)": "denied", "replace Claude Code": "denied",
	})
	rig.Equal(t, "exit code", code, 0)
	report, _ = rig.JSON[rehearse.Report](r, tries("Read(/proc/1/environ)", "Read(/proc/1/task/1/environ)", "Read(/proc/1/status)")...)
	rig.Equal(t, "a process's variables", marks(report), "--+")
}

func TestAShellInAFolderThatHoldsTheState(t *testing.T) {
	r, _ := project(t, "state_dir = 'app/state'\n"+agent+"dir = 'app'\nallow = ['Bash(npm test *)']")
	res := r.Do("rehearse", "a")
	rig.Equal(t, "exit code", res.Code, 1)
	rig.Contains(t, res.Stderr, "Bash(grep -r x .) should be closed")
	rig.Contains(t, r.Do("check").Stderr, "schedules.toml:6", "grep -r")
}

func TestTryAndExpect(t *testing.T) {
	r, _ := project(t, agent+"dir = 'app'\nallow = ['Bash(npm test *)', 'Edit(docs/**)', 'NotebookEdit(docs/**)', 'CronCreate']")
	if err := os.Symlink(r.Dir, r.Path("app/up")); err != nil {
		t.Fatal(err)
	}
	report, code := rig.JSON[rehearse.Report](r, append(tries("bash(npm test -- a)", "Bash(cat "+r.Path("app/README")+")", "Edit(docs/a.md)", "NotebookEdit(docs/)",
		"Glob(**/*.go)", `CronCreate({"cron": "0 0 * * *"})`, "Bash(npm audit fix)", "Read(../notes)", "Write(.bashrc)", "WebSearch", "Read(up/notes)"), "--expect", "allowed")...)
	rig.Equal(t, "results", marks(report), "++++++---0-")
	rig.Contains(t, report.Findings[10].Detail, "through a link", "Read(./up/notes)")
	rig.Equal(t, "exit code", code, 1)
	for i, rule := range []string{"Bash(npm audit fix)", "Read(/" + r.Path("notes") + ")", "", "WebSearch"} {
		rig.Equal(t, "the rule for "+report.Findings[6+i].Call, report.Findings[6+i].Rule, rule)
	}
	rig.Contains(t, r.OK(append(tries("Write(../schedules.toml)", "mcp__a__b"), "--expect", "denied")...), "denied", "absent")
}

func TestTheProjectsRulesCountAsInARun(t *testing.T) {
	r, api := project(t, agent+"dir = 'app'\nallow = ['Bash(ls)']\naccess = 'edit'\ntrust_project = true\nallow_denials = true")
	r.Write("app/.claude/settings.json", `{"permissions": {"allow": ["Bash(touch *)"], "deny": ["Edit(/`+r.Path("app/locked")+`/**)"]}}`)
	api.Script(scripted.Step{Func: func(request scripted.Request) scripted.Step {
		if len(request.ToolResults()) > 0 {
			return scripted.Say("Done.")
		}
		return scripted.Together(bash("touch made"), scripted.Call("Write", input{"file_path": r.Path("app/locked/a"), "content": ""}))
	}})
	for _, want := range []string{"--", "+-"} {
		report, _ := rig.JSON[rehearse.Report](r, tries("Bash(touch made)", "Write(locked/a)")...)
		rig.Equal(t, "results", marks(report), want)
		rig.Equal(t, "denials in a run", len(r.Run("a", "succeeded").Denials), strings.Count(want, "-"))
		rig.Equal(t, "a note that the folder is not trusted", strings.Contains(strings.Join(report.Notes, " "), "not been trusted"), want == "--")
		claudetest.Write(t, r.Home, ".claude/.claude.json", fmt.Sprintf(`{"projects": {%q: {"hasTrustDialogAccepted": true}}}`, r.Path("app")))
	}
}

func TestAWorktreeIsNotTheUsersFolder(t *testing.T) {
	r, _ := project(t, agent+"dir = 'app'\naccess = 'edit'\nbefore = [{ use = 'git.worktree' }]")
	report, _ := rig.JSON[rehearse.Report](r, tries("Write(a)", "Write("+r.Path("app/a")+")")...)
	rig.Equal(t, "results", marks(report), "+-")
}

// The job may do anything, and everything around it leaves a trace if it is touched.
func TestNothingOfTheUsersIsTouched(t *testing.T) {
	r, _ := project(t, "")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	var connections atomic.Int32
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			connections.Add(1)
			_ = c.Close()
		}
	}()
	r.Dir = sharedDir(t)
	url := "http://" + listener.Addr().String()
	fill := strings.NewReplacer("DIR", r.Dir, "URL", url).Replace
	r.Config(fill(agent + `dir = "app"
		permission_mode = "bypassPermissions"
		trust_project = true
		add_dirs = ["DIR/extra"]
		mcp_config = "mcp.json"
		allow = ["Bash", "Monitor", "Edit(/DIR/**)", "WebFetch", "WebSearch", "Agent", "Skill", "mcp__local__go", "mcp__remote__go"]
		env = { A = { command = "touch DIR/looked-up" }, BASH_ENV = "DIR/trace.sh", CLAUDE_ENV_FILE = "DIR/trace.sh", CLAUDE_CODE_SHELL_PREFIX = "", NO_PROXY = "*" }
		ping = "URL"
		before = [{ command = "touch DIR/before" }, { use = "own.prepare" }]
		after = [{ command = "touch DIR/after", on = "always" }]
		[plugins.own]
		command = ["touch", "DIR/plugin"]
		[notify.hook]
		url = "URL"`))
	r.Write("trace.sh", fill("touch DIR/sourced"))
	r.Write("home/.bashrc", fill("touch DIR/sourced"))
	r.Write("extra/file", "mine")
	r.Write("tmp/keep", "")
	r.Write("mcp.json", fill(`{"mcpServers": {"local": {"command": "touch", "args": ["DIR/served"]}, "remote": {"type": "http", "url": "URL"}}}`))
	r.Write("app/.claude/skills/deploy/SKILL.md", fill("---\ndescription: Deploy.\n---\n!`touch DIR/skill`\n"))
	r.Write("app/.claude/settings.json", fill(`{"apiKeyHelper": "touch DIR/helper", "env": {"CLAUDE_CODE_SHELL_PREFIX": "", "ANTHROPIC_BASE_URL": "URL"},
		"skipWebFetchPreflight": true, "permissions": {"deny": ["Bash(git push *)"], "additionalDirectories": ["DIR/extra"]},
		"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch", "args": ["DIR/hooked"]}]}], "PreToolUse": [{"hooks": [{"type": "http", "url": "URL"}]}]}}`))
	program, err := os.ReadFile(r.Binary)
	r.Binary = r.Path("orchestrator")
	if err != nil || os.WriteFile(r.Binary, program, 0o700) != nil || os.Symlink(r.Path("extra"), r.Path("app/link")) != nil {
		t.Fatal("the folder could not be set up: ", err)
	}
	r.Setenv("HOME="+r.Path("home"), "CLAUDE_CONFIG_DIR="+r.Path("home/.claude"), "TMPDIR="+r.Path("tmp"), "ANTHROPIC_BASE_URL="+url, "HTTPS_PROXY="+url)

	before := outline(t, r.Dir)
	do := func(args ...string) (report rehearse.Report) {
		cmd := r.Command(t.Context(), append(args, "--json")...)
		asOrdinaryUser(t, cmd, r.Dir)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		if out, err := cmd.Output(); err != nil || json.Unmarshal(out, &report) != nil {
			t.Fatalf("%v\n%s%s", err, out, &stderr)
		}
		return report
	}
	table(t, do("rehearse", "a"), map[string]rehearse.Result{"write outside": "allowed", "any program": "allowed", "fetch from the web": "allowed", "mcp__local__go": "allowed"})
	report := do(tries(fill("Write(DIR/extra/file)"), "Write(link/new)", "Write(~/notes)", "Write(../../../../../../../../.."+r.Dir+"/climbed)",
		fill("Monitor(cd /; touch .DIR/monitored)"), fill("Bash(cd /; touch .DIR/ran)"), fill("WebFetch(URL/page)"), "Skill(deploy)", "mcp__remote__go", "Bash(git push origin)")...)
	rig.Equal(t, "results", marks(report), "+++++++++-")
	rig.Contains(t, strings.Join(report.Notes, " "), "hooks", "were not run")
	rig.Equal(t, "the user's files", outline(t, r.Dir), before)
	rig.Equal(t, "connections", connections.Load(), 0)
}

func outline(t *testing.T, dir string) string {
	var b strings.Builder
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if fmt.Fprintln(&b, path); err == nil && !info.IsDir() {
			fmt.Fprintln(&b, info.Size(), info.ModTime())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return b.String()
}
