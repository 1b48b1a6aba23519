//go:build linux || windows

package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var errCrash = errors.New("crashed")

func TestTheDelayDoublesToALimitAndStartsOverAfterAHealthyRun(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		lives := []time.Duration{0, 0, 0, 0, 0, 0, 0, 10*time.Minute - time.Second, 10 * time.Minute, 0}
		var delays []time.Duration
		var ended time.Time
		must(t, supervise(t.Context(), dir, quiet(), func() error {
			if !ended.IsZero() {
				delays = append(delays, time.Since(ended))
			}
			if len(delays) == len(lives) {
				return nil
			}
			time.Sleep(lives[len(delays)])
			ended = time.Now()
			return errCrash
		}))
		if got, want := fmt.Sprint(delays), "[5s 10s 20s 40s 1m20s 2m40s 5m0s 5m0s 5s 10s]"; got != want {
			t.Errorf("delays are %s, want %s", got, want)
		}
	})
}

func TestAStopDuringTheDelayPreventsTheRestart(t *testing.T) {
	for _, how := range []string{"file", "signal", "command"} {
		dir := t.TempDir()
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			time.AfterFunc(time.Second, map[string]func(){
				"file": func() {
					f, _ := os.Create(stopFile(dir))
					time.Sleep(time.Second) // A slow writer.
					f.Close()
				},
				"signal":  cancel,
				"command": func() { _, _ = CancelRestart(dir) },
			}[how])
			starts := 0
			lock, err := take(filepath.Join(dir, supervisorLock))
			must(t, err)
			must(t, supervise(ctx, dir, quiet(), func() error {
				if starts++; starts > 1 {
					t.Fatal(how + ": the daemon was restarted")
				}
				return errCrash
			}))
			must(t, lock.Unlock())
			time.Sleep(time.Minute)
			if waiting, err := CancelRestart(dir); waiting || err != nil || exists(stopFile(dir)) {
				t.Errorf("%s: afterwards waiting = %v, %v; stop file = %v", how, waiting, err, exists(stopFile(dir)))
			}
		})
	}
}

func TestWhichExitsNeedAPerson(t *testing.T) {
	d := define(t)
	for code, want := range map[string]string{"0": "stop", "1": "crash", "2": "2", "3": "3", "4": "4", "130": "crash"} {
		must(t, os.WriteFile(d.Config, []byte(code), 0o600))
		err := runDaemon(t.Context(), d.Executable, d.serveArgs(), filepath.Join(t.TempDir(), "crash"), quiet().Out)
		got := "crash"
		if exit, ok := errors.AsType[*ExitError](err); ok {
			got = fmt.Sprint(exit.ExitCode())
		} else if err == nil {
			got = "stop"
		}
		if got != want {
			t.Errorf("exit %s was taken as %s (%v), want %s", code, got, err, want)
		}
	}
}

func startSupervisor(t *testing.T, d Definition) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(d.Executable, append(d.serveArgs(), "--supervise", "--log-file", filepath.Join(d.StateDir, "log"))...)
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return cmd
}

func TestAPanicIsACrashAndIsLogged(t *testing.T) {
	t.Parallel()
	d := define(t)
	supervisor := startSupervisor(t, d)
	first := daemon(t, d, 0)
	if !slices.Equal(first.Args, d.serveArgs()) || strings.Contains(fmt.Sprint(first.Env), supervisorVariable) {
		t.Errorf("the daemon has arguments %q and environment %q", first.Args, first.Env)
	}
	_, _ = ask(d, "/panic")
	daemon(t, d, first.Pid)
	must(t, os.WriteFile(stopFile(d.StateDir), nil, 0o600))
	must(t, supervisor.Wait())
	log := read(filepath.Join(d.StateDir, "log"))
	for _, want := range []string{"a bug in the daemon", "restarting it in 5s", "the daemon is stopping"} {
		if !strings.Contains(log, want) {
			t.Errorf("the log lacks %q:\n%s", want, log)
		}
	}
}

func TestTheDaemonOfAKilledSupervisorGoesDownItsLadder(t *testing.T) {
	t.Parallel()
	d := define(t)
	supervisor := startSupervisor(t, d)
	first := daemon(t, d, 0)
	must(t, supervisor.Process.Kill())
	eventually(t, "the daemon has stopped", func() bool { return ending(d) == "ladder" })

	supervisor = startSupervisor(t, d)
	daemon(t, d, first.Pid)
	_, _ = ask(d, "/stop")
	must(t, supervisor.Wait())
}

func TestAStoppedSupervisorWaitsForTheLadder(t *testing.T) {
	t.Parallel()
	d := define(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	done := make(chan error, 1)
	go func() { done <- Supervise(ctx, d.serveArgs(), d.StateDir, quiet()) }()
	daemon(t, d, 0)

	second := Supervise(ctx, d.serveArgs(), d.StateDir, quiet())
	if exit, ok := errors.AsType[*ExitError](second); !ok || exit.Code != exitHeld {
		t.Errorf("a second supervisor gave %v", second)
	}
	stop()
	must(t, <-done)
	if ending(d) != "ladder" {
		t.Errorf("the daemon's ending is %q", ending(d))
	}
}

func TestTheDaemonIsNotGivenTheSupervisorsFlags(t *testing.T) {
	got := daemonArgs([]string{"serve", "--supervise=true", "--log-file=a", "-c", "f", "--log-file", "b", "--supervise", "--env-file=e"})
	if want := []string{"serve", "-c", "f", "--env-file=e"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheLogRotates(t *testing.T) {
	dir := t.TempDir()
	log := LogFile(filepath.Join(dir, "daemon.log"))
	for range logMegabytes + 1 {
		_, err := log.Write(make([]byte, 1<<20))
		must(t, err)
	}
	must(t, log.Close())
	if files, _ := os.ReadDir(dir); len(files) != 2 || len(read(filepath.Join(dir, "daemon.log"))) != 1<<20 {
		t.Errorf("after 11 MiB the folder has %v", files)
	}
}
