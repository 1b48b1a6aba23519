//go:build !linux

package fleettest

import (
	"errors"
	"os/exec"
	"syscall"
)

const quit = syscall.SIGQUIT

func confine(*exec.Cmd, ...string) error { return errors.ErrUnsupported }
