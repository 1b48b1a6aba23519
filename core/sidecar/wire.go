package sidecar

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
	"example.com/orchestrator/plugins/sdk"
	"example.com/orchestrator/plugins/sdk/pluginv1"
)

func bundledActions(name string) ([]job.Action, error) {
	p, _ := sdk.Bundled(name)
	declarations, err := p.Describe()
	if err != nil {
		return nil, failf("The plugin %s is faulty: %v.", name, err)
	}
	var actions []job.Action
	for _, d := range declarations {
		action := job.Action{Name: d.Name, Phase: job.Phase(d.Phase), Doc: d.Doc, Cleanup: d.Cleanup, Isolates: d.Isolates, Requires: d.Requires}
		for _, o := range d.Options {
			action.Options = append(action.Options, job.ActionOption{
				Name: o.Name, Type: job.OptionType(o.Type), Doc: o.Doc, Required: o.Required, Default: o.Default,
			})
		}
		actions = append(actions, action)
	}
	return actions, nil
}

func decodeActions(response *pluginv1.DescribeResponse) ([]job.Action, error) {
	if err := response.Check(); err != nil {
		return nil, err
	}
	var actions []job.Action
	for _, a := range response.Actions {
		action := job.Action{
			Name: a.Name, Phase: job.Phase(a.Phase), Doc: text.Plain(a.Doc),
			Cleanup: a.Cleanup, Isolates: a.Isolates, Requires: text.Plain(a.Requires),
		}
		for _, o := range a.Options {
			action.Options = append(action.Options, job.ActionOption{
				Name: o.Name, Type: job.OptionType(o.Type), Doc: text.Plain(o.Doc), Required: o.Required, Default: text.Plain(o.Default),
			})
		}
		actions = append(actions, action)
	}
	return actions, nil
}

func encodeStep(c Call) (*pluginv1.StepRequest, error) {
	run, err := json.Marshal(c.Run)
	var resumes []byte
	if err == nil && c.Resumes != nil {
		resumes, err = json.Marshal(c.Resumes)
	}
	if err != nil {
		return nil, failf("The run cannot be written as JSON: %v.", err)
	}
	p := c.Placeholders
	return &pluginv1.StepRequest{
		Action: c.Action, OptionsJson: encodeOptions(c.Options), RunJson: validJSON(run), ResumesJson: validJSON(resumes),
		// An inbox file may have any name.
		Placeholders: &pluginv1.Placeholders{Job: p.Job, Date: p.Date, Slot: p.Slot, Task: strings.ToValidUTF8(p.Task, "\uFFFD")},
		Dir:          c.Dir, JobDir: c.JobDir, ConfigDir: c.ConfigDir, Scratch: c.Scratch, Keep: c.Keep,
		Env: c.Env, State: c.State,
	}, nil
}

func encodeOptions(options json.RawMessage) string {
	if string(options) == "null" {
		return "{}"
	}
	return cmp.Or(string(options), "{}")
}

// validJSON mends the raw parts of a record, which come from an agent and need
// not be the UTF-8 that protobuf insists on.
func validJSON(data []byte) string { return strings.ToValidUTF8(string(data), "\uFFFD") }

// decodeRecord reads what any step may return. The outcome may be nil.
func decodeRecord(o *pluginv1.Outcome, dir string, to *audience) Result {
	var r Result
	if o != nil && o.Failure == nil {
		r.Message, r.State = to.mask(o.Message), o.State
	}
	for _, link := range o.GetLinks() {
		r.Links = append(r.Links, job.Link{Title: to.mask(link.Title), URL: to.mask(link.Url)})
	}
	for _, file := range o.GetFiles() {
		r.Files = append(r.Files, job.File{Name: to.mask(file.Name), Path: resolve(dir, file.Path)})
	}
	return r
}

// decodeBefore adds what shapes the run, and blames the step for what would fail later.
func decodeBefore(o *pluginv1.Outcome, c Call, to *audience) (Result, error) {
	r := decodeRecord(o, c.Dir, to)
	faulty := func(format string, args ...any) (Result, error) {
		return Result{Links: r.Links, Files: r.Files},
			failf("The plugin %s returned %s.", c.Plugin.Name, text.Plain(to.mask(fmt.Sprintf(format, args...)))).fix("This is a fault in the plugin.")
	}
	r.Dir, r.Env, r.Skip = resolve(c.Dir, o.Dir), o.Env, o.Skip
	if r.Dir != "" {
		if info, err := os.Stat(r.Dir); err != nil || !info.IsDir() {
			return faulty("the dir %s, which is not a folder", r.Dir)
		}
	}
	for _, entry := range r.Env {
		if strings.Index(entry, "=") < 1 || strings.Contains(entry, "\x00") {
			return faulty("an env entry that is not NAME=value")
		}
	}
	for _, in := range o.Inputs {
		input := job.Input{Label: cmp.Or(in.Label, c.Plugin.Name+"."+c.Action), Text: in.Text, Path: resolve(c.Dir, in.Path)}
		if input.Path != "" {
			if input.Text != "" {
				return faulty("an input with both a text and a path")
			}
			if info, err := os.Stat(input.Path); err != nil || !info.Mode().IsRegular() {
				return faulty("the input %s, which is not a file", input.Path)
			}
		}
		r.Inputs = append(r.Inputs, input)
	}
	return r, nil
}
