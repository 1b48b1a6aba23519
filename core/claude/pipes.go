package claude

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"
)

// MaxLine is the longest line that the CLI may write. One longer stops the run.
const MaxLine = 64 << 20

// maxKept is how much of the end of its other output is kept for a message.
const maxKept = 4 << 10

// lines hands on each whole line that is written to it, and drops one over the limit as it arrives.
type lines struct {
	limit   int
	line    func([]byte)
	tooLong func()

	partial  []byte
	dropping bool
}

func (l *lines) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		piece, ended := bytes.CutSuffix(piece, []byte("\n"))
		switch {
		case l.dropping:
		case len(l.partial)+len(piece) > l.limit:
			l.partial, l.dropping = nil, true
			l.tooLong()
		case ended && l.partial == nil:
			l.line(piece)
		default:
			l.partial = append(l.partial, piece...)
		}
		if ended {
			l.flush()
		}
	}
	return len(p), nil
}

// flush hands on a line that has no end.
func (l *lines) flush() {
	if l.partial != nil {
		l.line(l.partial)
	}
	l.partial, l.dropping = nil, false
}

// feed is the CLI's stdin. Sending never blocks, so a CLI that does not read cannot stop us reading.
type feed struct {
	mu      sync.Mutex
	ready   sync.Cond
	pending bytes.Buffer
	closed  bool
}

func newFeed() *feed {
	f := &feed{}
	f.ready.L = &f.mu
	return f
}

func (f *feed) send(messages ...object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, m := range messages {
		if !f.closed {
			_ = json.NewEncoder(&f.pending).Encode(m) // Our own messages always encode.
		}
	}
	f.ready.Signal()
}

func (f *feed) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	f.ready.Signal()
}

func (f *feed) Read(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.pending.Len() == 0 {
		if f.closed {
			return 0, io.EOF
		}
		f.ready.Wait()
	}
	return f.pending.Read(p)
}
