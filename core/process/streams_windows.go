package process

import (
	"os"
	"time"

	"golang.org/x/sys/windows"
)

type handle = windows.Handle

const noHandle = windows.InvalidHandle

func closeHandle(h handle) { _ = windows.CloseHandle(h) }

func pipe(weRead bool) (*os.File, handle, error) {
	var ours, theirs handle
	if err := windows.CreatePipe(&theirs, &ours, nil, uint32(len(buffer{}))); err != nil {
		return nil, noHandle, err
	}
	if weRead {
		ours, theirs = theirs, ours
	}
	return os.NewFile(uintptr(ours), "|"), theirs, nil
}

func (o *output) copy() {
	b := buffers.Get().(*buffer)
	defer buffers.Put(b)
	for !o.atEnd {
		n, err := o.pipe.Read(b[:])
		if n > 0 {
			o.write(b[:n])
		}
		o.atEnd = err != nil
	}
}

// drain waits for the pipe's end, which comes with the tree's. If a process
// outside the tree was handed the pipe, the read is cut off instead.
func (o *output) drain() {
	done := make(chan struct{})
	go func() {
		o.copying.Wait()
		close(done)
	}()
	for {
		select {
		case <-done:
			return
		case <-time.After(2 * time.Second):
			if !o.writing.Load() {
				_ = windows.CancelIoEx(handle(o.pipe.Fd()), nil)
			}
		}
	}
}
