package service

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/windows"

	"example.com/orchestrator/core/disk"
)

// Windows opens a window for any console program that a task starts. So the
// task starts the launcher: a copy of this program marked as a GUI one, which
// gets no console. It only supervises. The daemon is the real program, in a
// hidden console, so an upgrade needs no new install.
const (
	launcherFile = "orchestratorw.exe"
	retired      = ".old"
)

// writeLauncher makes path the launcher for program, even while it is running.
func writeLauncher(program, path string) error {
	image, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	if err := markAsGUI(image); err != nil {
		return fmt.Errorf("%s: %w", program, err)
	}
	_ = os.Remove(path + retired) // It stays if it is still running.
	if current, _ := os.ReadFile(path); bytes.Equal(current, image) {
		return nil
	}
	if disk.WriteFile(path, image) == nil {
		return nil
	}
	// A running program cannot be replaced, but it can be moved out of the way.
	moved := os.Rename(path, path+retired) == nil
	if err = disk.WriteFile(path, image); err != nil && moved {
		err = errors.Join(err, os.Rename(path+retired, path))
	}
	return err
}

func markAsGUI(image []byte) error {
	const (
		headerPointer = 0x3c
		signature     = "PE\x00\x00"
		// The same in 32-bit and 64-bit programs.
		subsystem = len(signature) + int(unsafe.Sizeof(pe.FileHeader{})+unsafe.Offsetof(pe.OptionalHeader64{}.Subsystem))
	)
	if len(image) >= headerPointer+4 {
		header := image[min(binary.LittleEndian.Uint32(image[headerPointer:]), uint32(len(image))):]
		if len(header) >= subsystem+2 && bytes.HasPrefix(header, []byte(signature)) {
			binary.LittleEndian.PutUint16(header[subsystem:], pe.IMAGE_SUBSYSTEM_WINDOWS_GUI)
			return nil
		}
	}
	return errors.New("this is not a Windows program")
}

// daemonProgram returns the program that a supervisor is to start. A launcher
// also renews itself from that program, for the next logon.
func daemonProgram(stateDir string, log logrus.FieldLogger) (string, error) {
	self, err := program()
	launcher := file(stateDir, launcherFile)
	if err != nil || !sameFile(self, launcher) {
		return self, err
	}
	installed, err := recorded(stateDir)
	if err != nil {
		return "", fmt.Errorf("cannot tell which program is the daemon: %w; run: %s", err, reinstall)
	}
	if err := writeLauncher(installed.Executable, launcher); err != nil {
		log.WithError(err).Warn("cannot renew the launcher")
	}
	return installed.Executable, nil
}

func withoutWindow() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}
