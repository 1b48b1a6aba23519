package jobs_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

func TestSignalsSendTheDaemonsRunsDownTheLadder(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT} {
		r := rig.New(t, `[jobs.j]
schedule = "@reboot"
command = "trap 'echo tidy > trapped; exit 0' INT; echo x > begun; while :; do sleep 0.05; done"`)
		daemon := r.Serve()
		r.AwaitFile("begun")
		if err := daemon.Process().Signal(signal); err != nil {
			t.Fatal(err)
		}
		// The command exits with 0, which must not pass for success.
		if code := daemon.Wait(); code != 0 || r.Read("trapped") != "tidy\n" || r.History("j")[0].Reason != job.ReasonInterrupted {
			t.Errorf("after %v: exit %d\n%s", signal, code, r.OK("history"))
		}
	}
}

func TestCtrlCCancelsARunWithOrWithoutADaemon(t *testing.T) {
	t.Parallel()
	for _, served := range []bool{false, true} {
		r := rig.New(t, table("j", "grace = '200ms'", "spawn child", "hang"))
		if served {
			r.Serve()
		}
		run := r.Start("run", "j")
		r.AwaitFile("child")
		if err := run.Process().Signal(os.Interrupt); err != nil {
			t.Fatal(err)
		}
		if code := run.Wait(); code != 130 || r.Held("child") || r.History("j")[0].Status != job.Canceled {
			t.Errorf("exit %d\n%s", code, run.Output())
		}
	}
}

func TestAFrozenDaemonRecordsTheGapAndRunsTheNewestSlot(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", everySecond))
	daemon := r.Serve()
	r.Await("j", "succeeded")
	// A second user's daemon is the clock that this test waits on.
	clock := rig.New(t, table("tick", everySecond+"overlap = 'allow'"))
	if err := daemon.Process().Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	clock.Serve()
	clock.Until("four seconds have passed", func() bool { return len(clock.History("tick")) >= 4 })
	if err := daemon.Process().Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	if gap := r.Await("j", "skipped: missed"); gap.Missed < 2 {
		t.Errorf("the gap is %d slots: %s", gap.Missed, gap.Message)
	}
}

func TestOnlyTheUserCanReachTheStateFolder(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", ""))
	state := r.Path("state")
	if err := os.Mkdir(state, 0o755); err != nil {
		t.Fatal(err)
	}
	r.Serve("--state-dir", state)
	sockets, _ := filepath.Glob(filepath.Join(state, "*.sock"))
	if len(sockets) != 1 {
		t.Fatalf("sockets: %v", sockets)
	}
	for _, path := range []string{state, sockets[0]} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info.Mode(), err)
		}
	}
}
