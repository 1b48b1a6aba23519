//go:build unix

package service

import (
	"syscall"

	"github.com/sirupsen/logrus"
)

// What only Windows needs: a launcher, a hidden console and word of a logoff.

func daemonProgram(string, logrus.FieldLogger) (string, error) { return program() }

func withoutWindow() *syscall.SysProcAttr { return nil }

func watchSession(func(), <-chan struct{}) {}
