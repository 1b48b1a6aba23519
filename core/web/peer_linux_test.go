package web

import (
	"fmt"
	"net/netip"
	"testing"
)

// TestListen checks the spelling of addresses against the real kernel.
func TestSocketOwner(t *testing.T) {
	server := netip.MustParseAddrPort("127.0.0.1:7777")
	client := func(port uint16) netip.AddrPort { return netip.AddrPortFrom(server.Addr(), port) }
	row := func(from, to netip.AddrPort, wide bool, state string, uid int) string {
		return fmt.Sprintf(" 1: %s %s %s 0:0 0:0 0 %d 0 1\n", spell(from, wide), spell(to, wide), state, uid)
	}
	tables := map[string]string{
		"/proc/net/tcp":  row(server, client(1), false, "01", 1000) + row(client(1), server, false, "01", 1001) + row(client(2), server, false, "05", 0),
		"/proc/net/tcp6": row(client(3), server, true, "01", 1003),
	}
	for port, want := range map[uint16]string{1: "1001", 2: "", 3: "1003", 4: ""} {
		if got := socketOwner(client(port), server, func(name string) ([]byte, error) { return []byte(tables[name]), nil }); got != want {
			t.Errorf("port %d belongs to %q, want %q", port, got, want)
		}
	}
}
