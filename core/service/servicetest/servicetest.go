// Package servicetest stands in for systemctl, loginctl and schtasks, so that a
// test can install a service without touching the machine. The stand-ins read
// the unit or task and really start what it says, in a bare environment.
//
// They are copies of the test binary, whose TestMain must call Main first.
package servicetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// System is one user's service manager, with room for one service.
type System struct{ dir string }

// Main acts as a stand-in and exits, if this process was started as one.
func Main() {
	self, _ := os.Executable()
	program := programs[filepath.Base(self)]
	if program == nil {
		return
	}
	s := System{filepath.Dir(self)}
	if err := program(s, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	syscall.Exit(0) // Under the race detector, os.Exit(0) first sleeps for a second.
}

// New makes a System. Commands reach it when they run with its Env.
func New(t testing.TB) System {
	t.Helper()
	s := System{t.TempDir()}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	image, err := os.ReadFile(self)
	for name := range programs {
		if err == nil {
			err = os.WriteFile(filepath.Join(s.dir, name), image, 0o700)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Env returns the variables that put the stand-ins before the real programs,
// and keep units out of the user's own folder.
func (s System) Env() []string {
	return []string{
		"PATH=" + s.dir + string(os.PathListSeparator) + os.Getenv("PATH"),
		"XDG_CONFIG_HOME=" + filepath.Join(s.dir, "config"),
	}
}

// Pid returns the process that the system started last: on Linux the daemon,
// on Windows its supervisor.
func (s System) Pid() int {
	pid, _ := strconv.Atoi(s.Get("pid"))
	return pid
}

// Get returns a piece of the system's state: "log", the service's output;
// "task", the registered XML; or a property of the unit or user, such as "Linger".
func (s System) Get(name string) string {
	value, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(value)
}

// Set changes what Get returns, as the user or an administrator might. While
// "broken" is set, every command fails with that message.
func (s System) Set(name, value string) {
	path := filepath.Join(s.dir, name)
	draft := path + strconv.Itoa(os.Getpid())
	if err := os.WriteFile(draft, []byte(value), 0o600); err != nil {
		panic(err)
	}
	if err := os.Rename(draft, path); err != nil {
		panic(err)
	}
}

// inherit returns the named variables of this process.
func inherit(names ...string) (env []string) {
	for _, name := range names {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func unknown(args []string) error {
	return fmt.Errorf("the stand-in does not know %q", strings.Join(args, " "))
}
