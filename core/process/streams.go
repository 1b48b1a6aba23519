package process

import (
	"io"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"time"
)

// streams connects a child's standard streams to the caller's readers and writers.
type streams struct {
	childEnds []handle // ours to close once the child has them
	stdin     io.Reader
	feed      *os.File
	outputs   []*output
	opened    time.Time
}

// output copies one pipe to one writer.
type output struct {
	pipe    *os.File
	to      io.Writer
	copying sync.WaitGroup
	atEnd   bool
	opened  time.Time
	// heard is when output last came, counted from opened.
	heard   atomic.Int64
	writing atomic.Bool
}

// A buffer holds all that a pipe does.
type buffer [64 << 10]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// open returns the child's three streams, with noHandle for the null device.
func (s *streams) open(spec *Spec) (child [3]handle, err error) {
	s.opened = time.Now()
	child = [3]handle{noHandle, noHandle, noHandle}
	if f, ok := spec.Stdin.(*os.File); ok {
		child[0] = handle(f.Fd())
	} else if spec.Stdin != nil {
		if s.feed, child[0], err = pipe(false); err != nil {
			return child, err
		}
		s.stdin, s.childEnds = spec.Stdin, append(s.childEnds, child[0])
	}
	if child[1], err = s.openOutput(spec.Stdout, spec.Idle > 0); err != nil {
		return child, err
	}
	if spec.Stderr != nil && reflect.ValueOf(spec.Stderr).Comparable() && spec.Stderr == spec.Stdout {
		child[2] = child[1] // one pipe keeps the order
		return child, nil
	}
	child[2], err = s.openOutput(spec.Stderr, spec.Idle > 0)
	return child, err
}

func (s *streams) openOutput(w io.Writer, watched bool) (handle, error) {
	if w == nil {
		w = io.Discard
	}
	if f, ok := w.(*os.File); ok && !watched {
		return handle(f.Fd()), nil
	}
	if w == io.Discard && !watched {
		return noHandle, nil
	}
	ours, theirs, err := pipe(true)
	if err != nil {
		return noHandle, err
	}
	s.outputs = append(s.outputs, &output{pipe: ours, to: w, opened: s.opened})
	s.childEnds = append(s.childEnds, theirs)
	return theirs, nil
}

func (s *streams) closeChildEnds() {
	for _, h := range s.childEnds {
		closeHandle(h)
	}
	s.childEnds = nil
}

// flow starts the copying.
func (s *streams) flow() {
	if s.feed != nil {
		go func() {
			_, _ = io.Copy(s.feed, s.stdin) // a child need not read its input
			s.feed.Close()
		}()
	}
	for _, o := range s.outputs {
		o.copying.Go(o.copy)
	}
}

// close delivers what the dead tree left in the pipes.
func (s *streams) close() {
	if s.feed != nil {
		s.feed.Close()
	}
	for _, o := range s.outputs {
		o.drain()
		o.pipe.Close()
	}
}

// silence is the time since the last output. A child held up by a slow writer is not silent.
func (s *streams) silence() time.Duration {
	var heard int64
	for _, o := range s.outputs {
		if o.writing.Load() {
			return 0
		}
		heard = max(heard, o.heard.Load())
	}
	return time.Since(s.opened) - time.Duration(heard)
}

func (o *output) write(b []byte) {
	o.writing.Store(true)
	if _, err := o.to.Write(b); err != nil {
		o.to = io.Discard // a full disk must not wedge the child
	}
	o.heard.Store(int64(time.Since(o.opened)))
	o.writing.Store(false)
}
