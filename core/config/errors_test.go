package config_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"example.com/orchestrator/core/config"
)

func wantProblem(t *testing.T, ps config.Problems, line int, want string) {
	t.Helper()
	for _, p := range ps {
		if p.Line == line && strings.Contains(p.String(), want) {
			return
		}
	}
	t.Errorf("want %q on line %d, got:\n%v", want, line, ps)
}

// Each file has one mistake, on the line marked #!, and must give one error.
func TestErrors(t *testing.T) {
	const worktree = "before = [{ use = 'git.worktree' }]\n"
	for text, want := range map[string]string{
		agentJob + "max_turn = 3 #!":                                  `jobs.a: unknown key "max_turn"; did you mean "max_turns"?`,
		"[jobs.a]\ncmd = 'x' #!":                                      `did you mean "command"?`,
		commandJob + "max_agents = 3 #!":                              "top of the file",
		"schedule = '@daily' #!\n" + commandJob:                       "belongs under a [jobs.NAME]",
		"[job.a] #!\ncommand = 'x'":                                   `did you mean "jobs"?`,
		"[backup] #!\ncommand = 'x'":                                  "[jobs.backup]",
		"[[jobs]] #!\ncommand = 'x'":                                  "single brackets",
		"jobs = 5 #!":                                                 "expected a table",
		"[jobs] #!":                                                   "there are no jobs",
		"[jobs.a] #!":                                                 "nothing to do",
		commandJob + "timeout = 600 #!":                               "600s",
		commandJob + "timeout = '0s' #!":                              `write "none"`,
		commandJob + "timeout = 15m #!":                               `write "15m"`,
		commandJob + "enabled = True #!":                              "write true",
		commandJob + `dir = "C:\temp\new" #!`:                         `write 'C:\temp\new'`,
		commandJob + `dir = "src\tools" #!`:                           "single quotes",
		commandJob + "dir = '$HOME/x' #!":                             "write ~",
		commandJob + "dir = '~bob/x' #!":                              "your own home",
		"[jobs.a]\ncommand = “ls” #!":                                 "curly quote",
		commandJob + "Command = 'x' #!":                               "differ only in letter case",
		commandJob + "[jobs.A] #!\ncommand = 'x'":                     "differ only in letter case",
		commandJob + "env = { a = 1, A = 2 } #!":                      "differ only in letter case",
		commandJob + "[jobs.a] #!\ncommand = 'x'":                     "already defined on line 1",
		"[jobs.'../my job'] #!\ncommand = 'x'":                        `"my-job"`,
		"[jobs.a]\ncommand = 'rm\u00a0x' #!":                          "U+00A0",
		agentJob + "deny = 'Bash(git\u00a0push *)' #!":                "U+00A0",
		agentJob + "model = 'haiku.' #!":                              "no full stop",
		"[jobs.db.backup] #!\ncommand = 'x'":                          "[jobs.db-backup]",
		"```toml #!\n" + commandJob:                                   "code fence",
		agentJob + "env.ANTHROPIC_CUSTOM_HEADERS = 'X-Api-Key: k' #!": "who pays",
		commandJob + "window = 'never' #!":                            "not a window",
		"[jobs.nul] #!\ncommand = 'x'":                                "Windows",
		"[jobs.a]\ncommand = [] #!":                                   "empty",
		commandJob + "overlap = 'qeue' #!":                            `did you mean "queue"?`,
		commandJob + "retries = 1.5 #!":                               "whole number",
		commandJob + "timezone = 'Europe/Berln' #!":                   "Europe/Berlin",
		commandJob + "ping = 'example.com/x' #!":                      "whole URL",
		commandJob + "env.ORCHESTRATOR_RUN = 1 #!":                    "sets this",
		commandJob + "env.A = { secrt = 'x' } #!":                     `did you mean "secret"?`,
		commandJob + "env.A = {} #!":                                  "exactly one",
		commandJob + "model = 'haiku' #!":                             "for agent jobs",
		commandJob + "prompt = 'x' #!":                                "not both",
		commandJob + "follows = 'b' #!":                               `no job "b"`,
		commandJob + "follows = 'a' #!":                               "a follows a",
		commandJob + "before = ['npm ci'] #!":                         `{ command = "npm ci" }`,
		"retain_size = '1,5GB' #!\n" + commandJob:                     "no commas",
		"retain_size = 500 #!\n" + commandJob:                         "its unit",
		commandJob + "[web]\nlisten = ':80' #!":                       `"127.0.0.1:80"`,
		commandJob + "[web]\nlisten = '0.0.0.0:1' #!":                 "SSH tunnel",
		commandJob + "[web]\nhosts = 'http://x' #!":                   "no scheme",
		commandJob + "[notify.n] #!":                                  "add url",
		commandJob + "[plugins.p] #!":                                 "how to start",

		"[jobs.a] #!\nprompt = 'x'":                                 "must name the folder",
		"[jobs.a]\ndir = '.'\ninbox = 'in'\nschedule = '@daily' #!": "a slot brings no task",
		"[jobs.a] #!\ndir = '.'\nmodel = 'haiku'":                   "prompt, prompt_file or inbox",
		"[jobs.a]\ndir = '.'\nprompt_file = 'gone.md' #!":           "no such file",
		"[jobs.a]\ndir = '.'\nprompt_file = 'latin.md' #!":          "save the file as UTF-8",
		"[jobs.a]\ndir = '.'\nprompt_file = 'empty.md' #!":          "is empty",
		agentJob + "rules_file = '.' #!":                            "not an ordinary file",
		agentJob + "prompt_file = 'p.md' #!":                        "keep one",
		agentJob + "schema = 'p.md' #!":                             "line 1 is not valid JSON",
		agentJob + "budget_usd = '0,50' #!":                         "comma",
		agentJob + "budget_usd = 0,50 #!":                           "0.50",
		agentJob + "budget_usd = nan #!":                            "above zero",
		agentJob + "daily_usd = 0 #!":                               `"none"`,
		agentJob + "budget_usd = 21 #!":                             "never fit daily_usd under [budget] of $20.00",
		agentJob + "budget_usd = 3 #!\nmonthly_usd = 2":             "never fit the job's monthly_usd",
		agentJob + "session = 'keep' #!\noverlap = 'allow'":         "one conversation",
		agentJob + "allow = [\n'Read',\n'Bash(ls', #!\n]":           "parenthesis",
		agentJob + "tools = 'Read,Grep' #!":                         "write a list",
		agentJob + "env.ANTHROPIC_API_KEY = { env = 'K' } #!":       `billing = "api_key"`,
		"[defaults.env]\nanthropic_api_key = 1 #!\n" + agentJob:     `billing = "api_key"`,

		agentJob + "billing = 'api_key'\nenv.CLAUDE_CODE_OAUTH_TOKEN = 'x' #!":                          `billing = "subscription"`,
		commandJob + "schedule = [\n'@daily',\n'0 0 30 2 *', #!\n]":                                     "never",
		commandJob + "schedule = '0 12 * * *'\nwindow = '23:00-06:00' #!":                               "no slot",
		commandJob + "follows = 'b' #!\n[jobs.b]\ncommand = 'x'\nfollows = 'a'":                         "a follows b follows a",
		commandJob + "inbox = 'in'\n[jobs.b]\ncommand = 'x'\ninbox = './in/' #!":                        "share this inbox",
		commandJob + "after = [{ command = 'x', repair = 1 }] #!":                                       "runs a command",
		agentJob + "after = [{ command = 'deploy' }, { command = 'x', repair = 1 }] #!":                 "must happen once",
		agentJob + "before = [{ command = 'x', repair = 1 }] #!":                                        "only an after step",
		agentJob + "after = [{ command = 'x', skip_if_empty = true }] #!":                               "command in before",
		agentJob + "after = [{ command = 'x', cleanup = 'y' }] #!":                                      `on = "always"`,
		agentJob + "after = [{ timeout = '1m' }] #!":                                                    "needs command",
		agentJob + "before = [{ use = 'git' }] #!":                                                      "plugin and its action",
		agentJob + "before = [{ use = 'gti.diff' }] #!":                                                 `no plugin "gti"`,
		agentJob + "before = [{ use = 'git.dif' }] #!":                                                  `did you mean "diff"?`,
		agentJob + "after = [{ use = 'git.diff' }] #!":                                                  "move it to a job's before",
		agentJob + "after = [{ use = 'git.publish', branch = 'b' }] #!":                                 `add { use = "git.worktree" }`,
		agentJob + worktree + "after = [{ use = 'git.publish' }] #!":                                    "needs the option branch",
		agentJob + worktree + "after = [\n{ command = 'x' },\n{ use = 'git.publish', brnch = 'b' }] #!": `did you mean "branch"?`,
		agentJob + "[[jobs.a.before]]\nuse = 'git.diff'\nsince = 24 #!\n[[jobs.a.before]]\ncommand='x'": "24s",
		agentJob + "before = [{ use = 'git.diff', depth = 'deep' }] #!":                                 "whole number",
		agentJob + "before = [{ use = 'git.diff', paths = [\n'a',\n{ b = 1 }] }] #!":                    "not a table",
		commandJob + "[notify.n]\nurl = 'ntfy://x/y'\njobs = ['a',\n'b'] #!":                            `no job "b"`,
		commandJob + "[notify.n]\nurl = 'ntfy://x/y'\non = 'failed' #!":                                 `"failure"`,
		commandJob + "[notify.n]\nplugin = 'git.worktree' #!":                                           "is a step",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := try(t, text, "p.md", "Prompt.", "latin.md", "caf\xe9", "empty.md", "\n")
			ps := problems(t, err)
			wantProblem(t, ps, 1+strings.Count(text[:strings.Index(text, "#!")], "\n"), want)
			if len(ps) != 1 {
				t.Errorf("one mistake in\n%s\ngave:\n%v", text, ps)
			}
		})
	}
}

