package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/config/document"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// defaultJob is a job of either kind before the file has said anything.
func defaultJob(kind job.Kind) *job.Job {
	j := &job.Job{
		Enabled: true, Overlap: job.OverlapSkip, CatchUp: 24 * time.Hour,
		Timeout: time.Hour, Grace: 30 * time.Second, RetryDelay: 30 * time.Second,
	}
	if kind == job.KindAgent {
		j.Timeout, j.PauseAfter = 15*time.Minute, 5
		j.Agent = &job.Agent{Access: job.AccessRead, Budget: job.Dollar, MaxTurns: 40}
	}
	return j
}

var allJobKeys = sync.OnceValue(func() keys[job.Job] { return slices.Concat(jobKeys(), agentKeys()) })

func keysOf(j *job.Job) keys[job.Job] {
	if j.Agent != nil {
		return allJobKeys()
	}
	return jobKeys()
}

var jobKeys = sync.OnceValue(func() keys[job.Job] {
	return keys[job.Job]{
		field("command", command(), func(j *job.Job) *job.Command { return &j.Command },
			"Makes it a command job. A string goes to the shell; a list is run as it is"),
		field("shell", program(), func(j *job.Job) *string { return &j.Shell },
			"Runs the command lines of the job and of its steps").otherwise("`/bin/sh`, or `cmd` on Windows"),
		field("schedule", listOf(textual("schedule", trimmed)), func(j *job.Job) *[]string { return &j.Schedules },
			"Five cron fields, six with seconds first, `@daily` and its kin, `@every 10m` or `@reboot`").otherwise("run by hand"),
		field("timezone", zone(), func(j *job.Job) *string { return &j.Timezone },
			"For this job's schedule and window").otherwise("the file's"),
		field("inbox", path(), func(j *job.Job) *string { return &j.Inbox },
			"A folder: each task file dropped there is one run"),
		field("follows", follows(), func(j *job.Job) *job.Follows { return &j.Follows },
			"Run after that job succeeds or, with `{ job = \"NAME\", on = \"failure\" }`, once for each streak of its failures. Its run and the tail of its output are the input"),
		field("window", window(), func(j *job.Job) *job.Window { return &j.Window },
			"Such as `23:00-06:00`. Nothing starts by itself outside it; an agent is interrupted at its close and resumed when it opens"),
		field("enabled", boolean(), func(j *job.Job) *bool { return &j.Enabled },
			"Whether the job starts by itself"),
		field("runs_on", word(), func(j *job.Job) *string { return &j.RunsOn },
			"In a fleet, the label that a worker needs to take the job").otherwise("any worker"),
		field("dir", path(), func(j *job.Job) *string { return &j.Dir },
			"The folder to work in").otherwise("agents: required; commands: the file's folder"),
		env(func(j *job.Job) *environment { return &j.Env },
			"Variables, added to those of `[defaults]`. An agent's may hold one of Claude's credentials only if `billing` names that kind"),
		field("timeout", orNone(duration()), func(j *job.Job) *time.Duration { return &j.Timeout },
			"Covers the steps and every attempt. Failure steps and clean-up have a deadline of their own"),
		field("idle_timeout", orNone(duration()), func(j *job.Job) *time.Duration { return &j.IdleTimeout },
			"No output for this long ends the run").otherwise("agents: a minute more than the longest of 10m, `bash_timeout` and the CLI's timers in `env`; commands: `none`"),
		field("grace", delay(), func(j *job.Job) *time.Duration { return &j.Grace },
			"The time between asking a run to stop and killing its processes"),
		field("overlap", choice(job.OverlapSkip, job.OverlapQueue, job.OverlapReplace, job.OverlapAllow), func(j *job.Job) *job.Overlap { return &j.Overlap },
			"What a slot does while the previous run is under way. Agents that may edit the same folder never run at once"),
		field("catch_up", delay(), func(j *job.Job) *time.Duration { return &j.CatchUp },
			"After sleep or downtime the newest missed slot runs, once, if it is no older than this. With `none`, no missed slot runs"),
		field("jitter", delay(), func(j *job.Job) *time.Duration { return &j.Jitter },
			"Start up to this long after the slot"),
		field("retries", whole(0, 100, ""), func(j *job.Job) *int { return &j.Retries },
			"Repeat a failed attempt, but not the steps, up to this many times"),
		field("retry_delay", delay(), func(j *job.Job) *time.Duration { return &j.RetryDelay },
			"The wait before the first retry; it doubles each time"),
		field("pause_after", orNone(whole(1, 1_000_000, ""), "never"), func(j *job.Job) *int { return &j.PauseAfter },
			"Pause the job after this many failures in a row for one reason"),
		field("ping", address("https://example.com/ping/ID", "http", "https"), func(j *job.Job) *job.Value { return &j.Ping },
			"The URL of a dead-man's switch"),
		field("before", listOf(step(job.PhaseBefore)), func(j *job.Job) *[]job.Step { return &j.Before },
			"Steps that prepare a run, or find that there is nothing to do"),
		field("after", listOf(step(job.PhaseAfter)), func(j *job.Job) *[]job.Step { return &j.After },
			"Steps that check or deliver its result"),
	}
})

