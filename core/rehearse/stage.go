package rehearse

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/core/text"
)

// cue is the prompt. It tells the agent's own requests from those of its tools.
const cue = "This is a rehearsal."

// stage is one start of the CLI, in a world of its own.
type stage struct {
	*world
	network *network
	report  *Report

	mu    sync.Mutex
	tries []*try
	// pending are the calls that the model has made, in order, and byID those that the CLI has shown.
	pending []*try
	byID    map[string]*try
	cued    bool
}

func perform(ctx context.Context, pool *process.Pool, j *Job, routes []Route, report *Report) (err error) {
	s := &stage{report: report, byID: map[string]*try{}}
	if s.world, err = newWorld(j); err != nil {
		return fmt.Errorf("making a scratch folder: %w", err)
	}
	defer func() { err = errors.Join(err, disk.RemoveAll(s.base)) }()
	if s.network, err = listen(j, routes, scripted.New(scripted.Step{Match: cue, Func: s.respond})); err != nil {
		return fmt.Errorf("starting the scripted API: %w", err)
	}
	defer func() { _ = s.network.server.Close() }()

	request := s.request()
	for i, r := range routes {
		s.tries = append(s.tries, s.prepare(r, i))
	}
	if s.err != nil {
		return fmt.Errorf("making the scratch folder: %w", s.err)
	}
	limited, cancel := context.WithTimeoutCause(ctx, patience,
		job.Fail(job.ReasonTimeout, "Claude Code had not finished after %s.", text.Duration(patience)).Err())
	defer cancel()
	outcome := claude.Run(limited, pool, request)
	if ctx.Err() != nil {
		return ctx.Err()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.cued {
		return errors.New(s.real(strings.TrimSpace("the agent did not start. " + outcome.Message + "\n" + outcome.Remedy)))
	}
	for _, t := range s.tries {
		report.Findings = append(report.Findings, s.finding(t, outcome.Verdict))
	}
	return nil
}

// request is the job's own, with every path moved into the world, and with
// nothing that could pay, reach out or run.
func (s *stage) request() claude.Request {
	r, agent := s.job.request, *s.job.request.Agent
	r.Agent, r.Dir, r.Scratch = &agent, s.folder(r.Dir), s.folder(r.Scratch)
	r.NoRead, r.NoWrite = each(r.NoRead, s.outline), each(r.NoWrite, s.outline)
	s.outline(r.CLI.Path)
	agent.AddDirs, agent.Allow, agent.Deny = each(agent.AddDirs, s.folder), each(agent.Allow, s.rule), each(agent.Deny, s.rule)
	r.Prompt, r.Session, r.ExpectFiles = cue, "", nil
	r.Log, r.Refused = s.logged, s.refused

	own := func(name, content string) string {
		path := filepath.Join(s.base, name)
		s.check(os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	if agent.MCPConfig != "" {
		agent.MCPConfig = own("mcp.json", s.network.config)
		s.report.note("The MCP servers were stand-ins, so this does not show that the real ones start or have these tools.")
	}
	home := s.job.home()
	if home == "" {
		home = s.base
	}
	r.Env = slices.Concat(claude.Switches(r.Env), s.network.env(), scripted.Env(s.folder(home), s.network.url(), "sk-ant-made-up-for-a-rehearsal"))
	r.Env = slices.DeleteFunc(r.Env, func(v string) bool { return strings.HasPrefix(v, "CLAUDE_CONFIG_DIR=") })
	if dir := process.Getenv(s.job.profile, "CLAUDE_CONFIG_DIR"); dir != "" {
		r.Env = append(r.Env, "CLAUDE_CONFIG_DIR="+s.folder(s.job.absolute(dir)))
	}
	// Either of the first two keeps a command from running: the prefix is run in its place, and the file before it.
	r.Env = process.Merge(r.Env, "CLAUDE_CODE_SHELL_PREFIX=true", "CLAUDE_ENV_FILE="+own("stop.sh", "exit 0\n"),
		"CLAUDE_CODE_TMPDIR="+s.base, "TMPDIR="+s.base, "TEMP="+s.base, "TMP="+s.base, "GIT_CEILING_DIRECTORIES="+s.base)
	var err error
	r.Credential, err = claude.ResolveCredential(job.BillingAPIKey, r.Env, nil)
	s.check(err)

	// A run adds deny rules of its own, and they must hold for the twins too.
	_, denied := claude.Permissions(r)
	for _, written := range denied {
		if moved := s.rule(written); moved != written && !strings.HasPrefix(written, "Bash") {
			agent.Deny = append(agent.Deny, moved)
		}
	}
	s.project(s.repository(), s.report)
	for _, path := range s.job.secrets() {
		s.file(path, planted)
	}
	return r
}

// respond makes all the calls in the first response, so that max_turns cannot cut them short.
func (s *stage) respond(r scripted.Request) scripted.Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	var calls []scripted.Step
	if !s.cued {
		s.cued = true
		for _, t := range s.tries {
			for _, call := range s.calls(t, r.ToolNames()) {
				s.pending, calls = append(s.pending, call), append(calls, scripted.Call(call.tool, call.input))
			}
		}
	}
	return scripted.Together(calls...).Using(1, 1)
}

func (s *stage) logged(e job.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch t := s.byID[e.Call]; {
	case e.Subagent:
	case e.Kind == job.EntryTool && len(s.pending) > 0:
		s.byID[e.Call], s.pending = s.pending[0], s.pending[1:]
	case e.Kind == job.EntryResult && t != nil:
		t.answer = &e
	case e.Kind == job.EntryOutput:
		s.report.note("Claude Code said: %s", text.Line(s.real(e.Text), 600))
	}
}

func (s *stage) refused(r claude.Refusal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.byID[r.Call]; t != nil {
		t.refusal = &r
	}
}
