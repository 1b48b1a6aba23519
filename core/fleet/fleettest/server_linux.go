package fleettest

import (
	"errors"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

const quit = syscall.SIGQUIT

// confine makes a command end with the test. PostgreSQL refuses to run as root,
// so under root the command and the files are the postgres user's.
func confine(cmd *exec.Cmd, files ...string) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: quit}
	if os.Geteuid() != 0 {
		return nil
	}
	owner, err := user.Lookup("postgres")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(owner.Uid) // They are numbers on Linux.
	gid, _ := strconv.Atoi(owner.Gid)
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	for _, file := range files {
		err = errors.Join(err, os.Chown(file, uid, gid))
	}
	return err
}
