//go:build unix

package disk

import (
	"errors"
	"os"
	"syscall"
)

func restrict(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if info.Mode().Perm() == 0o700 {
		return nil
	}
	// Root could close /tmp, and break every other program.
	if info.Mode()&os.ModeSticky != 0 {
		return errors.New("it is shared by all users")
	}
	return os.Chmod(dir, 0o700)
}

func available(dir string) (int64, error) {
	var fs syscall.Statfs_t
	err := syscall.Statfs(dir, &fs)
	return int64(fs.Bavail * uint64(fs.Bsize)), err
}
