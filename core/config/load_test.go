package config_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
)

// actions declares plugins with every kind of option.
func actions(p job.Plugin) ([]job.Action, error) {
	switch {
	case p.Name == "git":
		return []job.Action{
			{Name: "diff", Phase: job.PhaseBefore, Options: []job.ActionOption{
				{Name: "ref", Type: job.OptionString}, {Name: "since", Type: job.OptionDuration},
				{Name: "depth", Type: job.OptionInt}, {Name: "share", Type: job.OptionNumber}, {Name: "paths", Type: job.OptionStrings},
			}},
			{Name: "worktree", Phase: job.PhaseBefore},
			{Name: "publish", Phase: job.PhaseAfter, Requires: "git.worktree", Options: []job.ActionOption{
				{Name: "branch", Type: job.OptionString, Required: true, Doc: "Where to push"},
				{Name: "pull_request", Type: job.OptionBool}, {Name: "token", Type: job.OptionString},
			}},
		}, nil
	case p.Name == "notify" || !p.Command.IsZero():
		return []job.Action{{Name: "send", Phase: job.PhaseNotify, Options: []job.ActionOption{
			{Name: "url", Type: job.OptionString}, {Name: "key", Type: job.OptionString},
		}}}, nil
	}
	return nil, fmt.Errorf("there is no plugin %q", p.Name)
}

var explain = config.Options{Actions: actions, Explain: true}

func write(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// try loads text from a new folder, beside files given as name, contents, ….
func try(t testing.TB, text string, files ...string) (*config.File, error) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "mes tâches")
	for i := 0; i < len(files); i += 2 {
		write(t, filepath.Join(dir, files[i]), files[i+1])
	}
	return config.Load(write(t, filepath.Join(dir, config.Name), text), explain)
}

