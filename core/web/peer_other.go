//go:build !linux

package web

import "net/netip"

// sameUser need not ask: Windows shows a process's arguments to no other user
// but an administrator.
func sameUser(_, _ netip.AddrPort) bool { return true }