func TestNearMissesLoad(t *testing.T) {
	for _, text := range []string{
		agentJob + "billing = 'api_key'\nenv.ANTHROPIC_API_KEY = { secret = 'k' }",
		agentJob + "before = { command = 'x', env.ANTHROPIC_API_KEY = 'k' }",
		commandJob + "env.ANTHROPIC_API_KEY = 'k'",
		commandJob + "schedule = ['0 12 * * *', '0 23 1 1 *']\nwindow = '23:00-06:00'",
		commandJob + "schedule = '@every 24h'\nwindow = '23:00-06:00'",
		agentJob + "budget_usd = 20",
		agentJob + "env.ANTHROPIC_CUSTOM_HEADERS = 'X-Team: a'",
		"[jobs.a]\ncommand = 'rm \"9\u202fAM.png\"'",
		"[jobs.a]\ndir = '.'\ninbox = 'in'",
	} {
		load(t, text)
	}
}

func TestEveryErrorInOneGo(t *testing.T) {
	_, err := try(t, `timezone = “UTC”
[jobs.a]
command = "C:\tools\new.exe"
timeout = 10 min
retries = 1
retries = 2
[jobs.b]
prompt = "never closed
dir = "."
after = [
  { command = "x" }
  { command = "y" },
]
[jobs.c]
command = "x"
overlap = "no"
`)
	var lines []int
	for _, p := range problems(t, err) {
		lines = append(lines, p.Line)
	}
	equal(t, err.Error(), lines, []int{1, 3, 4, 6, 8, 12, 16})
}

