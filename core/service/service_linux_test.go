package service

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func console() string { return "" }

// TestSystemdReadsTheUnitAsItWasMeant has systemd check the unit and dump what it parsed.
func TestSystemdReadsTheUnitAsItWasMeant(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("systemd-analyze is not installed")
	}
	for _, name := range []string{"plain", "a b %h é;", `o'b "q" \n ${HOME}`} {
		dir := t.TempDir()
		d := Definition{
			Executable: filepath.Join(dir, name), Config: "/c/" + name, StateDir: "/s",
			Env: []string{"PATH=/p/" + name + `\`},
		}
		var unit strings.Builder
		must(t, d.Print(&unit))
		path := filepath.Join(dir, d.Name()+".service")
		must(t, errors.Join(os.WriteFile(d.Executable, nil, 0o700), os.WriteFile(path, []byte(unit.String()), 0o600)))
		analyze := func(level string) string {
			cmd := exec.Command("systemd-analyze", "--user", "verify", path)
			cmd.Env = []string{"HOME=" + dir, "XDG_RUNTIME_DIR=" + dir, "LANG=C.UTF-8", "SYSTEMD_LOG_LEVEL=" + level}
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s\n%s", err, out, &unit)
			}
			return string(out)
		}
		if said := analyze("info"); strings.Contains(said, d.Name()) {
			t.Errorf("systemd-analyze says: %s", said)
		}
		dump := analyze("debug")
		contains(t, dump, "Environment: "+d.Env[0]+"\n", "KillMode: mixed", "TimeoutStopSec: 5min", "Restart: on-failure")
		// The dump quotes a command as a shell would, with variables not yet expanded.
		_, command, _ := strings.Cut(dump, "Command Line: ")
		command, _, _ = strings.Cut(command, "\n")
		words, err := exec.Command("sh", "-c", `printf '%s\n' `+command).Output()
		must(t, err)
		want := strings.Join(append([]string{d.Executable}, d.serveArgs()...), "\n")
		contains(t, string(words), strings.ReplaceAll(want, "$", "$$"))
	}
}

func TestAProgramWithQuotesInItsPathRunsAndIsRestartedAfterAPanic(t *testing.T) {
	s, d := system(t)
	link := filepath.Join(filepath.Dir(d.Config), `"orchestrator"`)
	must(t, os.Symlink(d.Executable, link))
	d.Executable = link
	s.Set("RestartSec", "0")
	install(t, d)
	first := daemon(t, d, 0)
	if first.Pid != s.Pid() {
		t.Errorf("the daemon is %d, but the unit's main process is %d", first.Pid, s.Pid())
	}
	_, _ = ask(d, "/panic")
	daemon(t, d, first.Pid)
}

func TestVerifyReadsWhatSystemdHasInForce(t *testing.T) {
	s, d := system(t)
	s.Set("Linger", "no")
	contains(t, install(t, d), "loginctl enable-linger")
	for name, value := range map[string]string{"KillMode": "process", "Restart": "always", "NeedDaemonReload": "yes", "UnitFileState": "disabled"} {
		s.Set(name, value)
	}
	contains(t, problems(t, d), "enable-linger", "KillMode=process", "Restart=always", "daemon-reload", "disabled")
}

func TestWithoutSystemdInstallSaysWhatToDo(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	d := define(t)
	_, err := d.Install(t.Context())
	contains(t, fmt.Sprint(err), "serve --supervise")
	expectStatus(t, d, false, false)
	must(t, d.Uninstall(t.Context(), nil))
}

func TestTheNameFollowsTheFolderAndNotItsSpelling(t *testing.T) {
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(dir, link))
	name := func(parts ...string) string { return Definition{StateDir: filepath.Join(parts...)}.Name() }
	before := name(link, "a")
	must(t, os.Mkdir(filepath.Join(dir, "a"), 0o700))
	if before != name(dir, "a") || before == name(dir, "b") {
		t.Errorf("names are %s, %s and %s", before, name(dir, "a"), name(dir, "b"))
	}
}

func TestSignalsStopASupervisorAndItsDaemon(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if signal == syscall.SIGHUP && hangUpIsIgnored() {
			continue
		}
		d := define(t)
		supervisor := startSupervisor(t, d)
		daemon(t, d, 0)
		must(t, supervisor.Process.Signal(signal))
		must(t, supervisor.Wait())
		if ending(d) != "ladder" {
			t.Errorf("after %v the daemon's ending is %q", signal, ending(d))
		}
	}
}

// hangUpIsIgnored is true when the tests run under nohup.
func hangUpIsIgnored() bool { return exec.Command("sh", "-c", "kill -HUP $$").Run() == nil }

func TestNohupIsHonoured(t *testing.T) {
	d := define(t)
	cmd := exec.Command("nohup", append([]string{d.Executable}, d.serveArgs()...)...)
	must(t, cmd.Start())
	daemon(t, d, 0)
	must(t, cmd.Process.Signal(syscall.SIGHUP))
	_, _ = ask(d, "/stop")
	must(t, cmd.Wait())
	if ending(d) != "asked" {
		t.Errorf("the daemon's ending is %q", ending(d))
	}
}
