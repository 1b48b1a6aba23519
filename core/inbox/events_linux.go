package inbox

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"
)

// listen uses inotify itself, because fsnotify reports a move as a creation
// and keeps closes to itself.
func listen(dir string, notice func(name string, what change)) (*listener, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	events := os.NewFile(uintptr(fd), "inotify")
	const wanted = unix.IN_CREATE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_MOVED_TO | unix.IN_MOVED_FROM |
		unix.IN_DELETE | unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK
	if _, err := unix.InotifyAddWatch(fd, dir, wanted); err != nil {
		events.Close()
		return nil, err
	}
	l := &listener{close: events.Close, done: make(chan struct{})}
	go func() {
		defer close(l.done)
		buffer := make([]byte, 16<<10)
		for {
			n, err := events.Read(buffer)
			if err != nil || !dispatch(buffer[:n], notice) {
				return
			}
		}
	}()
	return l, nil
}

// dispatch passes on a read's events, and reports whether the folder is still there.
func dispatch(events []byte, notice func(string, change)) bool {
	for len(events) >= unix.SizeofInotifyEvent {
		mask := binary.NativeEndian.Uint32(events[4:])
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
		name := unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])
		events = events[end:]

		what := altered
		switch {
		case mask&(unix.IN_IGNORED|unix.IN_MOVE_SELF) != 0:
			return false
		case mask&unix.IN_Q_OVERFLOW != 0:
			what = overflowed
		case mask&unix.IN_MOVED_TO != 0:
			what = movedIn
		case mask&unix.IN_CREATE != 0:
			what = created
		case mask&unix.IN_MODIFY != 0:
			what = written
		case mask&unix.IN_CLOSE_WRITE != 0:
			what = closed
		}
		notice(name, what)
	}
	return true
}
