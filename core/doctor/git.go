package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/text"
)

// oldestGit is what the bundled plugin needs.
var oldestGit = []int{2, 31}

func (x *exam) git(ctx context.Context) {
	users := slices.DeleteFunc(slices.Clone(x.Jobs), func(j *job.Job) bool {
		return !slices.ContainsFunc(slices.Concat(j.Before, j.After), func(s job.Step) bool { return s.Plugin == "git" })
	})
	said, err := x.runGit(ctx, x.File.Dir, "--version")
	version := make([]int, 2)
	if err == nil {
		if _, err = fmt.Sscanf(said, "git version %d.%d", &version[0], &version[1]); err != nil || slices.Compare(version, oldestGit) < 0 {
			err = fmt.Errorf("git --version says %q, and git steps need %d.%d or newer", said, oldestGit[0], oldestGit[1])
		}
	}
	switch {
	case err != nil && len(users) == 0:
		x.ok("git", "Not usable, and no step needs it")
		return
	case err != nil:
		x.add(Problem, "git", text.Verdict("", err).Message, "Install a current git where orchestrator's PATH finds it, then restart orchestrator.")
		return
	}
	x.ok("git", "%s", said)
	for _, j := range users {
		if enter(j.Dir) != nil {
			continue
		}
		if _, err := x.runGit(ctx, j.Dir, "rev-parse", "--git-dir"); err != nil {
			x.add(Problem, "jobs."+j.Name, fmt.Sprintf("Its git steps cannot work in %s: %v", j.Dir, err), "Make dir a clone that belongs to you, or a folder in one.")
		}
	}
}

func (x *exam) runGit(ctx context.Context, dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	output := text.NewTail(1024)
	complaint := text.NewTail(1024)
	exit, err := x.Setup.Pool.Run(ctx, process.Spec{
		Command: job.Command{Args: append([]string{"git"}, args...)}, Dir: dir, Env: x.Setup.Environ.Inherited, Stdout: output, Stderr: complaint,
	})
	if err == nil && (exit.Code != 0 || exit.Stopped != nil) {
		err = fmt.Errorf("git %s failed: %s", args[0], text.Line(complaint.String(), 300))
	}
	return strings.TrimSpace(output.String()), err
}
