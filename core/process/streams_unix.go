//go:build unix

package process

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

type handle = int

const noHandle handle = -1

func closeHandle(h handle) { _ = unix.Close(h) }

// pipe keeps the child's end blocking and out of the poller, which os.Pipe does not.
func pipe(weRead bool) (*os.File, handle, error) {
	var fds [2]int
	if err := privatePipe(fds[:]); err != nil {
		return nil, noHandle, err
	}
	ours, theirs := fds[1], fds[0]
	if weRead {
		ours, theirs = theirs, ours
	}
	return pollable(ours), theirs, nil
}

func pollable(fd int) *os.File {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_NONBLOCK) // cannot fail on an open descriptor
	return os.NewFile(uintptr(fd), "|")
}

// copy runs until the pipe's end or drain. A quiet child ties up no buffer.
func (o *output) copy() {
	if conn, err := o.pipe.SyscallConn(); err == nil {
		for !o.atEnd && conn.Read(func(fd uintptr) bool { return o.copyOnce(fd) > 0 || o.atEnd }) == nil {
		}
	}
}

func (o *output) copyOnce(fd uintptr) int {
	b := buffers.Get().(*buffer)
	defer buffers.Put(b)
	n, err := unix.Read(int(fd), b[:])
	if n > 0 {
		o.write(b[:n])
	} else {
		o.atEnd = !errors.Is(err, unix.EAGAIN)
	}
	return n
}

// drain takes what is in the pipe and does not wait for its end: a process
// outside the tree, such as a shared ssh connection, may have been handed it.
func (o *output) drain() {
	_ = o.pipe.SetReadDeadline(time.Unix(1, 0))
	o.copying.Wait()
	conn, err := o.pipe.SyscallConn()
	if o.atEnd || err != nil {
		return
	}
	_ = conn.Control(func(fd uintptr) {
		const largestPipe = 1 << 20
		for n, left := 1, largestPipe; n > 0 && left > 0; left -= n {
			n = o.copyOnce(fd)
		}
	})
}
