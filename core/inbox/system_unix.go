//go:build unix

package inbox

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

func isHidden(fs.FileInfo) bool { return false }

// lookAndMove is move for file systems, such as NFS, that cannot refuse to
// replace. Linking and unlinking instead would leave a task in two places.
func lookAndMove(from, to string) error {
	if exists(from) && exists(to) {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: fs.ErrExist}
	}
	return os.Rename(from, to)
}

// syncDirs puts the renames in the folders on disk, where the file system can.
func syncDirs(dirs ...string) error {
	for _, path := range dirs {
		dir, err := os.Open(path)
		if err != nil {
			return err
		}
		err = dir.Sync()
		dir.Close()
		if err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return nil
}
