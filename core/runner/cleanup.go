package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/job"
)

// owed is a step that is to be undone, and the folder that it began in.
type owed struct {
	Step job.Step `json:"step"`
	Dir  string   `json:"dir"`
}

// debt is all that clean-up needs after a crash, when the file may have changed.
// It is kept on the machine that it concerns, and so not in the database.
type debt struct {
	Job       *job.Job              `json:"job"`
	ConfigDir string                `json:"config_dir"`
	Plugins   map[string]job.Plugin `json:"plugins"`
	Owed      []owed                `json:"owed"`
	// Env is what steps added to the environment.
	Env []string `json:"env,omitempty"`
}

func (rn *Runner) debtPath(runID string) string {
	return filepath.Join(rn.StateDir, "cleanup", runID+".json")
}

// owe records a clean-up before its step does anything.
func (r *run) owe(step *job.Step) error {
	r.owed = append(r.owed, owed{Step: *step, Dir: r.Dir})
	return r.saveDebt()
}

func (r *run) saveDebt() error {
	data, err := json.Marshal(debt{Job: r.Job, ConfigDir: r.File.Dir, Plugins: r.File.Plugins, Owed: r.owed, Env: r.added})
	if err == nil {
		err = disk.WriteFile(r.debtPath(r.ID), data)
	}
	if err != nil {
		return fmt.Errorf("recording its clean-up: %w", err)
	}
	return nil
}

// cleanUp undoes the steps in reverse and removes the scratch folder. If that
// fails the folder may hold the only copy of the agent's work, so it is left
// for Recover to try again.
func (r *run) cleanUp(ctx context.Context, verdict job.Verdict) job.Verdict {
	dir := r.Dir
	for i, o := range slices.Backward(slices.Clone(r.owed)) {
		if r.inScratch(o.Dir) != "" {
			_ = os.MkdirAll(o.Dir, 0o700) // An earlier try may have removed the worktree that it began in.
		}
		ctx, cancel := windUp(ctx, &o.Step, hurriedTime)
		r.Dir, r.provisional = o.Dir, verdict
		tried := r.step(ctx, &o.Step, job.PhaseCleanup, "")
		if tried.broke && ctx.Err() == nil {
			tried = r.step(ctx, &o.Step, job.PhaseCleanup, "") // It gets a new sidecar.
		}
		result := tried.Verdict
		cancel()
		if result.Status == job.Succeeded {
			r.owed = slices.Delete(r.owed, i, i+1)
			continue
		}
		result.Message = "Clean-up failed, and will be tried again. " + result.Message
		verdict = worse(verdict, result)
	}
	if r.Dir = dir; len(r.owed) > 0 {
		_ = r.saveDebt() // Otherwise the clean-ups that worked are repeated too, which they must bear.
	} else if r.folder != "" {
		r.discard(r.ID, r.folder)
	}
	return verdict
}

// discard leaves what it cannot remove for Recover to find.
func (rn *Runner) discard(runID, folder string) {
	_ = os.Remove(rn.debtPath(runID))
	if folder != "" {
		_ = disk.RemoveAll(folder)
	}
}
