package repo

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// detach gives git a console of its own that nobody sees.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}
