package jobs_test

import (
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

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
	frozen := time.Now()
	clock.Serve()
	clock.Until("four seconds have passed", func() bool { return len(clock.History("tick")) >= 4 })
	if err := daemon.Process().Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	// A loaded machine may add gaps of its own, before and after.
	r.Until("a gap of two slots or more is recorded", func() bool {
		return slices.ContainsFunc(r.History("j"), func(gap *job.Run) bool {
			return gap.Label() == "skipped: missed" && gap.Missed >= 2 && gap.Slot.After(frozen)
		})
	})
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

func TestAClosedTerminalCancelsOnlyARunInItsOwnProcess(t *testing.T) {
	t.Parallel()
	if signal.Ignored(syscall.SIGHUP) {
		t.Skip("under nohup there is no hang-up")
	}
	for served, want := range map[bool]string{false: "canceled", true: "succeeded"} {
		r := rig.New(t, table("j", "", "write begun x", "await go"))
		if served {
			r.Serve()
		}
		run := r.Start("run", "j")
		r.AwaitFile("begun")
		if err := run.Process().Signal(syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
		run.Wait()
		r.Write("go", "")
		r.Await("j", want)
	}
}

func TestARunGoesOnWhenItsReaderHasLeft(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", "", "print unread"))
	reader, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer pipe.Close()
	r.OK("status") // The notice of a new history is not what is to meet the pipe.
	cmd := r.Command(t.Context(), "run", "j")
	cmd.Stdout, cmd.Stderr = pipe, pipe
	if err := cmd.Run(); err != nil || r.History("j")[0].Status != job.Succeeded {
		t.Errorf("%v\n%s", err, r.OK("history"))
	}
}

func TestAResultThatCannotBeWrittenIsAFailure(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", "", "print answer"))
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer full.Close()
	for _, line := range []string{"run j", "show j", "show j --json", "logs j", "history"} {
		var complaint strings.Builder
		cmd := r.Command(t.Context(), strings.Fields(line)...)
		cmd.Stdout, cmd.Stderr = full, &complaint
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != 1 || strings.Count(complaint.String(), "no space left") != 1 {
			t.Errorf("%s: %v\n%s", line, err, &complaint)
		}
	}
}
