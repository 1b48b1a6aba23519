package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/text"
)

// systemd runs the daemon as a unit of the user's own service manager.
type systemd struct{ Definition }

func (d Definition) manager() manager { return systemd{d} }

func (s systemd) unit() string { return s.Name() + ".service" }

func (s systemd) path() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "systemd", "user", s.unit()), err
}

func (s systemd) register(ctx context.Context) error {
	content, _ := s.render()
	path, err := s.path()
	if err != nil {
		return err
	}
	// Leave no unit behind where there is no manager to run it.
	if _, err := s.properties(ctx, "ActiveState"); err != nil {
		return err
	}
	if err := disk.WriteFile(path, []byte(content)); err != nil {
		return err
	}
	// By its path, which systemd links in if this shell's XDG_CONFIG_HOME is
	// not the manager's. Enabling also makes the manager read it.
	_, err = systemctl(ctx, "enable", path)
	return err
}

func (s systemd) unregister(ctx context.Context) error {
	path, err := s.path()
	if err != nil || !exists(path) {
		return err
	}
	if _, err := systemctl(ctx, "disable", s.unit()); err != nil {
		return err
	}
	if err := remove(path); err != nil {
		return err
	}
	// A failed unit stays listed without its file. For any other this fails.
	_, _ = systemctl(ctx, "reset-failed", s.unit())
	_, err = systemctl(ctx, "daemon-reload")
	return err
}

func (s systemd) registration(ctx context.Context) (Status, error) {
	status := Status{Log: "journalctl --user -u " + s.unit()}
	path, err := s.path()
	if err != nil || !exists(path) {
		return status, err
	}
	has, err := s.properties(ctx, "UnitFileState")
	status.Installed, status.Enabled = true, has["UnitFileState"] == "enabled"
	return status, err
}

func (s systemd) phase(ctx context.Context) (phase, error) {
	has, err := s.properties(ctx, "ActiveState", "SubState")
	switch {
	case err != nil:
		// Without a manager and without a unit, there is plainly no service.
		if path, _ := s.path(); !exists(path) {
			err = nil
		}
		return stopped, err
	case has["ActiveState"] == "inactive" || has["ActiveState"] == "failed":
		return stopped, nil
	case strings.HasPrefix(has["SubState"], "auto-restart"):
		return restarting, nil
	}
	return running, nil
}

func (s systemd) start(ctx context.Context) error {
	_, err := systemctl(ctx, "start", s.unit())
	return err
}

func (s systemd) halt(ctx context.Context) error {
	_, err := systemctl(ctx, "stop", s.unit())
	return err
}

const noLinger = "lingering is off, so the daemon stops when you log out and does not start at boot"

func (s systemd) notes(ctx context.Context) (notes []string) {
	for _, name := range s.Withheld {
		notes = append(notes, withheldNote(name, "name an EnvironmentFile in: systemctl --user edit "+s.unit()))
	}
	if lingers(ctx) {
		return append(notes, "Lingering is on, so the daemon starts at boot and stays after you log out.")
	}
	return append(notes, "For now "+noLinger+". To keep it running, run: "+startLinger)
}

func (s systemd) verify(ctx context.Context) (found []Finding, err error) {
	has, err := s.properties(ctx, "KillMode", "Restart", "NeedDaemonReload")
	if err != nil {
		return nil, err
	}
	restore := reinstall + ", and remove the setting from any drop-in: systemctl --user edit " + s.unit()
	if has["KillMode"] != "mixed" {
		found = append(found, Finding{"the unit has KillMode=" + has["KillMode"] + ", so a stop does not end runs in good order", restore})
	}
	if has["Restart"] != "on-failure" {
		found = append(found, Finding{"the unit has Restart=" + has["Restart"] + ", so it does not tell a crash from a stop", restore})
	}
	if has["NeedDaemonReload"] == "yes" {
		found = append(found, Finding{"the unit has changed since systemd read it", "systemctl --user daemon-reload"})
	}
	if !lingers(ctx) {
		found = append(found, Finding{noLinger, startLinger})
	}
	return found, nil
}

// properties returns what systemd has in force, drop-ins included.
func (s systemd) properties(ctx context.Context, names ...string) (map[string]string, error) {
	out, err := systemctl(ctx, "show", "--property="+strings.Join(names, ","), s.unit())
	has := map[string]string{}
	for line := range strings.Lines(out) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		has[name] = value
	}
	return has, err
}

func lingers(ctx context.Context) bool {
	out, _ := exec.CommandContext(ctx, "loginctl", "show-user", strconv.Itoa(os.Getuid()), "--property=Linger").Output()
	return strings.TrimSpace(string(out)) == "Linger=yes"
}

func systemctl(ctx context.Context, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "systemctl", append([]string{"--user"}, args...)...).Output()
	const without = "start the daemon yourself with: orchestrator serve --supervise"
	var exit *exec.ExitError
	switch {
	case err == nil:
		return string(out), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case !errors.As(err, &exit):
		return "", fmt.Errorf("a service needs systemd (%w); %s", err, without)
	}
	said := text.Line(string(exit.Stderr), 400)
	if strings.Contains(said, "Failed to connect") {
		said += "; use a login of your own rather than su or sudo, or, where systemd does not run, " + without
	}
	return "", fmt.Errorf("systemctl --user %s: %s", args[0], said)
}
