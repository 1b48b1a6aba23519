package runner

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/store"
)

// trialSize is how much of each input and of the log a Trial holds.
const trialSize = 1 << 20

// Trial is what a step did when it was tried alone, with secrets masked.
type Trial struct {
	job.Verdict
	Inputs job.List[TrialInput] `json:"inputs"`
	// Dir is where it moved the run, if it did.
	Dir   string             `json:"dir"`
	Env   job.List[string]   `json:"env"`
	State []byte             `json:"state"`
	Links job.List[job.Link] `json:"links"`
	// Files are the names of those that a run would keep.
	Files job.List[string] `json:"files"`
	Log   string           `json:"log"`
}

// TrialInput is an input's size in bytes, and up to 1 MiB of its text.
type TrialInput struct {
	Label string `json:"label"`
	Size  int64  `json:"size"`
	Text  string `json:"text"`
}

// Try runs the one step of a made-up job, with no stored state, and then its
// clean-up. All that a run would keep is in a temporary folder, and removed.
func (rn *Runner) Try(ctx context.Context, file *config.File, j *job.Job) (t Trial, err error) {
	temp, err := os.MkdirTemp("", "orchestrator-try")
	if err != nil {
		return t, err
	}
	defer func() { err = errors.Join(err, disk.RemoveAll(temp)) }()
	apart := *rn
	apart.StateDir, apart.ScratchDir, apart.Logs = temp, filepath.Join(temp, "scratch"), runlog.Dir(filepath.Join(temp, "runs"))
	r := apart.newRun(Work{File: file, Journal: unjournaled{}, Start: queue.Start{Job: j, Record: &store.Record{Run: job.Run{
		ID: job.NewID(), Job: j.Name, Kind: job.KindCommand, Trigger: "test",
		Slot: *now(), StartedAt: now(), Verdict: job.Verdict{Status: job.Running}, Dir: j.Dir,
	}}}})

	var o outcome
	if len(j.Before) > 0 {
		o = r.step(ctx, &j.Before[0], job.PhaseBefore, "")
	} else {
		r.Result = "This is the result of a made-up run."
		o = r.afterStep(ctx, 0, job.Success())
	}
	verdict := o.Verdict
	if verdict.Status == job.Succeeded && o.Skip {
		verdict = job.Skip(job.ReasonNothingToDo, "%s", o.Result.Message)
	} else if verdict.Status == job.Succeeded {
		verdict.Message = o.Result.Message
	}
	for _, input := range o.Inputs {
		sample, failure := r.sample(input)
		t.Inputs, err = append(t.Inputs, sample), errors.Join(err, failure)
	}
	r.finish(r.cleanUp(ctx, verdict))

	t.Verdict, t.Links, t.Dir = r.Verdict, r.Links, o.Dir
	if t.Remedy == logsRemedy+r.ID {
		t.Remedy = ""
	}
	if o.State != nil {
		t.State = []byte(r.Mask.String(string(o.State)))
	}
	for _, variable := range o.Env {
		t.Env = append(t.Env, r.Mask.String(variable))
	}
	for _, f := range r.Files {
		t.Files = append(t.Files, f.Name)
	}
	log, failure := apart.Logs.Read(r.ID, -trialSize, trialSize)
	t.Log = string(log.Data)
	return t, errors.Join(err, failure)
}

func (r *run) sample(input job.Input) (TrialInput, error) {
	sample := TrialInput{Label: r.Mask.String(input.Label)}
	var source io.Reader = strings.NewReader(input.Text)
	if input.Path != "" {
		f, err := os.Open(input.Path)
		if err != nil {
			return sample, err
		}
		defer f.Close()
		source = f
	}
	var head strings.Builder
	masked := r.Mask.Writer(&head)
	size, err := io.Copy(masked, io.LimitReader(source, trialSize))
	rest, failure := io.Copy(io.Discard, source)
	// Where the text is cut, what the masker holds back may be half a secret.
	if rest == 0 {
		masked.Close()
	}
	sample.Size, sample.Text = size+rest, head.String()
	return sample, errors.Join(err, failure)
}
