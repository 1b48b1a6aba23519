package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/text"
)

// resultSize is how much of a command's stdout a run's record keeps, and
// answerSize how much if it is the answer to an inbox's task.
const resultSize, answerSize = 16 << 10, 1 << 20

const (
	survivors       = "left a process that could not be killed, as one under sudo can be."
	survivorsRemedy = "End that process yourself, and make the command wait for what it starts."
)

// command makes one attempt at a command job.
func (r *run) command(ctx context.Context, cause job.AttemptCause) job.Verdict {
	attempt := r.beginAttempt(cause)
	attempt.Verdict = r.runCommand(ctx)
	attempt.EndedAt, attempt.ExitCode = now(), r.ExitCode
	return attempt.Verdict
}

func (r *run) runCommand(ctx context.Context) job.Verdict {
	r.ExitCode, r.Result = nil, ""
	var stdin io.Reader
	if input, err := r.stdin(); err != nil {
		return job.Fail(job.ReasonStartFailed, "Its input could not be prepared: %v.", err)
	} else if input != nil {
		defer input.Close()
		stdin = input
	}
	tail, complaint := text.NewTail(resultSize), text.NewTail(1024)
	if r.Task != "" {
		tail = text.NewTail(answerSize)
	}
	stdout, stderr := r.log.stream(tail), r.log.stream(complaint)
	exit, err := r.Pool.Run(ctx, process.Spec{
		Command: r.Job.Command, Shell: r.Job.Shell, Dir: r.Dir, Env: r.environment(r.env),
		Stdin: stdin, Stdout: stdout, Stderr: stderr, Grace: r.Job.Grace, Idle: r.Job.IdleTimeout,
	})
	stdout.Close()
	stderr.Close()
	if err != nil {
		return unlessStopped(ctx, job.Fail(job.ReasonStartFailed, "%s", text.Sentence(err)).
			Fix("Check command and dir in [jobs.%s]. To see what the daemon can find: orchestrator doctor", r.Job.Name))
	}
	r.Result, r.ExitCode = tail.String(), &exit.Code
	switch {
	case exit.Stopped != nil:
		return *exit.Stopped
	case exit.Survivors:
		return job.Fail(job.ReasonInterrupted, "It %s", survivors).Fix(survivorsRemedy)
	case exit.Code != 0:
		return job.Fail(job.ReasonExitCode, "The command %s", ended(exit, complaint)).Fix("Read its output: orchestrator logs %s", r.ID)
	case tail.Cut():
		return job.Verdict{Status: job.Succeeded, Message: "Its result is only the end of its stdout. The rest is in: orchestrator logs " + r.ID}
	}
	return job.Success()
}

// ended finishes a sentence about a process that failed by itself.
func ended(exit process.Exit, complaint *text.Tail) string {
	how := fmt.Sprintf("exited with code %d", exit.Code)
	if exit.Signal != "" {
		how = "was ended by " + exit.Signal
	}
	if last := complaint.LastLine(); last != "" {
		return how + ": " + last
	}
	return how + "."
}

// stdin is the task and then every input, byte for byte; nil if there are none.
// It is a file, because a pipe would end early if orchestrator died, and the
// command could act on half its input before it was killed.
func (r *run) stdin() (*os.File, error) {
	if r.Prompt == "" && len(r.inputs) == 0 {
		return nil, nil
	}
	if r.Prompt == "" && len(r.inputs) == 1 && r.inputs[0].Path != "" {
		return os.Open(r.inputs[0].Path)
	}
	scratch, err := r.scratch()
	if err != nil {
		return nil, err
	}
	whole, err := os.CreateTemp(scratch, "stdin")
	if err != nil {
		return nil, err
	}
	for _, input := range append([]job.Input{{Text: r.Prompt}}, r.inputs...) {
		err = errors.Join(err, copyInput(whole, input))
	}
	if err := errors.Join(err, whole.Close()); err != nil {
		return nil, err
	}
	return os.Open(whole.Name())
}

func copyInput(w io.Writer, input job.Input) error {
	if input.Path == "" {
		_, err := io.WriteString(w, input.Text)
		return err
	}
	f, err := os.Open(input.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(w, f)
	return err
}
