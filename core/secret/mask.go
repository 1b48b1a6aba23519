package secret

import (
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Mask stands where a secret was. Secrets that touch or overlap share one.
const Mask = "***"

// MinMasked is the length in bytes of the shortest value, or line of a value,
// that is masked. Hiding every "1" would ruin a log, and the gaps would give
// the value away.
const MinMasked = 4

// Masker hides values in text: as they are, escaped for JSON or for a URL, and
// each line of a value by itself. It is safe for concurrent use, and a nil
// Masker hides nothing.
type Masker struct {
	adding sync.Mutex
	index  atomic.Pointer[index]
}

// NewMasker returns a masker for values.
func NewMasker(values ...string) *Masker {
	m := &Masker{}
	m.Add(values...)
	return m
}

// Clone returns a masker that hides what m does now. It costs next to nothing.
func (m *Masker) Clone() *Masker {
	clone := &Masker{}
	clone.index.Store(m.current())
	return clone
}

// Empty reports whether there is nothing to hide.
func (m *Masker) Empty() bool { return m.current() == nil }

// Add hides values too, in all that is written from now on.
func (m *Masker) Add(values ...string) {
	m.adding.Lock()
	defer m.adding.Unlock()
	var all []string
	if x := m.index.Load(); x != nil {
		all = slices.Clone(x.forms)
	}
	known := len(all)
	for _, value := range values {
		all = append(all, forms(value)...)
	}
	slices.Sort(all)
	if all = slices.Compact(all); len(all) > known {
		m.index.Store(newIndex(all))
	}
}

func (m *Masker) current() *index {
	if m == nil {
		return nil
	}
	return m.index.Load()
}

// String returns s with the values hidden. So is the start of one before a "…",
// where a line was shortened; no other part of a value is recognised.
func (m *Masker) String(s string) string {
	x := m.current()
	if x == nil {
		return s
	}
	var out strings.Builder
	w := writer{masker: m, to: &out}
	_ = w.pass([]byte(s), true) // A Builder does not fail.
	parts := strings.Split(out.String(), "…")
	for i, part := range parts[:len(parts)-1] {
		if start := x.unfinished([]byte(part)); len(part)-start >= MinMasked {
			parts[i] = part[:start] + Mask
		}
	}
	return strings.Join(parts, "…")
}

// Writer hides the values in one stream, however it is split into writes. It
// holds back only an ending that may be the start of a value; Close writes that
// out and leaves w open.
func (m *Masker) Writer(w io.Writer) io.WriteCloser { return &writer{masker: m, to: w} }

type writer struct {
	masker *Masker
	to     io.Writer

	held    []byte // may be the start of a value
	covered int    // how many of held's first bytes the last Mask already stands for
	masking bool   // the last thing written was a Mask

	spans []span
	out   []byte
}

// piece bounds the memory that one large write takes.
const piece = 256 << 10

func (w *writer) Write(p []byte) (int, error) {
	if w.masker.current() == nil {
		return w.to.Write(p)
	}
	n := 0
	for part := range slices.Chunk(p, piece) {
		data := part
		if len(w.held) > 0 {
			w.held = append(w.held, part...)
			data = w.held
		}
		if err := w.pass(data, false); err != nil {
			return n, err
		}
		n += len(part)
	}
	return n, nil
}

func (w *writer) Close() error {
	if len(w.held) == 0 {
		return nil
	}
	return w.pass(w.held, true)
}

// pass writes as much of data as later input cannot change, and holds the rest.
func (w *writer) pass(data []byte, last bool) (err error) {
	x := w.masker.current()
	settled := len(data)
	if !last {
		settled = x.unfinished(data)
	}
	w.spans = x.find(w.spans[:0], data)
	w.out = w.out[:0]
	at := w.covered
	for _, s := range w.spans {
		if s.start >= settled {
			break
		}
		if s.start > at || !w.masking {
			w.out = append(append(w.out, data[at:s.start]...), Mask...)
			w.masking = true
		}
		at = max(at, s.end)
	}
	out := w.out
	if at < settled {
		w.masking = false
		if out = data[at:settled]; len(w.out) > 0 {
			w.out = append(w.out, out...)
			out = w.out
		}
	}
	if len(out) > 0 {
		_, err = w.to.Write(out)
	}
	w.covered = max(at-settled, 0)
	w.held = append(w.held[:0], data[settled:]...)
	return err
}
