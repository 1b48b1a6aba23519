package sdk

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"
)

// Step is what a before or after action, or a clean-up, is given.
type Step struct {
	// Run is the run so far. After the job, and in a clean-up, its Status is the
	// provisional verdict.
	Run *Run
	// Resumes is the run that this one resumes, with its files, or nil.
	Resumes      *Run
	Placeholders Placeholders

	// Dir is the run's folder now, which an earlier step may have moved. JobDir
	// is the job's dir, and ConfigDir the folder of schedules.toml.
	Dir, JobDir, ConfigDir string
	// Scratch is private to this run, the same for all its steps and clean-ups,
	// also after a crash, and removed afterwards. Worktrees and input files go here.
	Scratch string
	// Keep is for files that are kept with the run's history. It may not exist yet.
	Keep string

	// Env is the step's own env, with ORCHESTRATOR_JOB, ORCHESTRATOR_RUN and
	// ORCHESTRATOR_SLOT, as NAME=value. It is not in the process's environment.
	Env []string
	// State is what this step returned in the job's last successful run.
	State []byte
	// Log is the run's log. It is safe for concurrent use until the action returns.
	Log io.Writer
}

// Logf writes a line to the run's log.
func (s *Step) Logf(format string, args ...any) {
	fmt.Fprintln(s.Log, strings.TrimSuffix(fmt.Sprintf(format, args...), "\n"))
}

// Environ is the plugin's environment followed by the step's, which wins.
func (s *Step) Environ() []string { return append(os.Environ(), s.Env...) }

// Getenv looks in the step's environment and then in the plugin's.
func (s *Step) Getenv(name string) string {
	for _, entry := range slices.Backward(s.Env) {
		key, value, _ := strings.Cut(entry, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return os.Getenv(name)
}

// Command prepares a program to run in Dir with Environ, and its stderr in the log.
func (s *Step) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.Dir, s.Environ(), s.Log
	// A background child that keeps the pipes open must not hold up the step.
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

// Placeholders are the values of {job}, {date}, {slot} and {task}.
type Placeholders struct{ Job, Date, Slot, Task string }

// Fill replaces the placeholders in s and leaves other braces alone.
func (p Placeholders) Fill(s string) string {
	return strings.NewReplacer("{job}", p.Job, "{date}", p.Date, "{slot}", p.Slot, "{task}", p.Task).Replace(s)
}

// Result is what a step did. The zero value lets the run go on unchanged.
// A result that is returned with an error reaches orchestrator too, so that a
// failing step can still name its Links and Files.
type Result struct {
	// Inputs are given to the job. Before only.
	Inputs []Input
	// Dir moves the run to this folder. Before only.
	Dir string
	// Env is added to the job's environment, as NAME=value. Before only.
	Env []string
	// Skip ends the run as nothing_to_do. Before only.
	Skip bool
	// Message is one line for the step's record.
	Message string
	// State, of up to 64 KiB, is stored if the run succeeds or this step skips it.
	// Nil leaves it unchanged, and an empty slice clears it.
	State []byte
	Links []Link
	Files []File
}

// Input is data for a job: labelled text for an agent, stdin for a command.
// It is in Text, of any size, or in the file at Path.
type Input struct{ Label, Text, Path string }

// Failure is an error with more to say. Any other error fails with its text alone.
type Failure struct {
	// Message says what happened and Remedy what to do, each in whole sentences.
	Message, Remedy string
	// RetryAfter asks that an event not be offered again sooner than this.
	RetryAfter time.Duration
	// Permanent says that offering the event again is of no use or, of a step with
	// repair, that the agent cannot mend this.
	Permanent bool
}

// Failf makes a Failure with a formatted message.
func Failf(format string, args ...any) *Failure {
	return &Failure{Message: fmt.Sprintf(format, args...)}
}

// Fix sets a formatted remedy and returns f.
func (f *Failure) Fix(format string, args ...any) *Failure {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

func (f *Failure) Error() string { return f.Message }
