//go:build linux

// Package limits_test gives the real binary more than docs/limits.md allows,
// under a cap on its memory and its processor time.
package limits_test

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"example.com/orchestrator/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	kib = 1 << 10
	mib = 1 << 20
)

const plainJob = "[jobs.a]\ncommand = 'true'\n"

// capped is a rig whose orchestrator dies at 512 MiB of data or 20 s of processor time.
func capped(t *testing.T, config string) *rig.Rig {
	t.Helper()
	t.Parallel()
	r := rig.New(t, config)
	caps := "ulimit -d 524288 && ulimit -t 20"
	if info, err := buildinfo.ReadFile(r.Binary); err == nil && strings.Contains(info.String(), "-race=true") {
		t.Skip("the race detector cannot start under a cap on memory")
	}
	r.Binary = script(r, "capped", fmt.Sprintf("%s && exec '%s' \"$@\"", caps, r.Binary))
	return r
}

func script(r *rig.Rig, name, body string) string {
	path := r.Path(name)
	// A file that this process has had open may be busy in a child of a parallel test.
	syscall.ForkLock.Lock()
	defer syscall.ForkLock.Unlock()
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700); err != nil {
		r.T.Fatal(err)
	}
	return path
}

func fifo(r *rig.Rig, name string) {
	if err := syscall.Mkfifo(r.Path(name), 0o600); err != nil {
		r.T.Fatal(err)
	}
}

// refused requires a short refusal that has the words.
func refused(t *testing.T, res rig.Result, words ...string) {
	t.Helper()
	if said := res.Stdout + res.Stderr; res.Code != 1 && res.Code != 2 || len(said) > 32*kib || strings.Contains(said, "goroutine ") {
		t.Fatalf("no short refusal: %.2000s", res)
	}
	rig.Contains(t, res.Stdout+res.Stderr, words...)
}

func numbered(n int, format string) string {
	var all strings.Builder
	for i := range n {
		fmt.Fprintf(&all, format, i)
	}
	return all.String()
}

// Each input is accepted at its limit, and refused just past it.
func TestTheFile(t *testing.T) {
	t.Parallel()
	named := func(key string) func(*rig.Rig, int) string {
		return func(r *rig.Rig, n int) string {
			r.Write("named", strings.Repeat("x", n))
			return "[jobs.a]\ndir = '.'\n" + key + " = 'named'\n"
		}
	}
	for name, c := range map[string]struct {
		limit int
		says  string
		file  func(r *rig.Rig, n int) string
	}{
		"size": {16 * mib, "16 MiB", func(_ *rig.Rig, n int) string { return plainJob + "#" + strings.Repeat("x", n-len(plainJob)-1) }},
		"jobs": {50_000, "50,000", func(_ *rig.Rig, n int) string { return numbered(n, "[jobs.j%d]\ncommand = 'true'\n") }},
		"name": {64, "64", func(_ *rig.Rig, n int) string { return "[jobs." + strings.Repeat("a", n) + "]\ncommand = 'true'\n" }},
		"env":  {1000, "1,000", func(_ *rig.Rig, n int) string { return plainJob + "[jobs.a.env]\n" + numbered(n, "V%d = 'x'\n") }},
		"list": {1000, "1,000", func(_ *rig.Rig, n int) string {
			return "[jobs.a]\ndir = '.'\nprompt = 'Go.'\ndeny = [" + numbered(n, "'Read(f%d)',") + "]\n"
		}},
		"rules": {mib, "1.0 MiB", named("prompt = 'Go.'\nrules_file")},
		"schedules": {100, "100", func(_ *rig.Rig, n int) string {
			return plainJob + "schedule = [" + numbered(n, "'@every 1h%ds',") + "]\n"
		}},
		"prompt": {mib, "1 MiB", func(_ *rig.Rig, n int) string {
			return "[jobs.a]\ndir = '.'\nprompt = '" + strings.Repeat("x", n) + "'\n"
		}},
		"prompt_file": {mib, "1.0 MiB", named("prompt_file")},
	} {
		t.Run(name, func(t *testing.T) {
			r := capped(t, "")
			r.Config(c.file(r, c.limit))
			r.OK("check")
			r.Config(c.file(r, c.limit+1))
			res := r.Do("check")
			res.Stderr = strings.ReplaceAll(res.Stderr+res.Stdout, ",", "")
			refused(t, res, "schedules.toml", strings.ReplaceAll(c.says, ",", ""))
		})
	}
}

func TestFilesThatAreCostlyToParse(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start, repeated string
		times           int
		says            string
	}{
		"nested lists":  {"x = ", "[", 8 * mib, "12"},
		"nested tables": {"x = ", "{a=", 4 * mib, "12"},
		"dotted key":    {"x", ".a", 4 * mib, "12"},
		"long key":      {"x", "x", 8 * mib, "256"},
		"values":        {"x = [", "1,", 7 * mib, "000"},
		"errors":        {"", "[[jobs.a.before]]\nx = 1\n", 900, "100 errors"},
	} {
		t.Run(name, func(t *testing.T) {
			end := map[string]string{"dotted key": " = 1", "long key": " = 1", "values": "]"}[name]
			refused(t, capped(t, plainJob+c.start+strings.Repeat(c.repeated, c.times)+end+"\n").Do("check"), "schedules.toml", c.says)
		})
	}
}

func TestFilesWithoutAnEnd(t *testing.T) {
	t.Parallel()
	const agent = "[jobs.a]\ndir = '.'\n"
	for _, c := range []struct{ config, command, says string }{
		{plainJob, "check -c /dev/zero", "/dev/zero"},
		{plainJob, "check -c pipe", "ordinary file"},
		{plainJob, "status -c pipe", "ordinary file"},
		{agent + "prompt_file = '/dev/zero'", "check", "ordinary file"},
		{agent + "prompt_file = 'pipe'", "check", "ordinary file"},
		{agent + "prompt = 'Go.'\nschema = 'pipe'", "check", "ordinary file"},
		{agent + "prompt = 'Go.'\nmcp_config = 'pipe'", "check", "ordinary file"},
		{plainJob, "submit a /dev/zero", "8.0 MiB"},
		{plainJob, "import crontab /dev/zero", "1.0 MiB"},
		{plainJob, "serve --env-file /dev/zero", "1.0 MiB"},
	} {
		t.Run(c.command, func(t *testing.T) {
			r := capped(t, c.config)
			fifo(r, "pipe")
			if res := r.Do(strings.Fields(c.command)...); strings.HasPrefix(c.command, "status") {
				rig.Contains(t, res.Stdout+res.Stderr, c.says) // It reports a broken file, and goes on.
			} else {
				refused(t, res, c.says)
			}
		})
	}
}

func TestStdin(t *testing.T) {
	r := capped(t, plainJob+"[jobs.ask]\ndir = '.'\ninbox = 'inbox'\n")
	for _, c := range []struct {
		command, start string
		limit          int
		says           string
	}{
		{"secret set token", "", 64 * kib, "64 KiB"},
		{"submit a", "", 8 * mib, "8.0 MiB"},
		{"submit ask", "", 4 * mib, "4 MiB"},
		{"import crontab", "* * * * * echo ", 10_000, "000"},
	} {
		input := c.start + strings.Repeat("x", c.limit-len(c.start))
		if res := r.Feed(input, strings.Fields(c.command)...); res.Code != 0 {
			t.Errorf("%s at its limit: %.1000s", c.command, res)
		}
		refused(t, r.Feed(input+"x", strings.Fields(c.command)...), c.says)
	}
}
