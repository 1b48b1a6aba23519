package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/text/encoding/unicode"

	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/text"
)

const (
	envFile  = "environment"
	taskFile = "task.xml"
)

// scheduler runs the supervisor as a logon task of Task Scheduler.
type scheduler struct{ Definition }

func (d Definition) manager() manager { return scheduler{d} }

func (s scheduler) logPath() string { return filepath.Join(s.StateDir, "daemon.log") }

func (s scheduler) register(ctx context.Context) error {
	content, err := s.render()
	if err != nil {
		return err
	}
	// schtasks reads no other encoding that holds every path.
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().
		Bytes([]byte(`<?xml version="1.0" encoding="UTF-16"?>` + "\n" + content))
	if err != nil {
		return err
	}
	var env []byte
	for _, entry := range s.Env {
		name, value, _ := strings.Cut(entry, "=")
		env = fmt.Appendf(env, "%s=\"%s\"\r\n", name, value)
	}
	err = errors.Join(
		writeLauncher(s.Executable, file(s.StateDir, launcherFile)),
		disk.WriteFile(file(s.StateDir, envFile), env),
		disk.WriteFile(file(s.StateDir, taskFile), encoded))
	if err == nil {
		_, err = schtasks(ctx, "/Create", "/TN", s.Name(), "/XML", file(s.StateDir, taskFile), "/F")
	}
	return err
}

func (s scheduler) unregister(ctx context.Context) error {
	t, err := s.query(ctx)
	if t != nil {
		_, err = schtasks(ctx, "/Delete", "/TN", s.Name(), "/F")
	}
	if err != nil {
		return err
	}
	// The supervisor lets go of its lock a moment before it lets go of its program.
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	launcher := file(s.StateDir, launcherFile)
	_ = poll(ctx, func() (bool, error) {
		err = remove(launcher, launcher+retired, file(s.StateDir, envFile), file(s.StateDir, taskFile))
		return err == nil, nil
	})
	return err
}

// query returns the task as it is registered, or nil if there is none.
func (s scheduler) query(ctx context.Context) (task, error) {
	out, err := schtasks(ctx, "/Query", "/TN", s.Name(), "/XML")
	if err == nil && strings.TrimSpace(out) == "" {
		return nil, nil // Wine's schtasks answers every query so.
	} else if err == nil {
		return parseTask(out)
	}
	// Only its translated message says why schtasks failed. The list of all
	// tasks tells a missing task from a scheduler that is out of order.
	if all, failure := schtasks(ctx, "/Query", "/FO", "CSV", "/NH"); failure == nil && !strings.Contains(all, s.Name()) {
		return nil, nil
	}
	return nil, err
}

func (s scheduler) registration(ctx context.Context) (Status, error) {
	t, err := s.query(ctx)
	return Status{Installed: t != nil, Enabled: t.startsAtLogon(), Log: s.logPath()}, err
}

// phase asks the supervisor's locks, since schtasks translates a task's state.
func (s scheduler) phase(context.Context) (phase, error) {
	if alive, err := held(filepath.Join(s.StateDir, supervisorLock)); !alive {
		return stopped, err
	}
	waiting, err := held(filepath.Join(s.StateDir, delayLock))
	if waiting {
		return restarting, err
	}
	return running, err
}

func (s scheduler) start(ctx context.Context) error {
	// Task Scheduler ignores a start while the last instance is still exiting.
	var asked time.Time
	return poll(ctx, func() (bool, error) {
		now, err := s.phase(ctx)
		if err == nil && now == stopped && time.Since(asked) > 5*time.Second {
			asked = time.Now()
			_, err = schtasks(ctx, "/Run", "/TN", s.Name())
		}
		return now != stopped, err
	})
}

// halt uses the stop file, because "schtasks /End" kills without a clean-up.
func (s scheduler) halt(context.Context) error {
	return os.WriteFile(stopFile(s.StateDir), nil, 0o600)
}

func (s scheduler) notes(context.Context) (notes []string) {
	for _, name := range s.Withheld {
		notes = append(notes, withheldNote(name, "make it a variable of your account with setx, and sign in again."))
	}
	return append(notes, "The daemon runs while you are signed in, also with the screen locked. After a restart it waits until you sign in.")
}

func (s scheduler) verify(ctx context.Context) ([]Finding, error) {
	t, err := s.query(ctx)
	if err != nil {
		return nil, err
	}
	found := t.findings()
	for _, name := range []string{launcherFile, envFile} {
		if path := file(s.StateDir, name); !exists(path) {
			found = append(found, Finding{"the task needs " + path + ", which is gone", reinstall})
		}
	}
	return found, nil
}

func schtasks(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "schtasks", args...)
	// In a console of its own it shows no window, and writes in the OEM code page.
	cmd.SysProcAttr, cmd.WaitDelay = withoutWindow(), 5*time.Second
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(text.Line(consoleText(exit.Stderr), 400))
	}
	if err != nil {
		return "", fmt.Errorf("schtasks %s: %w", args[0], err)
	}
	return consoleText(out), nil
}

func consoleText(out []byte) string {
	if s, err := text.Decode(out); err == nil {
		return s
	}
	const oemCodePage = 1
	wide := make([]uint16, len(out))
	n, _ := windows.MultiByteToWideChar(oemCodePage, 0, &out[0], int32(len(out)), &wide[0], int32(len(wide)))
	return windows.UTF16ToString(wide[:n])
}
