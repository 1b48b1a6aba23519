// Package screen writes runs, tables and charts for a person at a terminal,
// and the same text without colour for a pipe. All text is treated as untrusted.
package screen

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"example.com/orchestrator/core/text"
)

// Screen is one output stream.
type Screen struct {
	io.Writer
	// Live means a terminal on which a line can be redrawn.
	Live  bool
	Width int
	color bool
}

// New looks at what the file is connected to.
func New(f *os.File) *Screen {
	s := &Screen{Writer: f, Width: 160}
	// Windows' old console shows escapes as they are; its Terminal sets WT_SESSION.
	if !term.IsTerminal(int(f.Fd())) || os.Getenv("TERM") == "dumb" || runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == "" {
		return s
	}
	s.Live, s.color = true, os.Getenv("NO_COLOR") == ""
	if width, _, err := term.GetSize(int(f.Fd())); err == nil && width >= 20 {
		s.Width = width
	}
	return s
}

// Style is a colour or a weight. It never carries meaning alone.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Paint makes text safe, and styles it if the screen shows styles.
func (s *Screen) Paint(style Style, content string) string {
	content = text.Plain(content)
	if !s.color || style == Plain || content == "" {
		return content
	}
	return "\x1b[" + string(style) + "m" + content + "\x1b[0m"
}

// Say writes a line.
func (s *Screen) Say(style Style, format string, args ...any) {
	fmt.Fprintln(s, s.Paint(style, fmt.Sprintf(format, args...)))
}

// Indent writes each of the paragraphs' lines after a margin, leaving out empty paragraphs.
func (s *Screen) Indent(style Style, margin string, paragraphs ...string) {
	for _, paragraph := range paragraphs {
		for line := range strings.Lines(strings.TrimRight(paragraph, "\r\n")) {
			s.Say(style, "%s%s", margin, strings.TrimRight(line, "\r\n"))
		}
	}
}

// Cell is a table's entry.
type Cell struct {
	Text  string
	Style Style
}

// Cells makes unstyled cells.
func Cells(texts ...string) (row []Cell) {
	for _, t := range texts {
		row = append(row, Cell{Text: t})
	}
	return row
}

// narrowest is the least width at which a cut cell is still worth reading.
const narrowest = 16

// Table writes rows in columns, under a header if there is one. Only the last
// column is cut to fit the screen; where it has no room it goes below its row.
func (s *Screen) Table(header []string, rows [][]Cell) {
	if header != nil {
		top := Cells(header...)
		for i := range top {
			top[i].Style = Dim
		}
		rows = append([][]Cell{top}, rows...)
	}
	var widths []int
	for _, row := range rows {
		for i := range row {
			if row[i].Text = text.Line(row[i].Text, 4096); i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i].Text))
		}
	}
	var out strings.Builder
	for n, row := range rows {
		var line strings.Builder
		used, below := 0, ""
		for i, cell := range row {
			if i == len(widths)-1 {
				switch room := s.Width - used; {
				case room >= narrowest || utf8.RuneCountInString(cell.Text) <= room:
					line.WriteString(s.Paint(cell.Style, text.Line(cell.Text, max(room, narrowest))))
				case cell.Text != "" && (n > 0 || header == nil):
					below = "  " + s.Paint(cell.Style, text.Line(cell.Text, s.Width-2)) + "\n"
				}
				break
			}
			line.WriteString(s.Paint(cell.Style, cell.Text) + strings.Repeat(" ", widths[i]+2-utf8.RuneCountInString(cell.Text)))
			used += widths[i] + 2
		}
		out.WriteString(strings.TrimRight(line.String(), " ") + "\n" + below)
	}
	fmt.Fprint(s, out.String())
}

// Uncut is the screen for tables whose last column must be whole.
func (s *Screen) Uncut() *Screen {
	wide := *s
	wide.Width = 1 << 20
	return &wide
}

// Bar draws part of whole in width characters. Any part above zero shows.
func Bar(part, whole float64, width int) string {
	filled := 0
	if part > 0 && whole > 0 {
		filled = min(max(int(part/whole*float64(width)+0.5), 1), width)
	}
	return strings.Repeat("█", filled) + strings.Repeat("·", width-filled)
}

// Ago says how long before now an instant was.
func Ago(t, now time.Time) string {
	if now.Sub(t) < time.Second {
		return "just now"
	}
	return text.Duration(now.Sub(t).Truncate(time.Second)) + " ago"
}

// Clock writes an instant as briefly as is clear on the day of now, in now's zone.
func Clock(t, now time.Time) string {
	t = t.In(now.Location())
	layout := "15:04"
	if t.Second() != 0 {
		layout += ":05"
	}
	switch {
	case t.Format(time.DateOnly) == now.Format(time.DateOnly):
	case t.Year() == now.Year():
		layout = "Mon 2 Jan " + layout
	default:
		layout = "2 Jan 2006 " + layout
	}
	return t.Format(layout)
}
