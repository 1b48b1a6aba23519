package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"example.com/orchestrator/core/inbox"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/text"
)

func (x *exam) jobs(ctx context.Context) {
	var sound []string
	for _, j := range x.Jobs {
		before := x.faults
		if x.job(ctx, j); x.faults == before {
			sound = append(sound, j.Name)
		}
	}
	if len(sound) > 0 {
		x.ok("jobs", "%s: folders, programs and values are there", some(sound))
	}
	if n := len(x.File.Jobs) - len(x.Jobs); n > 0 {
		x.ok("jobs", "%s not checked: disabled, or for another machine", text.Count(n, "job"))
	}
}

func (x *exam) job(ctx context.Context, j *job.Job) {
	subject := "jobs." + j.Name
	folders := []string{j.Dir}
	if j.Agent != nil {
		folders = append(folders, j.Agent.AddDirs...)
	}
	for _, dir := range folders {
		if err := enter(dir); err != nil {
			x.fail(Problem, subject, err, fmt.Sprintf("Create it, or correct the path in [%s].", subject))
		}
	}
	if j.Inbox != "" {
		if err := inbox.Check(j.Inbox); err != nil {
			x.fail(Problem, subject, err, "Choose a folder that you can write in.")
		}
	}
	environment := func(base []string, table map[string]job.Value) []string {
		own, errs := x.env(ctx, table)
		for _, err := range errs {
			x.fail(Problem, subject, err, fmt.Sprintf("Correct it in [%s].", subject))
		}
		return process.Merge(base, own...)
	}
	env := environment(x.Setup.Environ.Base(j), j.Env)
	// A step may bring the program, or move the run to where it is.
	x.program(j, j.Command, env, len(j.Before) > 0)
	for i, step := range slices.Concat(j.Before, j.After) {
		env := environment(env, step.Env)
		x.program(j, step.Command, env, i > 0 || len(j.Before) == 0)
		x.program(j, step.Cleanup, env, true)
		for _, name := range slices.Sorted(maps.Keys(step.Options)) {
			if _, err := x.value(ctx, step.Options[name].Lookup); err != nil {
				x.fail(Problem, subject, fmt.Errorf("%s: %s: %w", step.Name(), name, err), fmt.Sprintf("Correct it in [%s].", subject))
			}
		}
	}
	if j.Agent == nil {
		return
	}
	for _, allowed := range j.Agent.Allow {
		if line, ok := strings.CutPrefix(allowed, "Bash("); ok && runtime.GOOS != "windows" {
			x.program(j, job.Command{Line: strings.TrimSuffix(strings.TrimSuffix(line, ")"), ":*")}, env, true)
		}
	}
}

func enter(dir string) error {
	// The dot makes the system go into it, which a file or a closed folder refuses.
	switch info, err := os.Stat(dir + string(filepath.Separator) + "."); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the folder %s does not exist", dir)
	case err != nil:
		return fmt.Errorf("the folder %s cannot be entered: %w", dir, errors.Unwrap(err))
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder", dir)
	}
	return nil
}
