package document

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// scanner finds the structure of the text. A method that returns false has
// reported a fault and lost its place; file then finds the next statement.
type scanner struct {
	text      string
	pos, line int
	root      *Node
	nodes     int
	spare     []Node
	faults    []Fault
	patches   []patch
	// spread is set once a statement has opened a list or a table.
	spread bool
}

func (s *scanner) exhausted() bool { return len(s.faults) >= MaxFaults || s.nodes > MaxNodes }

func (s *scanner) fault(line int, at *Node, format string, args ...any) bool {
	if len(s.faults) < MaxFaults {
		s.faults = append(s.faults, Fault{line, at.Path(), fmt.Sprintf(format, args...)})
	}
	return false
}

func (s *scanner) file() {
	table, depth := s.root, 0
	for s.blank(); s.pos < len(s.text) && !s.exhausted(); s.blank() {
		start, isHeader := s.pos, s.peek() == '['
		s.spread = false
		var n *Node
		var ok bool
		if isHeader {
			n, depth, ok = s.header()
			table = n
		} else {
			n, ok = s.pair(table, depth)
		}
		if ok && s.endOfLine(n) {
			continue
		}
		switch {
		case isHeader && n != nil:
			n.Partial = true
		case n != nil:
			n.Kind, n.Items = Invalid, nil
		}
		if isHeader {
			s.root.Partial = true
		} else if n == nil || s.spread {
			table.Partial = true
		}
		s.resume(start, isHeader || s.spread)
		s.cut(start, "")
	}
}

// resume moves to the next line or, if the lines that follow may belong to
// the broken statement, to the next header.
func (s *scanner) resume(start int, toHeader bool) {
	if lineStart := strings.LastIndexByte(s.text[:s.pos], '\n'); toHeader && lineStart > start {
		s.pos, s.line = lineStart, s.line-1
	}
	for s.pos += len(s.restOfLine()); toHeader && s.pos < len(s.text); s.pos += len(s.restOfLine()) {
		s.pos, s.line = s.pos+1, s.line+1
		if isHeader(s.restOfLine()) {
			return
		}
	}
}

func isHeader(line string) bool {
	line = strings.TrimLeft(line, " \t")
	name := strings.TrimLeft(line, "[")
	return name != line && name != "" && isBare(name[0])
}

func (s *scanner) header() (table *Node, depth int, ok bool) {
	closer := "]"
	if s.pos++; s.take("[") {
		closer = "]]"
	}
	parent, key, depth, ok := s.key(s.root, 0)
	if !ok {
		return nil, 0, false
	}
	if !s.take(closer) {
		return nil, 0, s.unexpected(parent, closer+" to end the header (a name has no spaces)")
	}
	n := parent.child(key)
	switch {
	case n == nil && closer == "]":
		n = s.node(parent, key, Table)
	case n == nil:
		n = s.node(parent, key, List)
	case n.defined || (n.Kind == List) != (closer == "]]"):
		return nil, 0, s.fault(s.line, n, "this is already defined on line %d; merge the two or rename one", n.Line)
	}
	if n.Kind == List {
		n = s.node(n, "", Table)
	}
	n.defined, n.Line = true, s.line
	return n, depth, true
}

// key reads a dotted key, and returns its last part and the table that holds it.
func (s *scanner) key(table *Node, depth int) (*Node, string, int, bool) {
	for {
		s.spaces()
		name, ok := s.keyPart(table)
		if depth++; !ok || !s.within(table, depth) {
			return nil, "", 0, false
		}
		if s.spaces(); !s.take(".") {
			return table, name, depth, true
		}
		next := table.child(name)
		switch {
		case next == nil:
			next = s.node(table, name, Table)
		case next.Kind == List && !next.defined:
			next = next.Items[len(next.Items)-1]
		case next.Kind != Table:
			return nil, "", 0, s.fault(s.line, next, "this is already set on line %d, and not as a table; keep one of the two", next.Line)
		}
		table = next
	}
}

func (s *scanner) within(at *Node, depth int) bool {
	if s.nodes > MaxNodes {
		return false // Parse reports it
	}
	return depth <= MaxDepth || s.fault(s.line, at, "this is nested more than %d deep, which no setting needs", MaxDepth)
}

