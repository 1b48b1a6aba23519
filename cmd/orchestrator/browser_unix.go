//go:build unix

package main

import "syscall"

// apart keeps a browser that ui started from ending with ui's Ctrl-C.
func apart() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