var agentKeys = sync.OnceValue(func() keys[job.Job] {
	return keys[job.Job]{
		file("prompt", prompt(), func(a *job.Agent, f namedFile) { a.Prompt, a.PromptFile = f.text, "" },
			func(a *job.Agent) namedFile { return namedFile{path: a.PromptFile, text: a.Prompt} },
			"Makes it an agent job: what Claude is asked to do. With an `inbox` it is optional, and the task follows it"),
		file("prompt_file", contents(false), func(a *job.Agent, f namedFile) { a.Prompt, a.PromptFile = f.text, f.path },
			func(a *job.Agent) namedFile { return namedFile{path: a.PromptFile, text: a.Prompt} },
			"The prompt, from a file"),
		file("rules_file", contents(false), func(a *job.Agent, f namedFile) { a.Rules, a.RulesFile = f.text, f.path },
			func(a *job.Agent) namedFile { return namedFile{path: a.RulesFile, text: a.Rules} },
			"Standing instructions that survive compaction"),
		field("model", textual("text", checkModel), func(j *job.Job) *string { return &j.Agent.Model },
			"An alias such as `haiku`, or a model's full name").otherwise("the CLI's"),
		field("fallback_model", textual("text", checkModel), func(j *job.Job) *string { return &j.Agent.FallbackModel },
			"Used when the model is overloaded"),
		field("effort", choice(rule.Efforts()...), func(j *job.Job) *string { return &j.Agent.Effort },
			"How hard the model thinks").otherwise("the CLI's"),
		field("access", choice(job.AccessRead, job.AccessEdit), func(j *job.Job) *job.Access { return &j.Agent.Access },
			"`read`: read and search inside `dir`. `edit`: also change files there. Neither gives a shell, the web, subagents or MCP"),
		field("allow", listOf(textual("rule", checkRule)), func(j *job.Job) *[]string { return &j.Agent.Allow },
			"Permission rules such as `Bash(npm test *)`. The tool is made available and the rule approved. With any `Bash` rule the CLI also runs its read-only commands inside `dir`"),
		field("deny", listOf(textual("rule", checkRule)), func(j *job.Job) *[]string { return &j.Agent.Deny },
			"Rules that are refused in every mode"),
		field("tools", listOf(textual("name", checkTool)), func(j *job.Job) *[]string { return &j.Agent.Tools },
			"The built-in tools that exist for the agent; `[]` is none").otherwise("from `access` and `allow`"),
		field("permission_mode", choice(rule.Modes()...), func(j *job.Job) *string { return &j.Agent.PermissionMode },
			"The CLI's own mode").otherwise("`dontAsk`"),
		field("add_dirs", listOf(path()), func(j *job.Job) *[]string { return &j.Agent.AddDirs },
			"Further folders that the agent may use"),
		file("mcp_config", contents(true), func(a *job.Agent, f namedFile) { a.MCPConfig = f.path },
			func(a *job.Agent) namedFile { return namedFile{path: a.MCPConfig} },
			"A JSON file of MCP servers; no others are started"),
		field("bare", boolean(), func(j *job.Job) *bool { return &j.Agent.Bare },
			"Start the CLI with `--bare`, which cannot use a subscription and holds `budget_usd` less tightly"),
		field("trust_project", boolean(), func(j *job.Job) *bool { return &j.Agent.TrustProject },
			"Load the repository's `.claude` settings and hooks. Its CLAUDE.md is read either way"),
		field("allow_denials", boolean(), func(j *job.Job) *bool { return &j.Agent.AllowDenials },
			"A denied tool call does not fail the run"),
		field("budget_usd", money(), func(j *job.Job) *job.Money { return &j.Agent.Budget },
			"The most that one run may spend, over all its attempts"),
		field("daily_usd", orNone(money()), func(j *job.Job) *job.Money { return &j.Agent.Caps.Daily },
			"The most that this job may spend in a day"),
		field("monthly_usd", orNone(money()), func(j *job.Job) *job.Money { return &j.Agent.Caps.Monthly },
			"The same for a calendar month"),
		field("billing", choice(job.BillingSubscription, job.BillingAPIKey, job.BillingProvider), func(j *job.Job) *job.Billing { return &j.Agent.Billing },
			"The only credential that the agent gets; `provider` is Bedrock, Vertex or a gateway").otherwise("the subscription if there is one, else the API key; the first run pins the choice"),
		field("max_turns", whole(1, 1_000_000, ""), func(j *job.Job) *int { return &j.Agent.MaxTurns },
			"The most turns in one attempt"),
		field("continuations", whole(0, 1000, ""), func(j *job.Job) *int { return &j.Agent.Continuations },
			"Resume up to this many times after `max_turns`, within the run's budget and timeout"),
		field("session", session(), func(j *job.Job) *bool { return &j.Agent.KeepSession },
			"`keep`: one conversation across the job's runs. A failed run does not advance it"),
		field("bash_timeout", quiet(duration()), func(j *job.Job) *time.Duration { return &j.Agent.BashTimeout },
			"How long one of the agent's shell commands may take").otherwise("the CLI's"),
		file("schema", contents(true), func(a *job.Agent, f namedFile) { a.Schema, a.SchemaFile = f.json, f.path },
			func(a *job.Agent) namedFile { return namedFile{path: a.SchemaFile, text: string(a.Schema)} },
			"A JSON Schema file that the answer must fit"),
		field("expect_files", listOf(runPath()), func(j *job.Job) *[]string { return &j.Agent.ExpectFiles },
			"Files that the run must have written, relative to its folder"),
	}
})

