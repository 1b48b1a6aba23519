package secret

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// gram is how many bytes the index looks at in one step.
const gram = 4

// index finds any of a set of strings without reading most of the text. If the
// shortest has n bytes, every occurrence holds a whole gram that starts at a
// multiple of n-gram+1, so only those grams are looked up. The time taken
// hardly depends on how many strings there are.
type index struct {
	forms  []string
	stride int
	filter [1 << 10]uint64 // a bit for the hash of each key of places
	places map[uint32][]place
}

// place is where a gram lies in a form.
type place struct {
	form   string
	offset int
}

type span struct{ start, end int }

func newIndex(forms []string) *index {
	// A longer stride gains nothing, since memory is read by the cache line.
	x := &index{forms: forms, stride: 32, places: map[uint32][]place{}}
	for _, form := range forms {
		x.stride = min(x.stride, len(form)-gram+1)
	}
	for _, form := range forms {
		for offset := range x.stride {
			g := binary.LittleEndian.Uint32([]byte(form[offset : offset+gram]))
			word, bit := hash(g)
			x.filter[word] |= bit
			x.places[g] = append(x.places[g], place{form, offset})
		}
	}
	return x
}

func hash(g uint32) (word uint32, bit uint64) {
	h := g * 0x9e3779b1 >> 16
	return h >> 6, 1 << (h & 63)
}

// find appends every occurrence in data to spans, in order of their starts.
func (x *index) find(spans []span, data []byte) []span {
	for i := x.candidate(data, 0); i >= 0; i = x.candidate(data, i+x.stride) {
		for _, p := range x.places[binary.LittleEndian.Uint32(data[i:])] {
			start := i - p.offset
			if end := start + len(p.form); start >= 0 && end <= len(data) && string(data[start:end]) == p.form {
				spans = append(spans, span{start, end})
			}
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	return spans
}

// candidate returns the first step from i on whose gram passes the filter, or
// -1. Kept apart from find, its loop stays in registers.
//
//go:noinline
func (x *index) candidate(data []byte, i int) int {
	for stride := x.stride; i+gram <= len(data); i += stride {
		if word, bit := hash(binary.LittleEndian.Uint32(data[i : i+gram])); x.filter[word]&bit != 0 {
			return i
		}
	}
	return -1
}

// unfinished returns where the longest ending of data that more input could
// make into a form begins, or len(data).
func (x *index) unfinished(data []byte) int {
	first := len(data)
	for _, form := range x.forms {
		for i := max(len(data)-len(form)+1, 0); i < first; i++ {
			skip := bytes.IndexByte(data[i:first], form[0])
			if skip < 0 {
				break
			}
			if i += skip; string(data[i:]) == form[:len(data)-i] {
				first = i
			}
		}
	}
	return first
}
