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

// program looks for what a command starts. mayCome means that it might be there by then.
func (x *exam) program(j *job.Job, c job.Command, env []string, mayCome bool) {
	name := firstProgram(c, j.Shell)
	if name == "" {
		return
	}
	_, err := process.LookPath(name, j.Dir, env)
	if err == nil {
		return
	}
	level := Problem
	if mayCome {
		level = Warning
	}
	x.fail(level, "jobs."+j.Name, err, "Install it, or give its full path.")
	if x.Daemon && filepath.Base(name) == name {
		x.findings[len(x.findings)-1].Fix += "\nIf your shell finds it, give a service that PATH with: orchestrator service install"
	}
}

// builtins are what sh and cmd do themselves.
const builtins = ` . : ! alias break case cd command continue echo eval exec exit export false for getopts hash if kill printf pwd
	read readonly return set shift source test time times trap true type ulimit umask unset until wait while `

const cmdBuiltins = ` assoc call chdir cls copy date del dir erase md mkdir mklink move path pause popd pushd rd rem ren rename rmdir setlocal start title ver vol `

// firstProgram is the first that a command starts, or "" if only a shell could tell.
func firstProgram(c job.Command, shell string) string {
	if len(c.Args) > 0 {
		return c.Args[0]
	}
	words := strings.Fields(c.Line)
	if len(words) == 0 {
		return ""
	}
	if shell != "" {
		// A shell has functions and commands of its own, so only it can be looked for.
		name, _, _ := strings.Cut(shell, " -")
		if !filepath.IsAbs(name) {
			name, _, _ = strings.Cut(name, " ")
		}
		return strings.Trim(name, `"`)
	}
	word, own, special := words[0], builtins, "\\"
	if runtime.GOOS == "windows" {
		word, own, special = strings.ToLower(word), builtins+cmdBuiltins, "%^@/"
	}
	if strings.ContainsAny(word, special+"\"'`$=~*?[]{}()<>|&;#") || slices.Contains(strings.Fields(own), strings.TrimSuffix(word, ".")) || word == "." {
		return ""
	}
	return words[0]
}

type looked struct {
	value string
	err   error
}

func (x *exam) value(ctx context.Context, v job.Value) (string, error) {
	key := fmt.Sprintf("%#v", v)
	l, known := x.values[key]
	if !known {
		l.value, l.err = x.resolver.Value(ctx, v)
		x.values[key] = l
	}
	return l.value, l.err
}

// env returns the variables that can be looked up, and an error for each of the rest.
func (x *exam) env(ctx context.Context, table map[string]job.Value) (env []string, errs []error) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if value, err := x.value(ctx, table[name]); err != nil {
			errs = append(errs, fmt.Errorf("env.%s: %w", name, err))
		} else {
			env = append(env, name+"="+value)
		}
	}
	return env, errs
}
