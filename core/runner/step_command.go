package runner

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"unicode"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/text"
)

// maxStepOutput bounds a step's output that is kept as the job's input.
const maxStepOutput = 1 << 30

func (r *run) commandStep(ctx context.Context, step *job.Step, phase job.Phase, state []byte) (o outcome, err error) {
	spec := process.Spec{Command: step.Command, Shell: r.Job.Shell, Dir: r.Dir, Grace: r.Job.Grace}
	if phase == job.PhaseCleanup {
		spec.Command = step.Cleanup
	}
	folder, err := r.stepFolder()
	if err != nil {
		return o, err
	}
	stateFile, resultFile := filepath.Join(folder, "state"), filepath.Join(folder, "result.json")
	if err := os.WriteFile(stateFile, state, 0o600); err != nil {
		return o, err
	}
	env, err := r.Env(ctx, step.Env)
	if err != nil {
		return o, err
	}
	jobEnv := r.env
	if r.Job.Agent != nil {
		jobEnv = claude.WithoutCredentials(jobEnv) // The step may run code that the agent wrote.
	}
	spec.Env = r.environment(jobEnv, append(env, "ORCHESTRATOR_STATE_FILE="+stateFile, "ORCHESTRATOR_RESULT_FILE="+resultFile)...)

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	kept, err := os.Create(filepath.Join(folder, "output.txt"))
	if err != nil {
		return o, err
	}
	defer kept.Close()
	capture, complaint := &capture{file: kept, stop: stop, step: step}, text.NewTail(1024)
	var stdout, stderr io.WriteCloser
	if phase == job.PhaseBefore {
		if !step.Cleanup.IsZero() {
			if err := r.owe(step); err != nil {
				return o, err
			}
		}
		// Stdout is the job's input, as it is, and not part of the log.
		stdout, stderr = capture, r.log.stream(complaint)
	} else {
		run, err := json.Marshal(r.shown(phase))
		if err != nil {
			return o, err
		}
		spec.Stdin = bytes.NewReader(append(run, '\n'))
		if stdout = r.log.stream(complaint); step.Repair > 0 {
			stdout = r.log.stream(complaint, capture)
		}
		stderr = stdout
	}
	spec.Stdout, spec.Stderr = stdout, stderr
	exit, err := r.Pool.Run(ctx, spec)
	stdout.Close()
	stderr.Close()

	switch {
	case err != nil:
		return o, err
	case exit.Stopped != nil:
		o.Verdict = *exit.Stopped
		return o, nil
	case ctx.Err() != nil:
		o.Verdict = job.Stopped(ctx)
		return o, nil
	case exit.Survivors:
		o.Verdict = stepFailed(step, "%s", survivors).Fix(survivorsRemedy)
		return o, nil
	}
	// A check that fails has the most use for its report.
	o.Result, err = r.readResult(resultFile, phase)
	switch {
	case exit.Code != 0:
		o.Verdict = stepFailed(step, "%s", ended(exit, complaint))
		o.complaint = &job.Input{Label: fmt.Sprintf("Output of %s, which exited with code %d", label(step), exit.Code), Path: kept.Name()}
		return o, nil
	case err == nil:
		o.State, err = readState(stateFile, state)
	}
	if err != nil {
		o.Verdict = stepFailed(step, "gave a result that could not be used: %s", text.Sentence(err))
		return o, nil
	}
	if phase == job.PhaseBefore {
		if capture.size > 0 {
			o.Inputs = []job.Input{{Label: "Output of " + label(step), Path: kept.Name()}}
		}
		o.Skip = o.Skip || step.SkipIfEmpty && blank(kept)
	}
	o.Verdict = job.Success()
	return o, nil
}

// capture keeps a step's output whole, or else stops the step.
type capture struct {
	file *os.File
	size int64
	stop context.CancelCauseFunc
	step *job.Step
}

func (c *capture) Write(p []byte) (n int, err error) {
	if c.size += int64(len(p)); c.size > maxStepOutput {
		err = errors.New("it is over the limit of 1 GiB")
	} else {
		n, err = c.file.Write(p)
	}
	if err != nil {
		c.stop(stepFailed(c.step, "printed what could not be kept: %s", text.Sentence(err)).Err())
	}
	return n, err
}

func (c *capture) Close() error { return nil }

// blank reports whether a file holds only white space, as after a bare echo.
func blank(f *os.File) bool {
	reader := bufio.NewReader(io.NewSectionReader(f, 0, maxStepOutput))
	for {
		r, _, err := reader.ReadRune()
		if err != nil || !unicode.IsSpace(r) && r != '\uFEFF' {
			return errors.Is(err, io.EOF)
		}
	}
}

// readState returns nil if the state is as it was.
func readState(path string, was []byte) ([]byte, error) {
	f, err := openOrdinary(path)
	if errors.Is(err, fs.ErrNotExist) {
		return []byte{}, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	state, err := io.ReadAll(io.LimitReader(f, maxState+1))
	if err != nil || bytes.Equal(state, was) {
		return nil, err
	}
	return state, nil
}
