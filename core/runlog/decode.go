package runlog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"example.com/orchestrator/core/job"
)

// Decoder turns consecutive chunks into entries, whatever the kind of run. A
// command's output becomes entries of kind output, cut only between characters.
type Decoder struct {
	Kind job.Kind
	rest []byte
}

// Decode returns the entries that the chunk completes.
func (d *Decoder) Decode(c Chunk) (entries []job.Entry) {
	if c.Dropped > 0 {
		d.rest = nil
		entries = append(entries, job.Entry{Kind: job.EntryNote,
			Text: fmt.Sprintf("%s of output were dropped here to keep the log within its cap.", humanize.IBytes(uint64(c.Dropped)))})
	}
	data := append(d.rest, c.Data...)
	if d.Kind == job.KindCommand {
		whole := len(data)
		for i := len(data) - 1; i >= max(len(data)-utf8.UTFMax, 0); i-- {
			if utf8.RuneStart(data[i]) {
				if !utf8.FullRune(data[i:]) {
					whole = i
				}
				break
			}
		}
		if d.rest = bytes.Clone(data[whole:]); whole > 0 {
			entries = append(entries, job.Entry{Kind: job.EntryOutput, Text: string(data[:whole])})
		}
		return entries
	}
	whole := bytes.LastIndexByte(data, '\n') + 1
	d.rest = bytes.Clone(data[whole:])
	for line := range bytes.Lines(data[:whole]) {
		// A reader that starts in mid-line, or a crash, leaves half an entry.
		var entry job.Entry
		if json.Unmarshal(line, &entry) == nil && entry.Kind != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}
