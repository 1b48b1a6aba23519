package runner

import (
	"encoding/json"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/secret"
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
