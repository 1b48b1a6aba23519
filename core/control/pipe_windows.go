package control

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// All users share one space of pipe names. Ours is random and kept in the
// state folder, so nobody can take it first and every spelling of the folder's
// path leads to it.
const (
	nameFile   = "control.pipe"
	pipePrefix = `\\.\pipe\orchestrator-`
)

func listen(stateDir string) (net.Listener, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	name := rand.Text()
	l, err := winio.ListenPipe(pipePrefix+name, &winio.PipeConfig{
		SecurityDescriptor: fmt.Sprintf("O:%[1]sD:P(A;;GA;;;%[1]s)", user.User.Sid),
		InputBufferSize:    64 << 10,
		OutputBufferSize:   64 << 10,
	})
	if err != nil {
		return nil, err
	}
	// The first instance only reserves the name and is never served. Windows
	// refuses to connect to it; Wine does not, so it is used up here.
	if first, err := os.OpenFile(pipePrefix+name, os.O_RDWR, 0); err == nil {
		first.Close()
	}
	if err := os.WriteFile(filepath.Join(stateDir, nameFile), []byte(name), 0o600); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func dial(ctx context.Context, stateDir string) (net.Conn, error) {
	name, err := os.ReadFile(filepath.Join(stateDir, nameFile))
	if err != nil {
		return nil, err
	}
	conn, err := winio.DialPipeContext(ctx, pipePrefix+string(name))
	if err != nil {
		return nil, err
	}
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err == nil {
		err = ownedBy(conn, user.User.Sid)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// ownedBy refuses a pipe that someone else opened under a dead daemon's name.
// Unlike the server's process id, a pipe's owner cannot be forged or reused.
func ownedBy(conn net.Conn, user *windows.SID) error {
	handle := windows.Handle(conn.(interface{ Fd() uintptr }).Fd())
	security, err := windows.GetSecurityInfo(handle, windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	owner, _, err := security.Owner()
	if err != nil {
		return err
	}
	if owner == nil || !owner.Equals(user) {
		return errors.New("its pipe belongs to another user; run this command as the user who started the daemon")
	}
	return nil
}

func nobodyListens(err error) bool { return errors.Is(err, fs.ErrNotExist) }
