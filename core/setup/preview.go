package setup

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/environ"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
)

// These stand in a preview for what only a run can know.
const (
	SomeRun     = "RUN"
	SomeSession = "SESSION"
)

// PreviewEnv is the environment that a job's command or agent would be given.
// Nothing is looked up, so only the values that the file spells out are true.
func (s *Setup) PreviewEnv(j *job.Job) []string {
	var own []string
	for _, name := range slices.Sorted(maps.Keys(j.Env)) {
		own = append(own, name+"="+j.Env[name].Text)
	}
	return process.Merge(s.Environ.Base(j), append(own, environ.Marks(&job.Run{Job: j.Name, ID: SomeRun}, time.UTC)...)...)
}

// Preview is what the first attempt of an agent job would ask of the CLI, but
// for its credential. It runs nothing of the user's. If the CLI is not found,
// the error says so and the request is otherwise whole.
func (s *Setup) Preview(ctx context.Context, j *job.Job) (r claude.Request, err error) {
	r = s.Request(s.File, j, s.PreviewEnv(j), job.Placeholders{Job: j.Name})
	r.Scratch, r.Session = filepath.Join(s.ScratchDir, SomeRun), SomeSession
	for _, step := range j.Before {
		if p := s.File.Plugin(step.Plugin); step.Plugin != "" && p.Command.IsZero() {
			if _, err := s.Actions(p); err != nil {
				return r, err
			}
		}
	}
	if s.Isolated(j) {
		r.Dir = filepath.Join(r.Scratch, "worktree")
	}
	r.CLI, err = claude.Find(ctx, s.Pool, s.File.Claude, s.Environ.Allowed)
	return r, err
}