func TestProblemsArePlainAndKeepSecrets(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := config.Parse(config.Name, commandJob+"\"\\u001b[2J\" = 1\nping = 'hunter2'", config.Options{})
	if s := err.Error(); !strings.HasPrefix(s, "schedules.toml:3: jobs.a: ") || strings.Contains(s, "\x1b") || strings.Contains(s, "hunter2") {
		t.Errorf("got %q", s)
	}
}

// An editor truncates a file before it writes it.
func TestNoPrefixOfAFileLoadsWithoutJobs(t *testing.T) {
	text := sample(t)
	for end := range len(text) {
		if f, err := config.Parse("testdata/full.toml", text[:end], explain); err == nil && len(f.Jobs) == 0 {
			t.Fatalf("the first %d bytes loaded with no jobs", end)
		}
	}
}

func TestLimits(t *testing.T) {
	var crowded, wrong strings.Builder
	for i := range config.MaxJobs + 1 {
		fmt.Fprintf(&crowded, "[jobs.j%d]\n", i)
	}
	for i := range 500 {
		fmt.Fprintf(&wrong, "[jobs.j%d]\nx = 1\n", i)
	}
	long := strings.Repeat("x", config.MaxTextSize+1)
	for want, text := range map[string]string{
		"limit of 16 MiB":       strings.Repeat("#", config.MaxFileSize+1),
		"nested more than 12":   "a = " + strings.Repeat("{a=", 5000),
		"the limit is 50000":    crowded.String(),
		"the limit is 1000":     agentJob + "allow = [" + strings.Repeat("'Read',", config.MaxItems+1) + "]",
		"x…x":                   commandJob + "overlap = '" + long + "'",
		"stopped after 100":     wrong.String(),
		"prompt is larger":      "[jobs.a]\ndir = '.'\nprompt = '" + long + "'",
		"larger than the limit": agentJob + "rules_file = 'long.md'",
	} {
		if _, err := try(t, text, "long.md", long); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %.300v", want, err)
		}
	}
	_, err := config.Load(filepath.Join(t.TempDir(), "gone.toml"), config.Options{})
	wantProblem(t, problems(t, err), 0, "orchestrator init")
}
