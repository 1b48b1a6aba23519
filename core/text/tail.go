package text

import (
	"strings"
	"unicode/utf8"
)

// Tail is a writer that keeps only the last bytes written to it.
type Tail struct {
	limit int
	kept  []byte
	total int64
}

// NewTail returns a Tail that keeps limit bytes.
func NewTail(limit int) *Tail { return &Tail{limit: limit} }

func (t *Tail) Write(p []byte) (int, error) {
	t.total += int64(len(p))
	switch {
	case len(p) >= t.limit:
		t.kept = append(t.kept[:0], p[len(p)-t.limit:]...)
	case len(t.kept)+len(p) > 2*t.limit:
		t.kept = append(append(t.kept[:0], t.kept[len(t.kept)-t.limit:]...), p...)
	default:
		t.kept = append(t.kept, p...)
	}
	return len(p), nil
}

// Cut reports whether more was written than is kept.
func (t *Tail) Cut() bool { return t.total > int64(t.limit) }

// String returns what is kept, as valid UTF-8.
func (t *Tail) String() string {
	kept := t.kept[max(len(t.kept)-t.limit, 0):]
	for i := 1; t.Cut() && i < utf8.UTFMax && len(kept) > 0 && !utf8.RuneStart(kept[0]); i++ {
		kept = kept[1:]
	}
	return strings.ToValidUTF8(string(kept), "\uFFFD")
}

// LastLine returns the last line that is not blank, fit for a message.
func (t *Tail) LastLine() string {
	s := strings.TrimSpace(t.String())
	return Line(s[strings.LastIndexByte(s, '\n')+1:], 300)
}
