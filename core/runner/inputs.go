package runner

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/text"
)

// attach adds a step's inputs to the job's. A command gets them byte for byte;
// an agent gets no secret through them that its own env does not have.
func (r *run) attach(inputs []job.Input) error {
	if r.Job.Agent == nil || len(inputs) == 0 {
		r.inputs = slices.Concat(r.inputs, inputs)
		return nil
	}
	withheld := r.Withheld(r.env)
	for _, input := range inputs {
		input.Label, input.Text = withheld.String(input.Label), withheld.String(input.Text)
		if input.Path != "" && !withheld.Empty() {
			folder, err := r.stepFolder()
			if err != nil {
				return err
			}
			masked := filepath.Join(folder, "input")
			if err := copyMasked(masked, input.Path, os.Open, withheld); err != nil {
				return err
			}
			input.Path = masked
		}
		r.inputs = append(slices.Clip(r.inputs), input)
	}
	return nil
}

// withLogTail adds the end of a followed run's log to its JSON, since what
// explains a failure is mostly on stderr and so not in the record.
func (r *run) withLogTail(input job.Input) job.Input {
	var followed struct {
		job.Run
		LogTail string `json:"log_tail"`
	}
	if json.Unmarshal([]byte(input.Text), &followed) != nil {
		return input
	}
	read := r.Logs.Read
	if r.SharedLog != nil {
		read = r.SharedLog
	}
	chunk, _ := read(followed.ID, -8*resultSize, 8*resultSize) // Without the log the record is still worth having.
	tail, decoder := text.NewTail(resultSize), runlog.Decoder{Kind: followed.Kind}
	for _, e := range decoder.Decode(chunk) {
		if e.Kind == job.EntryOutput {
			_, _ = io.WriteString(tail, e.Text)
		} else if e.Text != "" {
			fmt.Fprintf(tail, "[%s] %s\n", e.Kind, e.Text)
		}
	}
	followed.LogTail = tail.String()

	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if encoder.Encode(followed) == nil {
		input.Text = encoded.String()
	}
	return input
}