// file makes a key whose path and contents go to separate fields of the agent.
func file(name string, f form[namedFile], set func(*job.Agent, namedFile), get func(*job.Agent) namedFile, doc string) key[job.Job] {
	return key[job.Job]{
		name: name, label: f.label, doc: doc, schema: f.schema,
		read: func(l *loader, n *node, j *job.Job) {
			if v, ok := f.read(l, n); ok {
				set(j.Agent, v)
			}
		},
		show: func(j *job.Job) string {
			if v := get(j.Agent); (v.path == "") == (name == "prompt") {
				return f.show(v)
			}
			return ""
		},
	}
}

func prompt() form[namedFile] {
	return convert(textual("text", func(_ *loader, s string) (string, error) {
		if len(s) > MaxTextSize {
			return "", fmt.Errorf("the prompt is larger than the limit of %d MiB; let a before step attach the data", MaxTextSize>>20)
		}
		if strings.TrimSpace(s) == "" {
			return "", errors.New("the prompt is empty; say what Claude is to do")
		}
		return s, nil
	}), func(s string) namedFile { return namedFile{text: s} }, func(f namedFile) string { return f.text })
}

func session() form[bool] {
	return convert(choice("fresh", "keep"), func(s string) bool { return s == "keep" }, func(keep bool) string {
		if keep {
			return "keep"
		}
		return "fresh"
	})
}

var followsKeys = sync.OnceValue(func() keys[job.Follows] {
	return keys[job.Follows]{
		field("job", word(), func(f *job.Follows) *string { return &f.Job }, "The job to run after"),
		field("on", choice(job.OnSuccess, job.OnFailure), func(f *job.Follows) *job.On { return &f.On }, "The ending to run after"),
	}
})

func follows() form[job.Follows] {
	schema := func() object { return anyOf(object{"type": "string"}, followsKeys().schema(nil, "job")) }
	return quiet(form[job.Follows]{"job", schema, func(l *loader, n *node) (job.Follows, bool) {
		f, before := job.Follows{On: job.OnSuccess}, l.count
		switch n.Kind {
		case document.String:
			if f.Job = l.keep(strings.TrimSpace(n.Text)); f.Job == "" {
				f.On = ""
			}
		case document.Table:
			if followsKeys().read(l, n, &f, nil); f.Job == "" && l.count == before {
				l.at(n, `say which job, as in { job = "backup", on = "failure" }`)
			}
		default:
			l.expected(n, `one job's name, or { job = "NAME", on = "failure" }`)
		}
		return f, l.count == before
	}, func(f job.Follows) string { return showTable(followsKeys().inline(&f)...) }})
}

func trimmed(_ *loader, s string) (string, error) { return strings.Join(strings.Fields(s), " "), nil }

// checkRule also gives a rule the spelling that the CLI knows.
func checkRule(_ *loader, s string) (string, error) {
	r, err := rule.Parse(s)
	return r.String(), cmp.Or(checkPasted(s), err)
}

func checkTool(l *loader, s string) (string, error) {
	if strings.ContainsAny(strings.TrimSpace(s), "(, ") {
		return "", fmt.Errorf(`%s is not a tool's name; write a list such as ["Read", "Bash"], and put rules in allow`, text.TOMLString(s))
	}
	return checkRule(l, s)
}
