package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/runlog"
)

// A page of a log is whole lines within these bounds, but always at least one.
const (
	pageBytes   = 96 << 10
	pageEntries = 240
	entryBytes  = 16 << 10
)

// transcript is one page of a log. The query's from or to is a byte offset; with neither it is the last page.
type transcript struct {
	// Output is a command's, and Turns an agent's.
	Output                      string
	Turns                       []*turn
	Notice, Position            string
	Start, Earlier, Later, Last string
}

// turn is an entry. That of a tool call also has what came of the call.
type turn struct {
	job.Entry
	Offset           int64
	Elapsed          string
	Reply            string
	Answered, Denied bool
	// Spent is set where the cost has risen.
	Spent string
}

// stretch reads the bytes of a log from an offset, up to a length or a gap.
func stretch(r *request, run *job.Run, from int64, length int) (runlog.Chunk, error) {
	whole, err := r.reader.Log(r.Context(), run, from, length)
	for err == nil && len(whole.Data) < length && whole.Next() < whole.Size {
		var more runlog.Chunk
		if more, err = r.reader.Log(r.Context(), run, whole.Next(), length-len(whole.Data)); more.Dropped > 0 || len(more.Data) == 0 {
			break
		}
		whole.Data = append(whole.Data, more.Data...)
	}
	return whole, err
}

// window reads the page that was asked for.
func window(r *request, run *job.Run) (c runlog.Chunk, err error) {
	span, lines := pageBytes, pageBytes
	if run.Kind == job.KindAgent {
		span, lines = report.MaxChunk, pageEntries // One entry may be long.
	}
	if from, err := strconv.ParseInt(r.query("from"), 10, 64); err == nil && from >= 0 {
		c, err = stretch(r, run, from, span)
		end := 0
		for next := 0; lines > 0 && end < len(c.Data); end, lines = next, lines-1 {
			if next = end + bytes.IndexByte(c.Data[end:], '\n') + 1; next == end {
				next = len(c.Data)
			}
			if partial := c.Data[next-1] != '\n' && c.Offset+int64(next) < c.Size; end > 0 && (next > pageBytes || partial) {
				break
			}
		}
		c.Data = c.Data[:end]
		return c, err
	}

	if c, err = r.reader.Log(r.Context(), run, 0, 1); err != nil {
		return c, err
	}
	to := c.Size
	if asked, err := strconv.ParseInt(r.query("to"), 10, 64); err == nil && asked > 0 {
		to = min(asked, to)
	}
	from := max(to-int64(span), 0)
	if c, err = stretch(r, run, from, int(to-from)); err != nil {
		return c, err
	}
	c.Data = c.Data[:min(max(to-c.Offset, 0), int64(len(c.Data)))]
	start := len(c.Data)
	for next := 0; lines > 0 && start > 0; start, lines = next, lines-1 {
		next = bytes.LastIndexByte(c.Data[:start-1], '\n') + 1
		if partial := next == 0 && c.Offset > 0 && c.Dropped == 0; start < len(c.Data) && (len(c.Data)-next > pageBytes || partial) {
			break
		}
	}
	if c.Offset, c.Data = c.Offset+int64(start), c.Data[start:]; start > 0 {
		c.Dropped = 0
	}
	return c, nil
}

func readTranscript(r *request, run *job.Run) (*transcript, error) {
	t := new(transcript)
	if run.StartedAt == nil {
		return t, nil
	}
	c, err := window(r, run)
	if err != nil {
		return nil, err
	}
	at := func(name string, offset int64) string {
		return r.link("from", "", "to", "", name, strconv.FormatInt(offset, 10)) + "#log"
	}
	if c.Offset > 0 {
		t.Start, t.Earlier = at("from", 0), at("to", c.Offset)
	}
	if c.Dropped > 0 {
		t.Earlier, t.Notice = "", "What came before this was dropped to keep the log within its cap. Its start is kept."
	}
	if c.Next() < c.Size && r.query("from")+r.query("to") != "" {
		t.Later, t.Last = at("from", c.Next()), r.link("from", "", "to", "")+"#log"
	}
	if t.Start+t.Later != "" {
		t.Position = fmt.Sprintf("%s at %.0f%% of %s", humanize.IBytes(uint64(len(c.Data))), 100*float64(c.Next())/float64(c.Size), humanize.IBytes(uint64(c.Size)))
	}
	if run.Kind != job.KindAgent {
		t.Output = string(c.Data)
	} else if t.Turns = converse(c, run); len(t.Turns) == 0 && len(c.Data) > pageBytes {
		t.Notice = "This entry is too long for a page. See it with: orchestrator logs --full " + run.ID
	}
	return t, nil
}

// converse folds each tool's result or denial into its call.
func converse(c runlog.Chunk, run *job.Run) (turns []*turn) {
	calls, offset, decoder := map[string]*turn{}, c.Offset, runlog.Decoder{Kind: job.KindAgent}
	var spent job.Money
	for line := range bytes.Lines(c.Data) {
		offset += int64(len(line))
		for _, e := range decoder.Decode(runlog.Chunk{Data: line}) {
			t := calls[e.Call]
			if last := len(turns) - 1; e.Kind == job.EntryOutput && last >= 0 && turns[last].Kind == e.Kind {
				turns[last].Text += clip(e.Text)
				continue
			}
			if e.Text = clip(e.Text); t == nil || e.Kind == job.EntryTool {
				elapsed := max(int(e.At.Sub(*run.StartedAt).Seconds()), 0)
				t = &turn{Entry: e, Offset: offset, Elapsed: fmt.Sprintf("%d:%02d", elapsed/60, elapsed%60)}
				t.Input = clip(indent([]byte(e.Input)))
				if turns = append(turns, t); e.Call != "" {
					calls[e.Call] = t
				}
				if e.Kind == job.EntryResult {
					t.Text = "" // Its call is on an earlier page.
				}
			}
			switch e.Kind {
			case job.EntryResult:
				t.Kind, t.Reply, t.Answered, t.Error = job.EntryTool, e.Text, true, e.Error
			case job.EntryDenial:
				t.Kind, t.Denied = job.EntryTool, true
			}
			if e.Cost > spent {
				spent, turns[len(turns)-1].Spent = e.Cost, e.Cost.String()
			}
		}
	}
	return turns
}

func clip(s string) string {
	if len(s) <= entryBytes {
		return s
	}
	end := entryBytes
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return fmt.Sprintf("%s\n… %s more; see it with: orchestrator logs --full", s[:end], humanize.IBytes(uint64(len(s)-end)))
}

// indent lays out JSON, unless it is so deeply nested that this would multiply its size.
func indent(data []byte) string {
	var b bytes.Buffer
	if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > 500 || json.Indent(&b, data, "", "  ") != nil {
		return string(data)
	}
	return strings.TrimSpace(b.String())
}
