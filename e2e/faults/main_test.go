//go:build linux

// Package faults_test holds the real binary to its promises while things go
// wrong around it. docs/trust.md has the commands and the figures.
package faults_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"example.com/orchestrator/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// apartVariable tells a test that it is in a process of its own, and whether that is confined.
const apartVariable = "ORCHESTRATOR_TEST_APART"

// unconfinable is the exit code of a test that was given namespaces and may not mount in them.
const unconfinable = 77

func confined() bool { return os.Getenv(apartVariable) == "confined" }

// apart runs a test in a process of its own, where every descendant is the
// test's to signal and to count.
func apart(t *testing.T, test func(*testing.T)) {
	if os.Getenv(apartVariable) == "" {
		t.Parallel()
		output, err := runApart(t.Context(), t.Name(), rig.New(t, "").Binary)
		if t.Log("\n" + output); err != nil {
			t.Fatal(err)
		} else if strings.Contains(output, "--- SKIP") {
			t.SkipNow()
		}
		return
	}
	if confined() && errors.Join(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), unix.Mount("proc", "/proc", "proc", 0, "")) != nil {
		os.Exit(unconfinable)
	}
	rig.Must(t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	test(t)
}

// runApart starts the test binary again. Where the system allows it, that is
// confined: it has mounts of its own, and sees no process but its own.
func runApart(ctx context.Context, test, binary string, flags ...string) (string, error) {
	args := append([]string{"-test.run=^" + test + "$", "-test.v"}, flags...)
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") {
			args = append(args, "-"+f.Name+"="+f.Value.String())
		}
	})
	var output bytes.Buffer
	run := func(how string, attributes syscall.SysProcAttr) (*exec.Cmd, error) {
		self, _ := os.Executable()
		cmd := exec.CommandContext(ctx, self, args...)
		cmd.Env = append(os.Environ(), apartVariable+"="+how, "ORCHESTRATOR_TEST_BINARY="+binary)
		cmd.Stdout, cmd.SysProcAttr = &output, &attributes
		cmd.Stderr, attributes.Pdeathsig = cmd.Stdout, syscall.SIGKILL
		err := cmd.Run()
		return cmd, err
	}
	cmd, err := run("confined", syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	})
	if cmd.Process == nil || cmd.ProcessState.ExitCode() == unconfinable {
		output.Reset()
		_, err = run("unconfined", syscall.SysProcAttr{})
	}
	return output.String(), err
}
