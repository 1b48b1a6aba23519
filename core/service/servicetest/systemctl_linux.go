package servicetest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

var programs = map[string]func(System, []string) error{"systemctl": systemctl, "loginctl": loginctl}

func loginctl(s System, args []string) error {
	if len(args) != 3 || args[0] != "show-user" || args[2] != "--property=Linger" {
		return unknown(args)
	}
	fmt.Println("Linger=" + cmp.Or(s.Get("Linger"), "no"))
	return nil
}

func systemctl(s System, args []string) error {
	if message := s.Get("broken"); message != "" {
		return errors.New(message)
	}
	if len(args) < 2 || args[0] != "--user" {
		return unknown(args)
	}
	switch args[1] {
	case "enable":
		unit, err := os.ReadFile(args[2])
		s.Set("unit", string(unit))
		s.Set("UnitFileState", "enabled")
		return err
	case "disable":
		s.Set("UnitFileState", "disabled")
	case "daemon-reload", "reset-failed":
	case "show":
		for name := range strings.SplitSeq(strings.TrimPrefix(args[2], "--property="), ",") {
			fmt.Printf("%s=%s\n", name, s.property(name))
		}
	case "start":
		if s.active() {
			return nil
		}
		manager := exec.Command(filepath.Join(s.dir, "systemctl"), "--user", "manage")
		manager.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		started, err := manager.StdoutPipe()
		if err = errors.Join(err, manager.Start()); err == nil {
			_, err = started.Read(make([]byte, 1))
		}
		return err
	case "stop":
		if pid, _ := strconv.Atoi(s.Get("manager")); s.active() && pid > 0 {
			_ = syscall.Kill(pid, syscall.SIGTERM)
		}
		for s.active() {
			time.Sleep(10 * time.Millisecond)
		}
	case "manage":
		return s.manage()
	default:
		return unknown(args)
	}
	return nil
}

func (s System) active() bool { return s.property("ActiveState") != "inactive" }

func (s System) property(name string) string {
	if name == "ActiveState" {
		return cmp.Or(s.Get(name), "inactive")
	}
	return cmp.Or(s.Get(name), s.setting(name))
}

// setting joins the values of the unit's lines with that name.
func (s System) setting(name string) string {
	var values []string
	for line := range strings.Lines(s.Get("unit")) {
		if value, found := strings.CutPrefix(line, name+"="); found {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return strings.Join(values, " ")
}

// words splits a setting made of quoted words.
func words(setting string) (list []string) {
	for rest := strings.ReplaceAll(setting, "%%", "%"); ; {
		quoted, err := strconv.QuotedPrefix(rest)
		if err != nil {
			return list
		}
		word, _ := strconv.Unquote(quoted)
		list, rest = append(list, word), strings.TrimSpace(rest[len(quoted):])
	}
}

// manage runs the unit until it stays down, as Restart=on-failure would.
func (s System) manage() error {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	s.Set("manager", strconv.Itoa(os.Getpid()))
	s.Set("ActiveState", "active")
	defer s.Set("ActiveState", "inactive")
	for first := true; ; first = false {
		args := words(strings.ReplaceAll(s.setting("ExecStart"), "$$", "$"))
		daemon := exec.Command(args[0], args[1:]...)
		daemon.Env = slices.Concat([]string{"PATH=/usr/bin:/bin"}, inherit("HOME", "TMPDIR"), words(s.setting("Environment")))
		daemon.Dir, daemon.Stdout, daemon.Stderr = s.dir, log, log
		s.Set("SubState", "running")
		if err := daemon.Start(); err != nil {
			return err
		}
		s.Set("pid", strconv.Itoa(daemon.Process.Pid))
		if first {
			fmt.Println()
		}
		exited := make(chan error)
		go func() { exited <- daemon.Wait() }()
		select {
		case <-stop:
			_ = daemon.Process.Signal(syscall.SIGTERM)
			return <-exited
		case err := <-exited:
			code := strconv.Itoa(daemon.ProcessState.ExitCode())
			if err == nil || slices.Contains(strings.Fields(s.setting("RestartPreventExitStatus")), code) {
				return err
			}
		}
		s.Set("SubState", "auto-restart")
		seconds, _ := strconv.Atoi(s.property("RestartSec"))
		select {
		case <-stop:
			return nil
		case <-time.After(time.Duration(seconds) * time.Second):
		}
	}
}
