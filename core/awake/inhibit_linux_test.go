package awake

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
)

// privateBus starts a bus and makes it this test's system bus.
func privateBus(t *testing.T) string {
	t.Helper()
	if _, err := exec.LookPath("dbus-daemon"); err != nil {
		t.Skip("dbus-daemon is not installed")
	}
	dir := t.TempDir()
	config := filepath.Join(dir, "bus.conf")
	err := os.WriteFile(config, fmt.Appendf(nil, `<busconfig><listen>unix:path=%s/bus</listen>
<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>`, dir), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	address := firstLine(t, exec.Command("dbus-daemon", "--nofork", "--print-address", "--config-file", config))
	t.Setenv("DBUS_SYSTEM_BUS_ADDRESS", address)
	return address
}

// firstLine starts cmd for the length of the test and waits for it to speak.
func firstLine(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.StdoutPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(line)
}

// logind hands out the writing end of a pipe, and so sees when all copies close.
type logind struct {
	grants     string
	watch, end *os.File
	fd         dbus.UnixFD // of end
}

func (l *logind) Inhibit(what, _, _, mode string) (dbus.UnixFD, *dbus.Error) {
	if what != l.grants || mode != "block" {
		return 0, dbus.NewError("org.freedesktop.DBus.Error.AccessDenied", nil)
	}
	return l.fd, nil
}

func startLogind(t *testing.T, grants string) *logind {
	t.Helper()
	bus, err := dbus.Connect(privateBus(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = bus.Close() })
	l := &logind{grants: grants}
	if l.watch, l.end, err = os.Pipe(); err != nil {
		t.Fatal(err)
	}
	l.fd = dbus.UnixFD(l.end.Fd())
	t.Cleanup(func() { l.watch.Close() })
	err = bus.Export(l, "/org/freedesktop/login1", "org.freedesktop.login1.Manager")
	if _, refused := bus.RequestName("org.freedesktop.login1", 0); err != nil || refused != nil {
		t.Fatal(err, refused)
	}
	return l
}

func (l *logind) expect(t *testing.T, within time.Duration, want error) {
	t.Helper()
	l.end.Close()
	_ = l.watch.SetReadDeadline(time.Now().Add(within))
	if _, err := l.watch.Read(make([]byte, 1)); !errors.Is(err, want) {
		t.Fatalf("watching the inhibitor gave %v, want %v", err, want)
	}
}

func TestTheInhibitorEndsWithItsReleaseThoughAChildLives(t *testing.T) {
	for _, grants := range []string{"sleep", "idle"} {
		t.Run(grants, func(t *testing.T) {
			l := startLogind(t, grants)
			release, err := inhibit(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			firstLine(t, exec.Command("sh", "-c", "echo; exec sleep 600"))
			l.expect(t, 50*time.Millisecond, os.ErrDeadlineExceeded)
			release()
			l.expect(t, time.Minute, io.EOF)
		})
	}
}

func TestTheInhibitorEndsWithAKilledProcess(t *testing.T) {
	if os.Getenv("AWAKE_TEST_HOLD") != "" {
		release, err := inhibit(t.Context())
		fmt.Println(err)
		time.Sleep(10 * time.Minute)
		release()
	}
	l := startLogind(t, "sleep")
	holder := exec.Command(os.Args[0], "-test.run", t.Name())
	holder.Env = append(os.Environ(), "AWAKE_TEST_HOLD=1")
	if said := firstLine(t, holder); said != "<nil>" {
		t.Fatal(said)
	}
	l.expect(t, 50*time.Millisecond, os.ErrDeadlineExceeded)
	_ = holder.Process.Kill()
	l.expect(t, time.Minute, io.EOF)
}

func TestABusWithoutLogindIsAnError(t *testing.T) {
	privateBus(t)
	if _, err := inhibit(t.Context()); err == nil || !strings.Contains(err.Error(), "logind") {
		t.Errorf("inhibit = %v", err)
	}
}
