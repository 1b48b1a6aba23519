package document

import (
	"errors"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"example.com/orchestrator/core/text"
)

// Limits that keep the cost of a file in proportion to its size.
const (
	MaxDepth  = 12
	MaxKey    = 256
	MaxNodes  = 1_000_000
	MaxFaults = 100
)

// Fault is a mistake in the TOML itself.
type Fault struct {
	Line         int
	Key, Message string
}

// Parse reads text whose lines end in \n. What it cannot read is reported and
// left out or marked Invalid, so that the rest can still be checked. The root
// is nil if nothing could be saved.
func Parse(source string) (*Node, []Fault) {
	s := scanner{text: source, line: 1, root: &Node{Kind: Table}}
	s.file()
	if s.nodes > MaxNodes {
		s.fault(s.line, nil, "the file has more than %d values; split it", MaxNodes)
	}
	if s.exhausted() {
		return nil, s.faults
	}
	var decoded any
	if _, err := toml.Decode(s.mended(), &decoded); err != nil {
		fault := Fault{Message: err.Error()}
		if parse, ok := errors.AsType[toml.ParseError](err); ok {
			fault = Fault{parse.Position.Line, parse.LastKey, "this is not valid TOML: " + parse.Message}
		}
		return nil, append(s.faults, fault)
	}
	s.fill(s.root, decoded)
	return s.root, s.faults
}

// fill gives the scanned nodes their decoded values.
func (s *scanner) fill(n *Node, value any) {
	if n.Kind == Invalid {
		return
	}
	switch v := value.(type) {
	case map[string]any:
		for _, item := range n.Items {
			s.fill(item, v[item.Key])
		}
	case []map[string]any:
		fillList(s, n, v)
	case []any:
		fillList(s, n, v)
	case string:
		n.Kind, n.Text = String, v
	case int64:
		n.Kind, n.Number = Integer, float64(v)
	case float64:
		n.Kind, n.Number = Float, v
	case bool:
		n.Kind = Bool
	case time.Time:
		n.Kind = Time
	default:
		s.lost(n)
	}
}

func fillList[V any](s *scanner, n *Node, values []V) {
	if n.Kind != List || len(values) != len(n.Items) {
		s.lost(n)
		return
	}
	for i, item := range n.Items {
		s.fill(item, values[i])
	}
}

// lost handles a node that the decoder did not see as the scanner did, which
// follows from a syntax error nearby. It must never pass in silence.
func (s *scanner) lost(n *Node) {
	if len(s.faults) == 0 {
		s.fault(n.Line, n, "this is defined in two ways; write it once")
	}
	n.Kind, n.Items = Invalid, nil
}

// A patch replaces text that was reported with something harmless.
type patch struct {
	start, end int
	with       string
}

// cut replaces the text from start to the present position, and with it any
// patches inside.
func (s *scanner) cut(start int, with string) {
	for len(s.patches) > 0 && s.patches[len(s.patches)-1].start >= start {
		s.patches = s.patches[:len(s.patches)-1]
	}
	s.patches = append(s.patches, patch{start, s.pos, with})
}

// mended is the text for the decoder. Every line keeps its number.
func (s *scanner) mended() string {
	if len(s.patches) == 0 {
		return s.text
	}
	var b strings.Builder
	done := 0
	for _, p := range s.patches {
		b.WriteString(s.text[done:p.start])
		b.WriteString(p.with)
		b.WriteString(strings.Repeat("\n", strings.Count(s.text[p.start:p.end], "\n")))
		done = p.end
	}
	b.WriteString(s.text[done:])
	return b.String()
}

func shorten(s string) string { return text.Line(s, 60) }
