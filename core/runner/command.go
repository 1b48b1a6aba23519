package runner

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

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
	stdin, closeInputs, err := r.stdin()
	defer closeInputs()
	if err != nil {
		return job.Fail(job.ReasonStartFailed, "%s", text.Sentence(err))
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
func (r *run) stdin() (stdin io.Reader, closeAll func(), err error) {
	var parts []io.Reader
	var files []*os.File
	closeAll = func() {
		for _, f := range files {
			f.Close()
		}
	}
	if r.Prompt != "" {
		parts = append(parts, strings.NewReader(r.Prompt))
	}
	for _, input := range r.inputs {
		if input.Path == "" {
			parts = append(parts, strings.NewReader(input.Text))
			continue
		}
		f, err := os.Open(input.Path)
		if err != nil {
			return nil, closeAll, fmt.Errorf("reading the input %q: %w", input.Label, err)
		}
		parts, files = append(parts, f), append(files, f)
	}
	if len(parts) == 0 {
		return nil, closeAll, nil
	}
	return io.MultiReader(parts...), closeAll, nil
}
