//go:build linux || windows

// Package service tests the real daemon under stand-ins for systemd and Task
// Scheduler, and under its own supervisor. Nothing is installed on the machine.
package service

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/doctor"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/service"
	"example.com/orchestrator/core/service/servicetest"
	"example.com/orchestrator/e2e/rig"
)

func TestMain(m *testing.M) {
	servicetest.Main()
	rig.Main(m)
}

const (
	head = "keep_awake = \"never\"\n"
	idle = head + "[jobs.idle]\ncommand = \"exit 0\"\n"
)

// One test's stand-ins must be written before another's processes inherit them
// open, or they cannot be started; so this comes before t.Parallel.
func system(t *testing.T, config string) (*rig.Rig, servicetest.System) {
	t.Helper()
	r, s := rig.New(t, config), servicetest.New(t)
	r.Setenv(s.Env()...)
	s.Set("Linger", "yes")
	t.Cleanup(func() { r.OK("service", "uninstall", "--now") })
	return r, s
}

// kill ends the daemon with no chance to clean up, and returns its pid.
func kill(r *rig.Rig) int {
	r.T.Helper()
	daemon := r.Status().Daemon
	p, err := os.FindProcess(daemon.PID)
	if err == nil {
		defer p.Release() //nolint:errcheck // It is only a handle.
		err = p.Kill()
	}
	if err != nil {
		r.T.Fatal(err)
	}
	r.Until("the daemon is dead", func() bool { return !process.Identity{PID: daemon.PID, Start: daemon.Start}.Alive() })
	return daemon.PID
}

func awaitDaemon(r *rig.Rig, not int) {
	r.T.Helper()
	r.Until("a daemon answers", func() bool { d := r.Status().Daemon; return d != nil && d.PID != not })
}

func expect(r *rig.Rig, installed, running bool) {
	r.T.Helper()
	if s, _ := rig.JSON[service.Status](r, "service", "status"); s.Installed != installed || s.Running != running || s.Answering != running {
		r.T.Fatalf("the service is %+v; want installed %v and running %v", s, installed, running)
	}
}

func TestSevenSteps(t *testing.T) {
	r, _ := system(t, head+"[jobs.ask]\ninbox = \"tasks\"\ndir = \"repo\"\n")
	t.Parallel()
	r.Write("repo/README.md", "")
	cli := r.StandIn(claudetest.Recorded("answer"))
	const token = "sk-ant-oat01-made-up"

	// Install.
	rig.Contains(t, r.OK("service", "install", "--print"), "schedules.toml")
	expect(r, false, false)
	installed := r.Do("service", "install")
	rig.Contains(t, installed.String(), "exit 0", "installed and running", "keep_awake", "ANTHROPIC_API_KEY")

	// Set a token. The shell's API key did not reach the daemon.
	if before := r.Do("doctor"); before.Code != 1 || !strings.Contains(before.Stdout, "secret set claude-token") {
		t.Errorf("doctor without a token: %s", before)
	}
	if res := r.Feed(token+"\n", "secret", "set", "claude-token"); res.Code != 0 {
		t.Fatal(res)
	}
	if found, _ := rig.JSON[doctor.Report](r, "doctor"); !found.OK || !found.Daemon {
		t.Errorf("doctor with a token: %+v", found)
	}

	// Drop a task, and read the answer.
	r.Write("tasks/first.md", "How are things?")
	rig.Contains(t, r.AwaitFile("tasks/outbox/first.md"), claudetest.Answer)
	r.AwaitFile("tasks/done/first.md")
	start := claudetest.Starts(cli)[0]
	if !slices.Contains(start.Env, "CLAUDE_CODE_OAUTH_TOKEN="+token) || !strings.Contains(start.Message, "How are things?") {
		t.Errorf("the agent was started with %+v", start)
	}

	// Kill the daemon, and see it come back and work.
	awaitDaemon(r, kill(r))
	if res := r.Feed("And now?", "submit", "ask", "--wait"); res.Code != 0 || !strings.Contains(res.Stdout, claudetest.Answer) {
		t.Errorf("after the restart: %s", res)
	}

	// Stop it.
	for range 2 {
		rig.Contains(t, r.OK("service", "stop"), "stopped")
	}
	expect(r, true, false)
	r.OK("service", "uninstall")
	expect(r, false, false)
	if runs := r.History("ask"); len(runs) != 2 || runs[1].Billing != job.BillingSubscription {
		t.Errorf("the history is %+v", runs)
	}
}

func TestAStopDuringTheRestartDelayHolds(t *testing.T) {
	r, s := system(t, idle)
	t.Parallel()
	s.Set("RestartSec", "600")
	r.OK("service", "install")
	for _, stop := range [][]string{{"stop"}, {"service", "stop"}} {
		kill(r)
		rig.Contains(t, strings.ToLower(r.OK(stop...)), "stopped")
		expect(r, true, false)
		r.OK("service", "start")
		expect(r, true, true)
	}
}

func TestLabelsReachTheDaemon(t *testing.T) {
	r, _ := system(t, idle+"runs_on = \"gpu\"\n")
	t.Parallel()
	rig.Contains(t, r.OK("service", "install", "--print", "--worker"), "worker")
	r.OK("service", "install", "--label", "gpu")
	r.Run("idle", "succeeded")
}

func TestTheServiceIsFoundWhileItsFileIsBroken(t *testing.T) {
	r, s := system(t, "state_dir = \"state\"\n"+idle)
	t.Parallel()
	r.OK("service", "install")
	r.Config("[jobs.idle\n")
	s.Set("KillMode", "control-group")
	res := r.Do("doctor")
	rig.Contains(t, res.String(), "exit 1", "last good version", "the daemon's environment")
	if runtime.GOOS == "linux" {
		rig.Contains(t, res.Stdout, "KillMode=control-group", "Fix: orchestrator service install")
	}
	r.Write("state/stop", "")
	r.Until("the stop file stops the service", func() bool {
		s, _ := rig.JSON[service.Status](r, "service", "status")
		return !s.Running
	})
	if _, err := os.Stat(r.Path("state/stop")); err == nil {
		t.Error("the stop file is still there")
	}
}

func TestTheSupervisor(t *testing.T) {
	t.Parallel()
	r := rig.New(t, head+"[jobs.long]\ninbox = \"in\"\ncommand = "+rig.Act("hold alive", "hang"))
	supervisor := r.Start("serve", "--supervise", "--log-file", "daemon.log")
	awaitDaemon(r, 0)
	r.Write("in/cut.md", "task")
	r.AwaitFile("alive")
	awaitDaemon(r, kill(r))
	if r.AwaitFile("in/failed/cut.md"); r.Held("alive") {
		t.Error("the task's process outlived its daemon")
	}
	rig.Contains(t, r.Read("daemon.log"), "restarting it in 5s", "interrupted")
	if second := r.Do("serve", "--supervise"); second.Code != 4 {
		t.Errorf("a second supervisor: %s", second)
	}
	kill(r)
	if rig.Contains(t, r.OK("stop"), "Stopped"); supervisor.Wait() != 0 {
		t.Errorf("the supervisor failed: %s", r.Read("daemon.log"))
	}
	if _, err := os.Stat(filepath.Join(r.Status().StateDir, "stop")); err == nil {
		t.Error("a stop file was left")
	}

	r.Config("[jobs.long\n")
	if res := r.Do("serve", "--supervise"); res.Code != 2 {
		t.Errorf("a broken file is not worth a restart: %s", res)
	}
}
