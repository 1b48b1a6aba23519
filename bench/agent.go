package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/bench/overshoot"
	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/core/setup"
)

// given reports whether a section has the flag it needs, and says so if not.
func given(value, section, flag string) bool {
	if value == "" {
		fmt.Printf("\nThe section %s is left out: it needs -%s.\n", section, flag)
	}
	return value != ""
}

// agent times `run` beside the CLI alone with the same flags, on a run of one
// response, where the difference shows most.
func (b *bench) agent() {
	if !given(b.claude, "agent", "claude") {
		return
	}
	api := must(scripted.Start(scripted.Say("Done.")))
	defer api.Close()
	dir := must(os.MkdirTemp(b.dir, "agent"))
	env, work := scripted.Env(dir, api.URL, "sk-ant-made-up"), filepath.Join(dir, "work")
	check(os.Mkdir(work, 0o700))
	config := write(dir, "schedules.toml", fmt.Sprintf("claude = %q\n[jobs.a]\ndir = 'work'\nprompt = 'Hello.'\n", must(filepath.Abs(b.claude))))
	orchestrator := func(args ...string) *exec.Cmd {
		cmd := b.command(dir, append([]string{b.orchestrator}, args...)...)
		cmd.Env = env
		return cmd
	}

	// One attempt through the product writes the files that the flags name.
	s := must(setup.Load(setup.Options{Config: config, StateDir: filepath.Join(dir, "state"), Env: env, Log: logrus.New()}))
	defer s.Close()
	j := s.File.Jobs[0]
	request := s.Request(s.File, j, s.Environ.Allowed, job.Placeholders{})
	request.CLI, request.Scratch = must(claude.Find(b.ctx, s.Pool, s.File.Claude, env)), must(os.MkdirTemp(dir, "scratch"))
	request.Credential = must(s.Environ.Credential(j, "", nil))
	if outcome := claude.Run(b.ctx, s.Pool, request); !outcome.OK() {
		check(outcome.Err())
	}
	alone := func() *exec.Cmd {
		args, env := claude.Command(request)
		cmd := b.command(work, args...)
		cmd.Env, cmd.Stdin = env, strings.NewReader(`{"type":"user","message":{"role":"user","content":"Hello."}}`+"\n")
		return cmd
	}

	t := newTable("An agent job of one response")
	measure := func(row string) {
		took(orchestrator("run", "a"))
		for range 10 * b.rounds {
			t.add(row, ours, took(orchestrator("run", "a")))
			t.add(row, "the CLI alone", took(alone()))
		}
	}
	measure("run to verdict, no daemon, ms")
	defer b.serve(orchestrator("serve")).stop()
	measure("run to verdict, through the daemon, ms")
	t.print()
}

func (b *bench) overshoot() {
	if given(b.claude, "overshoot", "claude") {
		fmt.Println()
		check(overshoot.Run(b.ctx, must(filepath.Abs(b.claude)), 10, os.Stdout))
	}
}
