package rehearse

import (
	"context"
	"fmt"
	"os"
	"slices"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/setup"
)

// Job is what is rehearsed, with the paths that it really has.
type Job struct {
	request claude.Request
	// dir is the job's. The run's own folder is another if a step gives it a copy.
	dir string
	// profile is the environment that says where the CLI keeps its own files.
	profile []string

	// These are the things that no agent may reach.
	config, stateDir string
	named, inboxes   []string
}

// Prepare works out what a run of an agent job would ask of the CLI.
func Prepare(ctx context.Context, s *setup.Setup, agent *job.Job) (*Job, error) {
	if info, err := os.Stat(agent.Dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the folder %s does not exist; create it, or change dir in [jobs.%s]", agent.Dir, agent.Name)
	}
	request, err := s.Preview(ctx, agent)
	j := &Job{
		request: request, dir: agent.Dir, profile: process.Merge(s.Environ.Own, request.Env...),
		config: s.File.Path, stateDir: s.StateDir, named: s.File.Named,
	}
	for _, other := range slices.Concat([]*job.Job{agent}, s.File.Jobs) {
		j.inboxes = append(j.inboxes, other.Inbox)
	}
	return j, err
}

// copied reports whether a step gives each run a copy of the job's folder.
func (j *Job) copied() bool { return j.dir != j.request.Dir }
