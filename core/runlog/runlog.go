// Package runlog keeps a run's output in files, in constant memory and within
// a cap: past it the head and the tail are kept and the middle is dropped.
//
// A log is a sequence of segments, each named for the offset of its first
// byte. Offsets count dropped bytes too, so a reader's place stays valid.
package runlog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// The cap is the head plus two segments of tail: 256 MiB.
const (
	headSize = 224 << 20
	tailSize = 16 << 20
)

// Dir holds the logs and kept files of every run, each in a folder of its own.
type Dir string

// Folder is where one run's log and files are. It exists only if there are any.
func (d Dir) Folder(runID string) string { return filepath.Join(string(d), runID) }

// Files is the folder for files that are kept with a run.
func (d Dir) Files(runID string) string { return filepath.Join(d.Folder(runID), "files") }

func (d Dir) segment(runID string, offset int64) string {
	if offset == 0 {
		return filepath.Join(d.Folder(runID), "log")
	}
	return filepath.Join(d.Folder(runID), fmt.Sprintf("log.%d", offset))
}

// Remove deletes a run's log and files.
func (d Dir) Remove(runID string) error { return os.RemoveAll(d.Folder(runID)) }

// block is the unit in which disks commonly give out room: a log of one line takes one, and its folder another.
const block = 4 << 10

// Size is how many bytes a run's log and files take on disk.
func (d Dir) Size(runID string) (bytes int64) {
	_ = filepath.WalkDir(d.Folder(runID), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				bytes += max((info.Size()+block-1)/block, 1) * block
			}
		}
		return nil // What cannot be read takes no space that we could free.
	})
	return bytes
}

// Writer appends to a run's log. It is safe for concurrent use.
type Writer struct {
	dir        Dir
	runID      string
	head, tail int64

	mu     sync.Mutex
	file   *os.File
	starts []int64
	offset int64
	err    error
}

// Append opens a run's log. Nothing is created until something is written.
func (d Dir) Append(runID string) *Writer {
	return &Writer{dir: d, runID: runID, head: headSize, tail: tailSize}
}

// Write never fails, because a full disk must not break the job's own pipe.
// Close reports what was lost. One write is never split between segments.
func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(p) > 0 {
		if err := w.write(p); w.err == nil {
			w.err = err
		}
	}
	return len(p), nil
}

func (w *Writer) write(p []byte) error {
	if w.file == nil {
		if err := w.open(); err != nil {
			return err
		}
	}
	start, limit := w.starts[len(w.starts)-1], w.tail
	if start == 0 {
		limit = w.head
	}
	if size := w.offset - start; size > 0 && size+int64(len(p)) > limit {
		if err := w.rotate(); err != nil {
			return err
		}
	}
	n, err := w.file.Write(p)
	w.offset += int64(n)
	return err
}

// open goes on from the end of a log that exists, as clean-up after a crash does.
func (w *Writer) open() (err error) {
	if err := os.MkdirAll(w.dir.Folder(w.runID), 0o700); err != nil {
		return err
	}
	segments, err := w.dir.segments(w.runID)
	if err != nil {
		return err
	}
	w.starts = []int64{0}
	for _, s := range segments {
		if w.offset = s.end; s.start > 0 {
			w.starts = append(w.starts, s.start)
		}
	}
	w.file, err = w.create(w.starts[len(w.starts)-1])
	return err
}

func (w *Writer) create(start int64) (*os.File, error) {
	return os.OpenFile(w.dir.segment(w.runID, start), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

func (w *Writer) rotate() error {
	next, err := w.create(w.offset)
	if err != nil {
		return err
	}
	err = w.file.Close()
	w.file, w.starts = next, append(w.starts, w.offset)
	// Windows refuses while a reader has the segment open; the next rotation tries again.
	for len(w.starts) > 3 && os.Remove(w.dir.segment(w.runID, w.starts[1])) == nil {
		w.starts = slices.Delete(w.starts, 1, 2)
	}
	return err
}

// Used reports whether anything was written.
func (w *Writer) Used() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.starts != nil
}

// Close returns the first error that lost any output.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file != nil {
		w.err = errors.Join(w.err, w.file.Close())
		w.file = nil
	}
	return w.err
}
