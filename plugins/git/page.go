package git

import (
	"bytes"
	"fmt"
	"strings"
)

const (
	fileHeader = "diff --git "
	// maxNamed bounds the list of the files that were left out.
	maxNamed = 200
)

// page is the text of a span. A span is over the limit only when one commit
// alone is: then whole files are left out, and the page says which.
type page struct {
	limit, commits int
	log, diff      []byte
	logCut         bool
	omitted        int
	named          []string

	// The file that is being written: where it begins in diff, and its size.
	begin, size int
	// The first bytes of the current line, and of the file's first.
	line, header []byte
	midLine      bool
}

type pageLog page

func (p *pageLog) Write(data []byte) (int, error) {
	if p.log = append(p.log, data...); len(p.log) > p.limit {
		return 0, errFull
	}
	return len(data), nil
}

func (p *page) cutLog(limit int) {
	if len(p.log) > limit {
		p.log, p.logCut = p.log[:bytes.LastIndexByte(p.log[:limit], '\n')+1], true
	}
}

// Write takes a diff of any size, and holds no more of it than the limit.
func (p *page) Write(data []byte) (int, error) {
	const enough = 1000
	for piece := range bytes.Lines(data) {
		// A line is held back until it is known whether it begins a file.
		if p.line = append(p.line, piece...); len(p.line) < enough && !bytes.HasSuffix(piece, []byte("\n")) {
			continue
		}
		if !p.midLine && bytes.HasPrefix(p.line, []byte(fileHeader)) {
			p.endFile()
			p.header = bytes.Clone(p.line[len(fileHeader):min(len(p.line), enough)])
		}
		if p.size += len(p.line); p.room() {
			p.diff = append(p.diff, p.line...)
		}
		p.line, p.midLine = p.line[:0], !bytes.HasSuffix(piece, []byte("\n"))
	}
	return len(data), nil
}

func (p *page) room() bool { return len(p.log)+p.begin+p.size <= p.limit }

func (p *page) endFile() {
	if !p.room() {
		p.diff = p.diff[:p.begin]
		if p.omitted++; len(p.named) < maxNamed {
			name := strings.TrimSpace(string(p.header))
			if i := strings.LastIndex(name, " b/"); i >= 0 {
				name = name[i+len(" b/"):]
			}
			p.named = append(p.named, fmt.Sprintf("%s (%d bytes of diff)", name, p.size))
		}
	}
	p.begin, p.size = len(p.diff), 0
}

func (p *page) empty() bool { return len(p.diff) == 0 && p.omitted == 0 }

func (p *page) notes() (notes []string) {
	if p.omitted > 0 {
		notes = append(notes, fmt.Sprintf("One commit or merge alone is over max_kb = %d, so the diff leaves out %s.", p.limit/kilobyte, count(p.omitted, "file")))
	}
	if p.logCut {
		notes = append(notes, fmt.Sprintf("The list of commits is cut short to fit max_kb = %d.", p.limit/kilobyte))
	}
	return notes
}

func (p *page) text(summary string) string {
	var b strings.Builder
	b.WriteString(summary + "\n\n")
	if p.omitted > 0 {
		b.WriteString("Changed, but left out of the diff; read them in the working folder:\n    " + strings.Join(p.named, "\n    ") + "\n")
		if more := p.omitted - len(p.named); more > 0 {
			fmt.Fprintf(&b, "    and %d more\n", more)
		}
		b.WriteString("\n")
	}
	b.Write(p.log)
	b.Write(p.diff)
	return strings.ToValidUTF8(strings.ReplaceAll(b.String(), "\x00", "\uFFFD"), "\uFFFD")
}
