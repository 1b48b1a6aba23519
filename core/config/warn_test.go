package config_test

import (
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
)

// Each trap is raised on line 4, the first after the agent job's own three.
func TestWarnings(t *testing.T) {
	files := []string{
		"ask.md", "Fix it, but ask me before you delete anything.", "alone.md", "Fix it. Do not ask me anything; never wait for approval.",
		"mcp.json", `{"mcpServers": {"a": {"command": "a", "args": ["x"]}, "b": {"type": "http", "url": "https://example.com"}}}`,
		"untyped.json", `{"mcpServers": {"a": {"url": "https://example.com"}}}`, "args.json", `{"mcpServers": {"a": {"command": "a", "args": "x"}}}`,
		"servers.json", `{"servers": {}}`, "schema.json", `{"type": "object", "properties": {"n": {"type": "string"}}, "required": ["n"]}`,
		"required.json", `{"type": "object", "required": "n"}`, "type.json", `{"properties": {"n": {"items": {"type": "strng"}}}}`,
		"keyword.json", `{"type": "object", "requird": ["n"]}`, "ref.json", `{"$ref": "#/$defs/gone"}`, "list.json", `{"type": "array"}`,
	}
	for _, c := range []struct{ trap, want, nearMiss string }{
		{`allow = ["Bash(git diff*)"]`, `write "Bash(git diff *)"`, `allow = ["Bash(git diff *)", "Bash(npm run test:*)", "Bash(cat docs/a*)"]`},
		{`allow = ["WebSerch"]`, `did you mean "WebSearch"`, `allow = ["WebSearch"]`},
		{`deny = ["Bsh(rm *)"]`, `did you mean "Bash"`, `deny = ["Bash(rm*)", "mcp__x__y"]`},
		{`tools = ["Raed"]`, `did you mean "Read"`, `tools = ["Read"]`},
		{"allow = ['WebSearch']\npermission_mode = 'bypassPermissions'", "limit nothing", "allow = ['WebSearch']\npermission_mode = 'dontAsk'"},
		{`permission_mode = "bypassPermissions"`, "anything that you can", `permission_mode = "plan"`},
		{"allow = ['Bash']\npermission_mode = 'auto'", "auto mode drops", "allow = ['Bash(ls *)']\npermission_mode = 'auto'"},
		{`allow = ["Bash"]`, "whole shell", `allow = ["Bash(ls)"]`},
		{`allow = ["Bash(* --help)"]`, "whole shell", `allow = ["Bash(ls --help)"]`},
		{`allow = ["Bash(bash -c *)"]`, "whole shell", `allow = ["Bash(bash test.sh *)"]`},
		{`allow = ["Bash(/usr/bin/python3:*)"]`, "whole shell", `allow = ["Bash(python3 -m pytest *)"]`},
		{`allow = ["Bash(git *)"]`, "whole shell", `allow = ["Bash(git log *)"]`},
		{"bare = true\nbilling = 'subscription'", "cannot use a subscription", "bare = true\nbilling = 'api_key'"},
		{"bare = true", "cannot use a subscription", "bare = false"},
		{"permission_mode = 'acceptEdits'\nallow = ['Bash(ls *)']", "rm -rf", "permission_mode = 'acceptEdits'\nallow = ['WebSearch']"},
		{`rules_file = "ask.md"`, `"ask me" asks for a person`, `rules_file = "alone.md"`},
		{`allow = ["AskUserQuestion"]`, "never given", `deny = ["AskUserQuestion"]`},
		{`allow = ["Agent(Explore)"]`, "every kind", "allow = ['Agent']\ndeny = ['Agent(Plan)']"},
		{`allow = ["Monitor"]`, "whole shell", `deny = ["Monitor"]`},
		{"allow = ['Bash(npm run *)']\npermission_mode = 'auto'", "name the script", `allow = ["Bash(npm run *)"]`},
		{"add_dirs = ['~']\nallow = ['Bash(ls)']", "grep -r", "add_dirs = ['~']\nallow = ['WebSearch']"},
		{`schema = "keyword.json"`, `did you mean "required"`, `schema = "schema.json"`},
		{"allow = ['WebSearch']\ntools = ['Read']", "tools leaves WebSearch out", "allow = ['Task']\ntools = ['Agent']"},
		{`allow = ["mcp__a__get"]`, "add mcp_config", "allow = ['mcp__a__get']\nmcp_config = 'mcp.json'"},
		{`bash_timeout = "20m"`, "cannot fit", `bash_timeout = "10m"`},
		{`env.API_TIMEOUT_MS = 900000`, "API_TIMEOUT_MS (15m) cannot fit", `env.API_TIMEOUT_MS = 600000`},
		{`idle_timeout = "20m"`, "cannot fit", `idle_timeout = "6m"`},
		{`idle_timeout = "2m"`, `write idle_timeout = "6m"`, `idle_timeout = "none"`},
		{`retries = 5`, "(15m30s) cannot fit", `retries = 4`},
		{`before = [{ command = "x", timeout = "1h" }]`, "cannot fit", `after = [{ command = "x", timeout = "1h", on = "failure" }]`},
		{`after = [{ command = "x", timeout = "5m", repair = 2 }]`, "each repair (15m)", `after = [{ command = "x", timeout = "5m", repair = 1 }]`},
		{`mcp_config = "untyped.json"`, `add "type": "http"`, `mcp_config = "mcp.json"`},
		{`mcp_config = "args.json"`, `"args" cannot hold`, `mcp_config = "mcp.json"`},
		{`mcp_config = "servers.json"`, "names no servers", `mcp_config = "mcp.json"`},
		{`schema = "required.json"`, "not a valid JSON Schema", `schema = "schema.json"`},
		{`schema = "ref.json"`, "not a valid JSON Schema", `schema = "schema.json"`},
		{`schema = "type.json"`, `did you mean "string"`, `schema = "schema.json"`},
		{`schema = "list.json"`, "must be an object", `schema = "schema.json"`},
		{`schedule = "0 9 1-7 * MON"`, "MON#1", `schedule = "0 9 * * MON#1"`},
		{`add_dirs = ["ask.md"]`, "is a file", `add_dirs = [".."]`},
	} {
		t.Run(c.want, func(t *testing.T) {
			wantProblem(t, load(t, agentJob+c.trap, files...).Warnings(), 4, c.want)
			equal(t, c.nearMiss, load(t, agentJob+c.nearMiss, files...).Warnings(), nil)
		})
	}
}

