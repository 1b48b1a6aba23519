//go:build unix

package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
)

const socketName = "control.sock"

// listener removes its socket by the real path, since the address that it was
// bound by may name a descriptor that has since been closed.
type listener struct {
	net.Listener
	remove func() error
}

func (l listener) Close() error {
	_ = l.remove() // A socket left behind reads as ErrDown, and Listen replaces it.
	return l.Listener.Close()
}

func listen(stateDir string) (net.Listener, error) {
	path := filepath.Join(stateDir, socketName)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	name, release, err := address(stateDir)
	if err != nil {
		return nil, err
	}
	defer release()
	socket, err := net.ListenUnix("unix", &net.UnixAddr{Name: name, Net: "unix"})
	if err != nil {
		return nil, err
	}
	socket.SetUnlinkOnClose(false)
	l := listener{socket, sync.OnceValue(func() error { return os.Remove(path) })}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func dial(ctx context.Context, stateDir string) (net.Conn, error) {
	name, release, err := address(stateDir)
	if err != nil {
		return nil, err
	}
	defer release()
	return new(net.Dialer).DialContext(ctx, "unix", name)
}

// address names the socket in few enough bytes for sun_path, through a
// descriptor of its folder if need be. The name is good until release.
func address(stateDir string) (name string, release func(), err error) {
	// A relative name that starts with @ would be an abstract socket, open to all.
	path, err := filepath.Abs(filepath.Join(stateDir, socketName))
	if err != nil || len(path) < len(syscall.RawSockaddrUnix{}.Path) {
		return path, func() {}, err
	}
	if runtime.GOOS != "linux" {
		return "", nil, errors.New("the path is too long for a socket; choose a shorter --state-dir")
	}
	dir, err := os.Open(stateDir)
	if err != nil {
		return "", nil, err
	}
	return fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketName), func() { dir.Close() }, nil
}

func nobodyListens(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED)
}
