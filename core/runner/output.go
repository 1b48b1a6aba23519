package runner

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/secret"
	"example.com/orchestrator/core/store"
)

// output is a run's log: raw bytes for a command job, entries for an agent job.
type output struct {
	*runlog.Writer
	kind job.Kind
	mask *secret.Masker
	// midLine means that the last write did not end its line.
	midLine atomic.Bool
}

func newOutput(w *runlog.Writer, kind job.Kind, mask *secret.Masker) *output {
	return &output{Writer: w, kind: kind, mask: mask}
}

func (o *output) Write(p []byte) (int, error) {
	if len(p) > 0 {
		o.midLine.Store(p[len(p)-1] != '\n')
	}
	return o.Writer.Write(p)
}

func (o *output) entry(e job.Entry) {
	if e.At.IsZero() {
		e.At = time.Now()
	}
	e.Text, e.Input = o.mask.String(e.Text), o.mask.String(e.Input)
	if o.kind == job.KindCommand {
		if o.midLine.Load() {
			fmt.Fprintln(o)
		}
		fmt.Fprintf(o, "orchestrator: %s\n", e.Text)
		return
	}
	_ = json.NewEncoder(o).Encode(e) // Close reports what the log lost.
}

func (o *output) note(format string, args ...any) {
	o.entry(job.Entry{Kind: job.EntryNote, Text: fmt.Sprintf(format, args...)})
}

// stream returns a writer for one stream of a process. It masks what it passes
// to the log and to the others; Close flushes it.
func (o *output) stream(others ...io.Writer) io.WriteCloser {
	var log io.Writer = o
	if o.kind == job.KindAgent {
		log = &entryWriter{output: o, decoder: runlog.Decoder{Kind: job.KindCommand}}
	}
	return o.mask.Writer(io.MultiWriter(append(others, log)...))
}

// entryWriter wraps what a step prints, so that it cannot pass for an entry.
type entryWriter struct {
	output  *output
	decoder runlog.Decoder
}

func (w *entryWriter) Write(p []byte) (int, error) {
	for _, e := range w.decoder.Decode(runlog.Chunk{Data: p}) {
		w.output.entry(e)
	}
	return len(p), nil
}

// masked returns a copy of the run that is fit to leave the runner.
func (r *run) masked(m job.Run) job.Run {
	mask := r.Mask.String
	verdict := func(v *job.Verdict) { v.Message, v.Remedy = mask(v.Message), mask(v.Remedy) }
	verdict(&m.Verdict)
	m.Result, m.Output = mask(m.Result), r.maskJSON(m.Output)
	m.Attempts, m.Steps, m.Denials = slices.Clone(m.Attempts), slices.Clone(m.Steps), slices.Clone(m.Denials)
	m.Links, m.Files = slices.Clone(m.Links), slices.Clone(m.Files)
	for i := range m.Attempts {
		verdict(&m.Attempts[i].Verdict)
	}
	for i := range m.Steps {
		m.Steps[i].Name, m.Steps[i].Message = mask(m.Steps[i].Name), mask(m.Steps[i].Message)
	}
	for i, d := range m.Denials {
		m.Denials[i] = job.Denial{Tool: d.Tool, Input: r.maskJSON(d.Input), Rule: mask(d.Rule)}
	}
	for i, l := range m.Links {
		m.Links[i] = job.Link{Title: mask(l.Title), URL: mask(l.URL)}
	}
	return m
}

func (r *run) maskJSON(data json.RawMessage) json.RawMessage {
	if len(data) == 0 {
		return nil
	}
	masked := r.Mask.String(string(data))
	if json.Valid([]byte(masked)) {
		return json.RawMessage(masked)
	}
	// The secret was part of the syntax, as a number is.
	quoted, _ := json.Marshal(masked)
	return quoted
}

func (r *run) snapshot() store.Record {
	record := *r.Record
	record.Run = r.masked(record.Run)
	return record
}

func (r *run) note() { r.Journal.Note(r.snapshot(), r.ending.Allowance) }
