package service

import (
	"bytes"
	"debug/pe"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

func console() string {
	kernel32 := windows.NewLazySystemDLL("kernel32.dll")
	var attached uint32
	switch {
	case call(kernel32, "GetConsoleProcessList", uintptr(unsafe.Pointer(&attached)), 1) == 0:
		return "no console"
	case call(kernel32, "GetConsoleWindow") == 0:
		return "a console with no window"
	}
	return "a console window"
}

func TestTheTaskShowsNoWindowAndFollowsAnUpgrade(t *testing.T) {
	_, d := system(t)
	image := []byte(read(d.Executable))
	d.Executable = filepath.Join(filepath.Dir(d.Config), "orchestrator.exe")
	must(t, os.WriteFile(d.Executable, image, 0o700))
	install(t, d)

	launcher := file(d.StateDir, launcherFile)
	parsed, err := pe.NewFile(strings.NewReader(read(launcher)))
	must(t, err)
	if header, ok := parsed.OptionalHeader.(*pe.OptionalHeader64); ok && header.Subsystem != pe.IMAGE_SUBSYSTEM_WINDOWS_GUI {
		t.Errorf("the launcher's subsystem is %d", header.Subsystem)
	}
	contains(t, read(scheduler{d}.logPath()), "the supervisor has no console")
	if got := daemon(t, d, 0); got.Console != "a console with no window" || !sameFile(got.Program, d.Executable) {
		t.Errorf("the daemon is %s, with %s", got.Program, got.Console)
	}

	must(t, d.Stop(t.Context(), nil))
	must(t, os.Rename(d.Executable, d.Executable+".old"))
	must(t, os.WriteFile(d.Executable, append(image, "version 2"...), 0o700))
	must(t, d.Start(t.Context()))
	if !strings.HasSuffix(read(launcher), "version 2") {
		t.Errorf("the launcher was not renewed:\n%s", read(scheduler{d}.logPath()))
	}
}

func TestOnlyAProgramBecomesALauncher(t *testing.T) {
	for _, image := range [][]byte{nil, make([]byte, 64), make([]byte, 4096), bytes.Repeat([]byte{0xff}, 4096)} {
		if markAsGUI(image) == nil {
			t.Errorf("%d bytes of nothing were taken for a program", len(image))
		}
	}
}

func TestALogoffStopsTheProcessAndWaitsForIt(t *testing.T) {
	stopped, released, ended := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		watchSession(func() { close(stopped) }, released)
	}()
	var window uintptr
	eventually(t, "there is a window", func() bool {
		select {
		case <-ended:
			if windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil {
				t.Skip(`Wine makes no window without a display, unless HKCU\Software\Wine\Drivers has Graphics=null`)
			}
			t.Fatal("the window could not be made")
		default:
		}
		for key := range sessions.Range {
			window = key.(uintptr)
		}
		return window != 0
	})
	send := func(message, wParam uintptr) uintptr { return call(user32, "SendMessageW", window, message, wParam, 0) }
	if call(user32, "IsWindowVisible", window) != 0 || send(wmQueryEndSession, 0) != 1 {
		t.Error("the window shows, or refuses the logoff")
	}
	send(wmEndSession, 0)
	select {
	case <-stopped:
		t.Fatal("a logoff that was called off stopped the process")
	default:
	}

	answered := make(chan uintptr)
	go func() { answered <- send(wmEndSession, 1) }()
	<-stopped
	select {
	case <-answered:
		t.Fatal("the logoff did not wait")
	case <-time.After(pollTime):
	}
	close(released)
	<-answered
	<-ended
}
