package config

import (
	"slices"
	"strings"

	"example.com/orchestrator/core/config/document"
	"example.com/orchestrator/core/job"
)

func (l *loader) readJobs(jobs *node) {
	commands, agents := l.templates()
	tables := l.namedTables(jobs, "jobs", MaxJobs)
	// An editor empties a file before it writes it. That must not read as a
	// wish to remove every job.
	if len(tables) == 0 && len(l.problems) == 0 {
		l.at(jobs, "there are no jobs; add a [jobs.NAME] table with a command or a prompt, or run `orchestrator init`")
	}
	l.out.Jobs = make([]*job.Job, 0, len(tables))
	for _, table := range tables {
		if l.full() {
			return
		}
		j := *commands
		if l.kindOf(table) == job.KindAgent {
			j = *agents
			j.Agent = new(*agents.Agent)
		}
		j.Name = strings.Clone(table.Key)
		l.out.Jobs = append(l.out.Jobs, &j)
		l.out.byName[strings.ToLower(j.Name)], l.tables[&j] = &j, table
		l.readJob(table, &j)
	}
}

// templates applies [defaults] once to a job of each kind. Jobs are copies of
// the two, and share their lists and tables.
func (l *loader) templates() (commands, agents *job.Job) {
	commands, agents = defaultJob(job.KindCommand), defaultJob(job.KindAgent)
	commands.Timezone, agents.Timezone = l.out.Timezone, l.out.Timezone
	allJobKeys().read(l, l.defaults, agents, nil)
	jobKeys().read(l, l.defaults, commands, func(*node) bool { return true })
	l.exclusive(l.defaults, "prompt", "prompt_file")
	agents.Command = job.Command{}
	for i := range commands.After {
		commands.After[i].Repair = 0
	}
	return commands, agents
}

// kindOf goes by the job's own keys first, and only then by [defaults].
func (l *loader) kindOf(table *node) job.Kind {
	isAgentKey := func(n *node) bool { return agentKeys().find(n.Key) != nil }
	switch {
	case table.Get("command") != nil:
		return job.KindCommand
	case slices.ContainsFunc(table.Items, isAgentKey):
		return job.KindAgent
	case l.defaults.Get("command") != nil:
		if hasPrompt(l.defaults) {
			l.at(table, "[defaults] has both a command and a prompt; give this job its own, to say which kind it is")
		}
		return job.KindCommand
	case hasPrompt(l.defaults) || table.Get("inbox") != nil:
		return job.KindAgent
	}
	return job.KindCommand
}

func hasPrompt(table *node) bool {
	return table.Get("prompt") != nil || table.Get("prompt_file") != nil
}

func (l *loader) readJob(table *node, j *job.Job) {
	before := l.count
	// A key that was misspelt or lost to a syntax error is not also missing.
	whole := !table.Partial && (l.defaults == nil || !l.defaults.Partial)
	keysOf(j).read(l, table, j, func(n *node) bool {
		k := agentKeys().find(n.Key)
		switch {
		case k == nil:
			whole = false
		case k.name == "prompt" || k.name == "prompt_file":
			l.at(n, "a job has a command or a prompt, not both; to run the command first, write before = [{ command = … }]")
		default:
			l.at(n, "this is for agent jobs, and this job runs a command; remove it, or give the job a prompt instead")
		}
		return k != nil
	})
	if j.Agent == nil {
		if j.Dir == "" {
			j.Dir = l.out.Dir
		}
		if whole && l.source(j, "command") == nil {
			l.at(table, `the job has nothing to do; add command = "…" or prompt = "…"`)
		}
	} else {
		l.exclusive(table, "prompt", "prompt_file")
		if whole {
			l.requireForAgent(j, l.count == before)
		}
		if l.source(j, "idle_timeout") == nil {
			j.IdleTimeout = defaultIdle(j)
		}
		l.checkAgent(j)
	}
	l.checkSchedule(j)
	l.checkSteps(j)
}

// requireForAgent reports keys that are absent or, in a job with no other
// mistake to explain it, were emptied.
func (l *loader) requireForAgent(j *job.Job, clean bool) {
	lacks := func(key string) bool {
		n := l.source(j, key)
		return n == nil || clean && n.Kind == document.String && strings.TrimSpace(n.Text) == ""
	}
	if j.Dir == "" && lacks("dir") {
		l.at(l.tables[j], `an agent job must name the folder that it may read; add dir = "~/src/app", or dir = "." for this file's`)
	}
	if j.Agent.Prompt == "" && j.Inbox == "" && lacks("inbox") && lacks("prompt_file") && (lacks("prompt") || l.tables[j].Get("prompt_file") != nil) {
		l.at(l.tables[j], "an agent job needs something to do; add prompt, prompt_file or inbox")
	} else if clean && j.Agent.Prompt == "" && j.Inbox != "" && len(j.Schedules) > 0 {
		l.at(l.place(j, "schedule"), "a slot brings no task, so this job would have nothing to do; remove schedule (the inbox needs none; to limit its hours use window), or add a prompt")
	}
}

func (l *loader) exclusive(table *node, a, b string) {
	if table.Get(a) != nil && table.Get(b) != nil {
		l.at(table.Get(b), "%s is set too, on line %d; keep one of the two", a, table.Get(a).Line)
	}
}

// namedTables returns the tables under [jobs], [notify] or [plugins].
func (l *loader) namedTables(section *node, name string, most int) []*node {
	if !l.few(section, most) {
		return nil
	}
	if section != nil && section.Kind == document.List {
		l.at(section, "write [%s.NAME] for each, with single brackets and its name in the header", name)
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.entries(section)), func(n *node) bool {
		if n.Kind != document.Table {
			l.at(n, "expected a table; settings go under a header with a name and single brackets, as in [%s.NAME]", name)
			return true
		}
		l.checkName(n)
		return false
	})
}

// checkName keeps names fit for file names, URLs and command lines, on both systems.
func (l *loader) checkName(n *node) {
	const longest = 64
	safe := strings.Trim(strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' {
			return r
		}
		return '-'
	}, n.Key), "-")
	upper := strings.ToUpper(n.Key)
	switch {
	case safe != n.Key || safe == "":
		if safe == "" {
			safe = "nightly"
		}
		l.at(n, "a name goes into file names and URLs, so it has only the letters a to z, digits, _ and inner -, such as %q", safe)
	case len(safe) > longest:
		l.at(n, "a name has at most %d characters; shorten it", longest)
	case upper == "CON" || upper == "PRN" || upper == "AUX" || upper == "NUL" ||
		len(upper) == 4 && (upper[:3] == "COM" || upper[:3] == "LPT") && upper[3] >= '0' && upper[3] <= '9':
		l.at(n, "Windows allows no file of this name; use another, such as %q", safe+"-job")
	}
}
