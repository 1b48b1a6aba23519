//go:build !windows

package repo

import (
	"os/exec"
	"syscall"
)

// detach takes the terminal away, so that nothing git starts can ask there,
// and stops git with a signal on which it removes its lock files.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}