func load(t testing.TB, text string, files ...string) *config.File {
	t.Helper()
	f, err := try(t, text, files...)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func problems(t testing.TB, err error) config.Problems {
	t.Helper()
	ps, ok := errors.AsType[config.Problems](err)
	if !ok {
		t.Fatalf("got %v, want Problems", err)
	}
	return ps
}

func equal[V any](t testing.TB, what string, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func sample(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/full.toml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

const (
	commandJob = "[jobs.a]\ncommand = 'true'\n"
	agentJob   = "[jobs.a]\ndir = '.'\nprompt = 'Look.'\n"
)

func TestLoadSample(t *testing.T) {
	f, err := config.Load("testdata/full.toml", explain)
	if err != nil {
		t.Fatal(err)
	}
	dir, _ := filepath.Abs("testdata")
	literal := func(s string) job.Option { return job.Option{Literal: json.RawMessage(s)} }
	equal(t, "bump", *f.Jobs[1], job.Job{
		Name: "bump", Schedules: []string{"0 6 * * MON", "0 6 * * THU"}, Timezone: "Europe/Berlin", Enabled: true,
		Overlap: job.OverlapSkip, CatchUp: 24 * time.Hour, Dir: dir, Env: map[string]job.Value{"CI": {Text: "1"}, "LANG": {Text: "C"}},
		Timeout: 45 * time.Minute, IdleTimeout: 11 * time.Minute, Grace: 10 * time.Second, RetryDelay: 30 * time.Second, PauseAfter: 5,
		Agent: &job.Agent{
			Prompt: "Bump the dependencies.\n", PromptFile: filepath.Join(dir, "bump.md"), Model: "sonnet", Access: job.AccessEdit,
			Allow: []string{"Bash(npm install *)", "Bash(npm test *)"}, Budget: job.Dollar, MaxTurns: 40,
		},
		Before: []job.Step{
			{Plugin: "git", Action: "worktree"},
			{Command: job.Command{Args: []string{"docker", "compose", "up", "-d"}}, Cleanup: job.Command{Line: "docker compose down"}},
		},
		After: []job.Step{
			{Command: job.Command{Line: "npm test"}, On: job.OnSuccess, Repair: 2},
			{Plugin: "git", Action: "publish", On: job.OnSuccess, Options: map[string]job.Option{
				"branch": literal(`"chore/bump"`), "pull_request": literal("true"), "token": {Lookup: job.Value{Secret: "forge"}},
			}},
		},
	})
	equal(t, "backup", *f.Jobs[2], job.Job{
		Name: "backup", Command: job.Command{Line: "restic backup ~/notes"}, Schedules: []string{"@hourly"}, Timezone: "Europe/Berlin",
		Enabled: true, Overlap: job.OverlapSkip, CatchUp: 24 * time.Hour, Dir: dir, Timeout: time.Hour, Grace: 10 * time.Second, RetryDelay: 30 * time.Second,
		Env: map[string]job.Value{"CI": {Text: "1"}, "LANG": {Text: "de_DE"}, "RESTIC_PASSWORD": {Secret: "restic"}},
	})
	equal(t, "duration option", f.Jobs[0].Before[0].Options["since"], literal(`"48h0m0s"`))
	equal(t, "follows", f.Jobs[3].Follows, job.Follows{Job: "backup", On: job.OnFailure})
	equal(t, "notifiers", f.Notifiers, []job.Notifier{{
		Name: "phone", Plugin: "notify", Action: "send", Options: map[string]job.Option{"url": {Lookup: job.Value{Secret: "ntfy-url"}}},
		On: []job.EventKind{"failure", "recovery", "report", "attention"}, Jobs: []string{"review"},
	}})
	equal(t, "budget", f.Budget, job.Budget{Caps: job.Caps{Daily: 10 * job.Dollar, Monthly: 150 * job.Dollar}, QuotaPercent: 80})
	equal(t, "top level", fmt.Sprint(f.Zone, f.MaxAgents, f.MaxCommands, f.Retain, f.RetainSize, " ", f.KeepAwake), "Europe/Berlin 3 256 720h0m0s 1500000000 running")
	equal(t, "named", f.Named, []string{f.Path, filepath.Join(dir, "bump.md")})

	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	equal(t, "next slot", f.Schedule(f.Jobs[0]).Next(noon, noon).UTC(), noon.Add(13*time.Hour))
	if f.Schedule(f.Jobs[3]) != nil {
		t.Error("a job without a schedule has one")
	}
	if _, err := f.Job("reviw"); err == nil || !strings.Contains(err.Error(), `did you mean "review"`) {
		t.Errorf("a misspelt job: %v", err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := sample(t)
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	dir := t.TempDir()
	write(t, filepath.Join(dir, "bump.md"), "\ufeffBump the dependencies.\r\n")
	read := func(text string) *config.File {
		f, err := config.Load(write(t, filepath.Join(dir, config.Name), text), explain)
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	want := read(clean)
	for name, text := range map[string]string{"BOM": "\ufeff" + clean, "CRLF": crlf, "UTF-16": utf16} {
		equal(t, name, read(text).Jobs, want.Jobs)
		equal(t, name+" digest", read(text).Digest, want.Digest)
	}
	typed := read(strings.NewReplacer(
		"[jobs.", "[Jobs.", "[budget]", "[ BUDGET ]", "schedule =", "Schedule=", "prompt_file", "Prompt_File", `"edit"`, `"Edit "`,
		`"45m"`, `"45 min"`, "0.50", `"$0.50"`, "Europe/Berlin", "europe/berlin", `["review"]`, `"Review"`, "repair = 2", `Repair = "2"`,
		"git.diff", "Git.Diff", "ref =", "REF =", "= true", `= "yes"`, "Bash(", "bash(", `"bump.md"`, `'.\bump.md'`, `job = "backup"`, `job = "Backup"`,
	).Replace(clean))
	equal(t, "typed", typed.Jobs, want.Jobs)
	equal(t, "typed notifiers", typed.Notifiers, want.Notifiers)
	equal(t, "typed budget", typed.Budget, want.Budget)
}

func TestValues(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for line, want := range map[string]string{
		`timeout = "none"`:           `"none"`,
		`timeout = "36 hours"`:       `"1d12h"`,
		`grace = 0`:                  `"none"`,
		`pause_after = "never"`:      `"none"`,
		`daily_usd = "2.5 USD"`:      `2.5`,
		`budget_usd = 0.000001`:      `0.000001`,
		`max_turns = 1_000`:          `1000`,
		`billing = "API key"`:        `"api_key"`,
		`permission_mode = "PLAN"`:   `"plan"`,
		`tools = []`:                 `[]`,
		`deny = "webfetch"`:          `["WebFetch"]`,
		`window = "23:00-06:00"`:     `"23:00-06:00"`,
		`expect_files = 'out\{job}'`: `["out/{job}"]`,
		`inbox = 'C:\temp\new'`:      `'C:\temp\new'`,
		`model = "Opus[1M]"`:         `"opus[1m]"`,
		`model = "My-Deployment"`:    `"My-Deployment"`,
		`shell = "bash"`:             `"bash"`,
	} {
		key, _, _ := strings.Cut(line, " ")
		equal(t, line, config.Snapshot(load(t, agentJob+line).Jobs[0])[key], want)
	}
	f := load(t, agentJob+"add_dirs = ['~/été 1', '../x']\nenv = { V = 1.10, http_proxy = 'p', HTTP_PROXY = 'p' }")
	equal(t, "paths", f.Jobs[0].Agent.AddDirs, []string{filepath.Join(home, "été 1"), filepath.Join(filepath.Dir(f.Dir), "x")})
	equal(t, "a number as written", f.Jobs[0].Env["V"].Text, "1.10")
	for written, want := range map[string]string{"7777": "127.0.0.1:7777", `"localhost:80"`: "127.0.0.1:80", `"[::1]:0"`: "[::1]:0"} {
		equal(t, written, load(t, commandJob+"[web]\nlisten = "+written).Web.Listen, want)
	}
}

func TestDefaults(t *testing.T) {
	f := load(t, `
[defaults]
dir = "."
prompt_file = "p.md"
allow = ["WebSearch"]
schedule = "@daily"
after = [{ command = "check", repair = 1 }]
[jobs.inherits]
[jobs.own]
prompt = "Mine."
allow = []
schedule = []
[jobs.command]
command = "true"
`, "p.md", "Shared.")
	inherits, own, command := f.Jobs[0], f.Jobs[1], f.Jobs[2]
	equal(t, "prompt", inherits.Agent.Prompt+own.Agent.Prompt+own.Agent.PromptFile, "Shared.Mine.")
	equal(t, "allow", []int{len(inherits.Agent.Allow), len(own.Agent.Allow)}, []int{1, 0})
	equal(t, "repair", []int{inherits.After[0].Repair, command.After[0].Repair}, []int{1, 0})
	equal(t, "kind", command.Kind(), job.KindCommand)
	if f.Schedule(inherits) == nil || f.Schedule(inherits) != f.Schedule(command) || f.Schedule(own) != nil {
		t.Error("equal schedules are not shared, or [] kept the default")
	}
}

func TestIdleTimeoutOutlastsTheLongestCall(t *testing.T) {
	for line, want := range map[string]time.Duration{
		``:                     11 * time.Minute,
		`bash_timeout = "1m"`:  11 * time.Minute,
		`bash_timeout = "30m"`: 31 * time.Minute,
		`idle_timeout = "2m"`:  2 * time.Minute,

		`env.MCP_TOOL_TIMEOUT = 1200000`:     21 * time.Minute,
		`env.API_TIMEOUT_MS = { env = "T" }`: 0,
	} {
		equal(t, line, load(t, agentJob+line).Jobs[0].IdleTimeout, want)
	}
}

func TestDigestAndNamed(t *testing.T) {
	const text = "[jobs.a]\ndir = '.'\nprompt_file = 'p.md'\n[plugins.pager]\ncommand = \"python3 'my pager.py'\"\n[notify.n]\nplugin = 'Pager'\nurl = 'u'"
	first, same := load(t, text, "p.md", "One.", "my pager.py", ""), load(t, text, "p.md", "One.")
	equal(t, "a copy's digest", same.Digest, first.Digest)
	if load(t, text, "p.md", "Two.").Digest == first.Digest {
		t.Error("the digest misses a change of the prompt file")
	}
	equal(t, "named", first.Named, []string{first.Path, filepath.Join(first.Dir, "my pager.py"), filepath.Join(first.Dir, "p.md")})
	equal(t, "notifier", first.Notifiers[0].Plugin+"."+first.Notifiers[0].Action+string(first.Notifiers[0].Options["url"].Literal), `pager.send"u"`)

	var told []string
	dir := t.TempDir()
	_, err := config.Parse(filepath.Join(dir, config.Name), text, config.Options{Naming: func(path string) { told = append(told, path) }})
	equal(t, "problems", len(problems(t, err)), 1)
	equal(t, "a missing file is named", told, []string{filepath.Join(dir, "p.md")})
}

func TestActionsAreAskedOnce(t *testing.T) {
	asked := map[string]int{}
	count := func(p job.Plugin) ([]job.Action, error) { asked[p.Name]++; return actions(p) }
	if _, err := config.Load("testdata/full.toml", config.Options{Actions: count}); err != nil {
		t.Fatal(err)
	}
	equal(t, "asked", asked, map[string]int{"git": 1, "notify": 1})

	clear(asked)
	_, err := config.Parse("x.toml", commandJob+"[plugins.p]\ncommand = 'p'\nsha256 = 'abc'\n[notify.n]\nplugin = 'p'", config.Options{Actions: count})
	equal(t, "problems", len(problems(t, err)), 1)
	equal(t, "a plugin with a bad checksum is not started", len(asked), 0)

	if _, err := config.Parse("x.toml", commandJob+"before = [{ use = 'any.thing', n = 1 }]", config.Options{}); err != nil {
		t.Errorf("without Actions: %v", err)
	}
}

func TestFind(t *testing.T) {
	home, here := t.TempDir(), t.TempDir()
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, home)
	}
	t.Chdir(here)
	if _, err := config.Find(""); err == nil || !strings.Contains(err.Error(), "orchestrator init") {
		t.Errorf("with no file: %v", err)
	}
	user, _ := os.UserConfigDir()
	for _, path := range []string{filepath.Join(user, "orchestrator", config.Name), filepath.Join(here, config.Name)} {
		write(t, path, "")
		found, _ := config.Find("")
		equal(t, "found", found, path)
	}
	found, _ := config.Find("other.toml")
	equal(t, "named", found, filepath.Join(here, "other.toml"))
}
