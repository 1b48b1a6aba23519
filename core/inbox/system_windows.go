package inbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// hasWriter reports whether another program has the file open for writing, or
// in a way that would stop it being renamed.
func hasWriter(path string, _ bool) (busy, known bool) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return false, false
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_READ|windows.DELETE, windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE,
		nil, windows.OPEN_EXISTING, windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if err == nil {
		_ = windows.CloseHandle(handle)
	}
	busy = errors.Is(err, windows.ERROR_SHARING_VIOLATION)
	return busy, busy || err == nil
}

func isRemote(dir string) bool {
	root, err := windows.UTF16PtrFromString(filepath.VolumeName(dir) + `\`)
	return err == nil && windows.GetDriveType(root) == windows.DRIVE_REMOTE
}

func isHidden(info fs.FileInfo) bool {
	return info.Sys().(*syscall.Win32FileAttributeData).FileAttributes&windows.FILE_ATTRIBUTE_HIDDEN != 0
}

// changeTime allows for a copy, which keeps its original's time of writing.
func changeTime(info fs.FileInfo) time.Time {
	times := info.Sys().(*syscall.Win32FileAttributeData)
	return time.Unix(0, max(times.CreationTime.Nanoseconds(), times.LastWriteTime.Nanoseconds()))
}

// move renames a file, and fails with fs.ErrExist rather than replace another.
// It waits a little for virus scanners and indexers, which open every new file.
func move(from, to string) error {
	source, errFrom := windows.UTF16PtrFromString(from)
	target, errTo := windows.UTF16PtrFromString(to)
	if err := errors.Join(errFrom, errTo); err != nil {
		return err
	}
	for wait := time.Millisecond; ; wait *= 2 {
		err := windows.MoveFileEx(source, target, windows.MOVEFILE_WRITE_THROUGH)
		if err == nil {
			return nil
		}
		if !errors.Is(err, windows.ERROR_SHARING_VIOLATION) || wait > time.Second {
			return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
		}
		time.Sleep(wait)
	}
}

// syncDirs has nothing to do, since move writes through.
func syncDirs(...string) error { return nil }
