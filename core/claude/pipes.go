package claude

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"
)

// MaxLine is the longest line that the CLI may write. One longer stops the run.
const MaxLine = 64 << 20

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

// outbox is the CLI's stdin. Sending never blocks, so a CLI that does not read cannot stop us reading.
type outbox struct {
	mu      sync.Mutex
	ready   sync.Cond
	pending bytes.Buffer
	closed  bool
}

func newOutbox() *outbox {
	o := &outbox{}
	o.ready.L = &o.mu
	return o
}

func (o *outbox) send(messages ...object) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, m := range messages {
		if !o.closed {
			_ = json.NewEncoder(&o.pending).Encode(m) // Our own messages always encode.
		}
	}
	o.ready.Signal()
}

func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.ready.Signal()
}

func (o *outbox) Read(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.pending.Len() == 0 {
		if o.closed {
			return 0, io.EOF
		}
		o.ready.Wait()
	}
	return o.pending.Read(p)
}

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	const limit = 4 << 10
	t.kept = append(t.kept, p[max(0, len(p)-limit):]...)
	t.kept = t.kept[max(0, len(t.kept)-limit):]
	return len(p), nil
}

func (t *tail) String() string { return string(bytes.TrimSpace(t.kept)) }
