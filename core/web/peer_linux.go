package web

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// sameUser reports whether the client's end of a loopback connection belongs
// to this user, or to root, as WSL's relay does.
func sameUser(client, server netip.AddrPort) bool {
	owner := socketOwner(client, server, os.ReadFile)
	return owner == strconv.Itoa(os.Getuid()) || owner == "0"
}

// socketOwner returns a uid, or "" if the kernel's tables do not say; the printed link then still works.
func socketOwner(client, server netip.AddrPort, read func(string) ([]byte, error)) string {
	for table, widen := range map[string]bool{"/proc/net/tcp": false, "/proc/net/tcp6": true} {
		content, _ := read(table)
		from, to := spell(client, widen), spell(server, widen)
		for line := range strings.Lines(string(content)) {
			// A socket that is closing reads as root's, so only an established one counts.
			if f := strings.Fields(line); len(f) > 7 && f[1] == from && f[2] == to && f[3] == "01" {
				return f[7]
			}
		}
	}
	return ""
}

// spell writes an address as the kernel's tables do.
func spell(a netip.AddrPort, widen bool) (s string) {
	raw := a.Addr().Unmap().AsSlice()
	if wide := a.Addr().As16(); widen {
		raw = wide[:]
	}
	for ; len(raw) >= 4; raw = raw[4:] {
		s += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(raw))
	}
	return fmt.Sprintf("%s:%04X", s, a.Port())
}
