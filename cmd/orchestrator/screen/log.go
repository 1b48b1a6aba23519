package screen

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// Log writes a run's entries as they come. On a terminal it keeps a line of
// progress below them.
type Log struct {
	*Screen
	// Start is when the run began.
	Start time.Time
	// Full shows prompts, thinking and whole tool results.
	Full bool

	cost           job.Money
	midLine, shown bool
	// returned means that output has gone back to the start of its line.
	returned bool
}

// Entry writes one entry.
func (l *Log) Entry(e job.Entry) {
	l.erase()
	if e.Kind == job.EntryOutput {
		l.output(e.Text)
		return
	}
	style, content := Plain, e.Text
	switch e.Kind {
	case job.EntryPrompt, job.EntryThinking:
		if style, content = Dim, string(e.Kind)+": "+e.Text; !l.Full {
			return
		}
	case job.EntryTool:
		style, content = Cyan, "→ "+e.Tool+" "+text.Line(e.Text, 200)
	case job.EntryResult:
		if style, content = Dim, "  "+e.Text; !l.Full {
			content = "  " + text.Line(e.Text, 100)
		}
		if e.Error {
			style, content = Yellow, "  error:"+content[1:]
		}
	case job.EntryDenial:
		style, content = Red, "✗ denied: "+e.Tool+" "+text.Line(e.Text, 200)
	case job.EntryRetry:
		style = Yellow
	case job.EntryNote:
		style, content = Dim, "· "+e.Text
	}
	l.End()
	l.cost = max(l.cost, e.Cost)
	margin := ""
	if !e.At.IsZero() {
		margin = fmt.Sprintf("%s %-8s ", elapsed(e.At.Sub(l.Start)), l.cost)
	}
	if e.Subagent {
		margin += "│ "
	}
	indent := utf8.RuneCountInString(margin)
	for line := range strings.Lines(strings.TrimRight(content, "\n")) {
		for _, part := range l.fold(text.Plain(strings.TrimSuffix(line, "\n")), l.Width-indent) {
			fmt.Fprintln(l, l.Paint(Dim, margin)+l.Paint(style, part))
			margin = strings.Repeat(" ", indent)
		}
	}
}

// output writes what a command wrote. Each state of a line that it redraws, as
// a progress meter does, gets a line of its own.
func (l *Log) output(written string) {
	var out strings.Builder
	for piece := range strings.SplitAfterSeq(written, "\r") {
		if content := text.Plain(piece); content != "" {
			if l.returned && l.midLine && content[0] != '\n' {
				out.WriteByte('\n')
			}
			out.WriteString(content)
			l.returned, l.midLine = false, !strings.HasSuffix(content, "\n")
		}
		l.returned = l.returned || strings.HasSuffix(piece, "\r")
	}
	fmt.Fprint(l, out.String())
}

// fold breaks a line between words on a terminal, which would wrap it into the margin.
func (l *Log) fold(line string, width int) (parts []string) {
	start, end, used := 0, 0, 0
	for word := range strings.SplitAfterSeq(line, " ") {
		if l.Live && used > 0 && used+utf8.RuneCountInString(strings.TrimSuffix(word, " ")) > width {
			parts = append(parts, line[start:end-1])
			start, used = end, 0
		}
		end, used = end+len(word), used+utf8.RuneCountInString(word)
	}
	return append(parts, line[start:])
}

func elapsed(d time.Duration) string {
	seconds := max(int(d.Seconds()), 0)
	return fmt.Sprintf("%2d:%02d", seconds/60, seconds%60)
}

// Progress redraws the line of progress, on a terminal.
func (l *Log) Progress(r *job.Run) {
	if l.Live && !l.midLine {
		l.erase()
		fmt.Fprint(l, l.Paint(Dim, text.Line(fmt.Sprintf("… %s %s %s %s", r.Job, r.Status, elapsed(r.Duration()), Cost(r)), l.Width-1)))
		l.shown = true
	}
}

func (l *Log) erase() {
	if l.shown {
		fmt.Fprint(l, "\r\x1b[K")
		l.shown = false
	}
}

// End leaves the cursor at the start of an empty line.
func (l *Log) End() {
	if l.erase(); l.midLine {
		fmt.Fprintln(l)
		l.midLine = false
	}
}