func (s *scanner) pair(table *Node, depth int) (*Node, bool) {
	parent, key, depth, ok := s.key(table, depth)
	if !ok {
		return nil, false
	}
	if !s.take("=") {
		return nil, s.unexpected(table, fmt.Sprintf("= and a value after %q", key))
	}
	s.spaces()
	if first := parent.child(key); first != nil {
		s.fault(s.line, first, "this is already set on line %d; keep one of the two", first.Line)
		s.value(&Node{Parent: parent, Key: key, length: first.length}, depth)
		return nil, false
	}
	n := s.node(parent, key, Invalid)
	return n, s.value(n, depth)
}

func (s *scanner) value(n *Node, depth int) bool {
	n.defined = true
	switch s.peek() {
	case '[':
		n.Kind = List
		return s.items(n, "]", func() bool {
			return s.within(n, depth+1) && s.value(s.node(n, "", Invalid), depth+1)
		})
	case '{':
		n.Kind = Table
		return s.items(n, "}", func() bool {
			_, ok := s.pair(n, depth)
			return ok
		})
	case '"', '\'':
		return s.quoted(n)
	}
	return s.bare(n)
}

func (s *scanner) items(n *Node, closer string, item func() bool) bool {
	outer, opened := s.spread, s.line
	s.pos, s.spread = s.pos+1, true
	for s.blank(); !s.take(closer); s.blank() {
		if s.pos < len(s.text) && !item() {
			return false
		}
		if s.blank(); s.pos == len(s.text) {
			return s.fault(opened, n, "this is never closed; add %s", closer)
		}
		if !s.take(",") && s.peek() != closer[0] {
			return s.unexpected(n, fmt.Sprintf("a comma, or %s to close what line %d opened", closer, opened))
		}
	}
	s.spread = outer
	return true
}

func (s *scanner) endOfLine(n *Node) bool {
	s.spaces()
	if s.pos == len(s.text) || s.peek() == '\n' || s.peek() == '#' {
		return true
	}
	if n.Kind == String {
		return s.unexpected(n, `the end of the line (a " inside text is written \", or put the text in single quotes)`)
	}
	return s.unexpected(n, "the end of the line")
}

// unexpected reports what stands at the present position. Characters that a
// word processor or a web page puts in are named, as they look right.
func (s *scanner) unexpected(at *Node, want string) bool {
	rest := s.restOfLine()
	r, _ := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
		return s.fault(s.line, at, "expected %s", want)
	case strings.ContainsRune(curlyQuotes, r):
		return s.fault(s.line, at, curlyMessage, r)
	case !unicode.IsPrint(r):
		return s.fault(s.line, at, "there is an invisible character (%U) here, as pasting leaves; delete it or type a plain space", r)
	case strings.HasPrefix(rest, "```"):
		return s.fault(s.line, nil, "this is a Markdown code fence that was pasted with the text; delete the line")
	case r == ';' || strings.HasPrefix(rest, "//"):
		return s.fault(s.line, at, "expected %s; a comment starts with #", want)
	case unicode.IsLetter(r) && r > unicode.MaxASCII:
		return s.fault(s.line, at, "%c cannot be part of a name; use the letters a to z, digits, - and _", r)
	}
	return s.fault(s.line, at, "expected %s, not %q", want, shorten(rest))
}

func (s *scanner) node(parent *Node, key string, kind Kind) *Node {
	if len(s.spare) == 0 {
		s.spare = make([]Node, min(max(s.nodes, 32), 1024))
	}
	n := &s.spare[0]
	s.spare, s.nodes = s.spare[1:], s.nodes+1
	*n = Node{Parent: parent, Key: key, Line: s.line, Kind: kind, length: parent.length + len(key)}
	parent.add(n)
	return n
}

func (s *scanner) peek() byte {
	if s.pos == len(s.text) {
		return 0
	}
	return s.text[s.pos]
}

func (s *scanner) take(prefix string) bool {
	if !strings.HasPrefix(s.text[s.pos:], prefix) {
		return false
	}
	s.pos += len(prefix)
	return true
}

func (s *scanner) restOfLine() string {
	line, _, _ := strings.Cut(s.text[s.pos:], "\n")
	return line
}

func (s *scanner) spaces() {
	for s.peek() == ' ' || s.peek() == '\t' {
		s.pos++
	}
}

// blank passes over spaces, comments and line ends.
func (s *scanner) blank() {
	for {
		switch s.spaces(); s.peek() {
		case '#':
			s.pos += len(s.restOfLine())
		case '\n':
			s.pos, s.line = s.pos+1, s.line+1
		default:
			return
		}
	}
}
