// Package control connects commands to the daemon of a state folder, over a
// Unix socket or a named pipe that only the user can open.
package control

import (
	"context"
	"errors"
	"fmt"
	"net"

	"example.com/orchestrator/core/disk"
)

// ErrDown means that no daemon listens for the state folder.
var ErrDown = errors.New("the daemon is not running")

// Listen opens the daemon's end. The caller must hold the daemon's lock until
// the listener is closed: whatever an earlier daemon left is replaced.
func Listen(stateDir string) (net.Listener, error) {
	if err := disk.Private(stateDir); err != nil {
		return nil, err
	}
	l, err := listen(stateDir)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for commands in %s: %w", stateDir, err)
	}
	return l, nil
}

// Dial connects to the daemon, or returns ErrDown.
func Dial(ctx context.Context, stateDir string) (net.Conn, error) {
	conn, err := dial(ctx, stateDir)
	switch {
	case err == nil:
		return conn, nil
	case nobodyListens(err):
		return nil, ErrDown
	default:
		return nil, fmt.Errorf("cannot reach the daemon of %s: %w", stateDir, err)
	}
}
