package sdk

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/orchestrator/plugins/sdk/pluginv1"
)

// inlineInputs is how many bytes of a result's inputs travel in its message.
const inlineInputs = 1 << 20

func encodeActions(declarations []Declaration) *pluginv1.DescribeResponse {
	response := &pluginv1.DescribeResponse{}
	for _, d := range declarations {
		action := &pluginv1.Action{
			Name: d.Name, Phase: string(d.Phase), Doc: d.Doc, Cleanup: d.Cleanup, Isolates: d.Isolates, Requires: d.Requires,
		}
		for _, o := range d.Options {
			action.Options = append(action.Options, &pluginv1.Option{
				Name: o.Name, Type: o.Type, Doc: o.Doc, Required: o.Required, Default: o.Default,
			})
		}
		response.Actions = append(response.Actions, action)
	}
	return response
}

func decodeStep(r *pluginv1.StepRequest, log io.Writer) (*Step, error) {
	p := r.Placeholders
	s := &Step{
		Run:          &Run{},
		Placeholders: Placeholders{Job: p.GetJob(), Date: p.GetDate(), Slot: p.GetSlot(), Task: p.GetTask()},
		Dir:          r.Dir, JobDir: r.JobDir, ConfigDir: r.ConfigDir, Scratch: r.Scratch, Keep: r.Keep,
		Env: r.Env, State: r.State, Log: log,
	}
	err := json.Unmarshal([]byte(r.RunJson), s.Run)
	if err == nil && r.ResumesJson != "" {
		err = json.Unmarshal([]byte(r.ResumesJson), &s.Resumes)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the run: %w", err)
	}
	return s, nil
}

// spill moves into files the inputs that a message should not carry: the large
// ones, and those that are not UTF-8, as a diff may not be.
func spill(inputs []Input, scratch string) ([]Input, error) {
	inputs, room := slices.Clone(inputs), inlineInputs
	for i, input := range inputs {
		if input.Path != "" || len(input.Text) <= room && utf8.ValidString(input.Text) {
			room -= len(input.Text)
			continue
		}
		f, err := os.CreateTemp(scratch, "input-*.txt")
		if err == nil {
			_, err = f.WriteString(input.Text)
			err = errors.Join(err, f.Close())
		}
		if err != nil {
			return nil, fmt.Errorf("saving the input %q: %w", input.Label, err)
		}
		inputs[i] = Input{Label: input.Label, Path: f.Name()}
	}
	return inputs, nil
}

func encodeOutcome(r Result, err error) *pluginv1.Outcome {
	o := &pluginv1.Outcome{}
	for _, link := range r.Links {
		o.Links = append(o.Links, &pluginv1.Link{Title: valid(link.Title), Url: valid(link.URL)})
	}
	for _, file := range r.Files {
		o.Files = append(o.Files, &pluginv1.File{Name: valid(file.Name), Path: file.Path})
	}
	if err != nil {
		o.Failure = &pluginv1.Failure{Message: valid(err.Error())}
		if f, ok := errors.AsType[*Failure](err); ok {
			o.Failure.Remedy, o.Failure.Permanent = valid(f.Remedy), f.Permanent
			o.Failure.RetryAfterMs = f.RetryAfter.Milliseconds()
		}
		return o
	}
	o.Dir, o.Env, o.Skip, o.Message, o.State = r.Dir, r.Env, r.Skip, valid(r.Message), r.State
	for _, input := range r.Inputs {
		o.Inputs = append(o.Inputs, &pluginv1.Input{Label: valid(input.Label), Text: input.Text, Path: input.Path})
	}
	return o
}

// valid is for text that people read, which protobuf refuses unless it is UTF-8.
func valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