func TestWarningsOfPromptAndFolder(t *testing.T) {
	for _, c := range []struct{ trap, want, nearMiss string }{
		{"prompt = 'Upgrade, then wait for my approval.'\ndir = '.'", "asks for a person", "prompt = \"Upgrade. Don't wait for my approval.\"\ndir = '.'"},
		{"prompt = '/review now'\ndir = '.'", "slash command", "prompt = '/var/log is full: say why.'\ndir = '.'"},
		{"command = ['ls -l']", "remove the brackets", "command = ['./my tool']"},
		{"command = 'echo “a b”'", "curly quotes", `command = 'echo "“a b”"'`},
		{"dir = 'later'\ncommand = 'x'", "does not exist", "dir = 'later'\ncommand = 'x'\nruns_on = 'windows'"},
	} {
		wantProblem(t, load(t, "[jobs.a]\n"+c.trap).Warnings(), 2, c.want)
		equal(t, c.nearMiss, load(t, "[jobs.a]\n"+c.nearMiss).Warnings(), nil)
	}
	equal(t, "the sample", load(t, sample(t), "bump.md", "Bump.").Warnings(), nil)
	shared := load(t, "[defaults]\nallow = ['Bash']\n"+agentJob+strings.Replace(agentJob, ".a]", ".b]", 1))
	equal(t, "a trap in [defaults] is told once", len(shared.Warnings()), 1)
}

func TestCeiling(t *testing.T) {
	const uncapped = "[budget]\ndaily_usd = 'none'\n"
	// January 2030 has four Mondays and 31 days, and February four and 28.
	now := time.Date(2030, 1, 20, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string][2]job.Money{
		commandJob + "schedule = '@hourly'": {0, 0},
		agentJob:                            {0, 0},
		agentJob + "schedule = '@hourly'\nenabled = false":      {0, 0},
		agentJob + "schedule = '0 6 * * MON'":                   {1, 4},
		agentJob + "schedule = '0 6 14 2 *'":                    {1, 1},
		agentJob + "schedule = '@hourly'":                       {20, 620},
		uncapped + agentJob + "schedule = '@hourly'":            {24, 744},
		agentJob + "schedule = '@hourly'\ndaily_usd = 3":        {3, 93},
		agentJob + "schedule = '@hourly'\nmonthly_usd = 7":      {7, 7},
		"[budget]\nmonthly_usd = 50\n" + agentJob + "inbox='i'": {20, 50},

		agentJob + "follows = 'b'\n[jobs.b]\ncommand = 'x'\nschedule = '0 6,18 * * *'": {2, 62},
	} {
		day, month := load(t, "timezone = 'UTC'\n"+text).Ceiling(now)
		equal(t, text, [2]job.Money{day, month}, [2]job.Money{want[0] * job.Dollar, want[1] * job.Dollar})
	}
	day, month := load(t, uncapped+agentJob+"inbox = 'i'").Ceiling(now)
	equal(t, "an inbox with no cap", [2]job.Money{day, month}, [2]job.Money{config.Unbounded, config.Unbounded})
}
