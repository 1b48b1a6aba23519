package control

import (
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"
)

// serve answers each connection's first byte with the greeting.
func serve(t *testing.T, dir, greeting string) net.Listener {
	t.Helper()
	l, err := Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			_, _ = conn.Read(make([]byte, 1))
			fmt.Fprint(conn, greeting)
			_ = conn.Close()
		}
	}()
	return l
}

func expect(t *testing.T, dir, greeting string) {
	t.Helper()
	conn, err := Dial(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	fmt.Fprint(conn, "?")
	if got, err := io.ReadAll(conn); string(got) != greeting {
		t.Fatalf("read %q, %v; want %q", got, err, greeting)
	}
}

func TestEachFolderHasItsOwnDaemon(t *testing.T) {
	root := t.TempDir()
	dirs := map[string]string{
		"short": filepath.Join(root, "é x"),
		"long":  filepath.Join(root, strings.Repeat("n", 120)),
	}
	var listeners []net.Listener
	for name, dir := range dirs {
		if _, err := Dial(t.Context(), dir); !errors.Is(err, ErrDown) {
			t.Errorf("%s, before: %v, want ErrDown", name, err)
		}
		listeners = append(listeners, serve(t, dir, name))
	}
	for name, dir := range dirs {
		expect(t, dir, name)
		expect(t, dir+string(filepath.Separator)+".", name)
	}
	for _, l := range listeners {
		if err := l.Close(); err != nil {
			t.Error(err)
		}
	}
	for name, dir := range dirs {
		if _, err := Dial(t.Context(), dir); !errors.Is(err, ErrDown) {
			t.Errorf("%s, after: %v, want ErrDown", name, err)
		}
	}
}
