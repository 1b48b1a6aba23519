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

	"example.com/orchestrator/core/service/servicetest"
)

// system points this process at stand-ins, and defines a service for them.
func system(t *testing.T) (servicetest.System, Definition) {
	t.Helper()
	s := servicetest.New(t)
	for _, entry := range s.Env() {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	s.Set("Linger", "yes")
	d := define(t)
	t.Cleanup(func() {
		s.Set("broken", "")
		must(t, d.Uninstall(context.Background(), nil))
	})
	return s, d
}

func install(t *testing.T, d Definition) string {
	t.Helper()
	notes, err := d.Install(t.Context())
	must(t, err)
	return strings.Join(notes, "\n")
}

func expectStatus(t *testing.T, d Definition, installed, up bool) {
	t.Helper()
	got, err := d.Status(t.Context())
	must(t, err)
	if want := (Status{d.Name(), installed, installed, up, up, got.Log}); got != want {
		t.Fatalf("status is %+v, want %+v", got, want)
	}
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from: %s", want, got)
		}
	}
}

func TestEveryStepOfAServicesLifeCanBeRepeated(t *testing.T) {
	claudeDir := filepath.Join(t.TempDir(), "%h ${HOME} #é")
	t.Setenv("CLAUDE_CONFIG_DIR", claudeDir)
	t.Setenv("ANTHROPIC_API_KEY", "sk-made-up")
	_, d := system(t)
	graceful := func() error { _, err := ask(d, "/stop"); return err }

	var printed strings.Builder
	must(t, d.Print(&printed))
	expectStatus(t, d, false, false)
	if err := d.Start(t.Context()); !errors.Is(err, ErrNotInstalled) || exists(d.StateDir) || problems(t, d) != "[]" {
		t.Fatalf("before the install, Start = %v and the state folder exists = %v", err, exists(d.StateDir))
	}

	contains(t, install(t, d), "keep_awake", "secret set anthropic-api-key")
	first, err := ask(d, "/")
	must(t, err)
	contains(t, strings.Join(first.Env, "\n"), os.Getenv("PATH"), "CLAUDE_CONFIG_DIR="+claudeDir)
	if !slices.Equal(first.Args[:5], d.serveArgs()) || !sameFile(first.Program, d.Executable) {
		t.Errorf("the daemon is %s %q", first.Program, first.Args)
	}
	if strings.Contains(fmt.Sprint(first.Env, printed.String(), read(file(d.StateDir, definitionFile))), "sk-made-up") {
		t.Error("the API key was recorded")
	}
	if notes := install(t, d); strings.Contains(notes, "earlier settings") || daemon(t, d, 0).Pid != first.Pid {
		t.Errorf("a second install disturbed the daemon: %s", notes)
	}
	d.Env = append(d.Env, "TZ=Asia/Tokyo")
	contains(t, install(t, d), "earlier settings")
	if found := problems(t, d); found != "[]" {
		t.Errorf("a fresh install has findings: %s", found)
	}

	for range 2 {
		must(t, d.Stop(t.Context(), graceful))
		expectStatus(t, d, true, false)
	}
	if ending(d) != "asked" {
		t.Errorf("a graceful stop ended the daemon by %q", ending(d))
	}
	contains(t, problems(t, d), "not running", "service start")

	must(t, os.WriteFile(stopFile(d.StateDir), nil, 0o600))
	for range 2 {
		must(t, d.Start(t.Context()))
		expectStatus(t, d, true, true)
	}
	contains(t, fmt.Sprint(daemon(t, d, 0).Env), "TZ=Asia/Tokyo")

	for range 2 {
		must(t, d.Uninstall(t.Context(), func() error { return errors.New("no answer") }))
		expectStatus(t, d, false, false)
	}
	if ending(d) == "asked" || exists(file(d.StateDir, "")) || exists(stopFile(d.StateDir)) {
		t.Errorf("the uninstall left files, or the daemon's ending is still %q", ending(d))
	}
}

func TestAKilledDaemonComesBackUnlessTheServiceIsStopped(t *testing.T) {
	_, d := system(t)
	install(t, d)
	first := daemon(t, d, 0)
	kill(t, first.Pid)
	second := daemon(t, d, first.Pid)

	kill(t, second.Pid)
	eventually(t, "the service waits to restart", func() bool {
		now, _ := d.manager().phase(t.Context())
		return now == restarting
	})
	must(t, d.Start(t.Context()))
	third := daemon(t, d, second.Pid)

	// This one crashes while its jobs finish.
	must(t, d.Stop(t.Context(), func() error { kill(t, third.Pid); return nil }))
	expectStatus(t, d, true, false)
}

func TestADaemonThatDoesNotStartIsAnError(t *testing.T) {
	_, d := system(t)
	must(t, os.WriteFile(d.Config, []byte("1"), 0o600))
	_, err := d.Install(t.Context())
	status, _ := d.Status(t.Context())
	contains(t, fmt.Sprint(err), "installed, but the daemon did not start", status.Log)
}

func TestADaemonStartedByHandIsNamedAndLeftAlone(t *testing.T) {
	_, d := system(t)
	byHand := exec.Command(d.Executable, d.serveArgs()...)
	must(t, byHand.Start())
	t.Cleanup(func() { _, _ = byHand.Process.Kill(), byHand.Wait() })
	pid := daemon(t, d, 0).Pid
	_, err := d.Install(t.Context())
	contains(t, fmt.Sprint(err), "started by hand", "orchestrator stop")
	must(t, d.Uninstall(t.Context(), func() error { t.Error("it was asked to stop"); return nil }))
	if daemon(t, d, 0).Pid != pid {
		t.Error("it was replaced")
	}
}

func TestABrokenManagerIsNotTakenForAMissingService(t *testing.T) {
	s, d := system(t)
	s.Set("broken", "out of order")
	_, err := d.Install(t.Context())
	contains(t, fmt.Sprint(err), "out of order")
	s.Set("broken", "")
	expectStatus(t, d, false, false)

	install(t, d)
	s.Set("broken", "out of order")
	_, err = d.Status(t.Context())
	contains(t, fmt.Sprint(err), "out of order")
	contains(t, fmt.Sprint(d.Uninstall(t.Context(), nil)), "out of order")
}

func TestVerifyNoticesMovedFiles(t *testing.T) {
	_, d := system(t)
	install(t, d)
	must(t, os.Remove(d.Config))
	other := d
	other.Executable = filepath.Join(d.StateDir, "other")
	contains(t, problems(t, other), d.Config+" is gone", "not "+other.Executable)
}

func TestInstallRefusesWhatCannotLast(t *testing.T) {
	_, d := system(t)
	for program, want := range map[string]string{
		"/tmp/go-build123/b001/exe/orchestrator":                    "go install",
		"/cache/ab/" + strings.Repeat("ab", 32) + "-d/orchestrator": "go install",
		"/bin/a\nExecStartPre=b":                                    "control character",
	} {
		d.Executable = filepath.FromSlash(program)
		_, err := d.Install(t.Context())
		contains(t, fmt.Sprint(err), want)
	}
	if exists(d.StateDir) {
		t.Error("a refused install changed something")
	}
}
