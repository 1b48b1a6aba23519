package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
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
}

func (rn *Runner) debtPath(runID string) string {
	return filepath.Join(rn.StateDir, "cleanup", runID+".json")
}

// owe records a clean-up before its step does anything.
func (r *run) owe(step *job.Step) error {
	r.owed = append(r.owed, owed{Step: *step, Dir: r.Dir})
	data, err := json.Marshal(debt{Job: r.Job, ConfigDir: r.File.Dir, Plugins: r.File.Plugins, Owed: r.owed})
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
	dir, clean := r.Dir, true
	for _, o := range slices.Backward(r.owed) {
		ctx, cancel := windUp(ctx, &o.Step)
		r.Dir, r.provisional = o.Dir, verdict
		result := r.step(ctx, &o.Step, job.PhaseCleanup, "")
		cancel()
		if result.Status != job.Succeeded {
			result.Verdict.Message = "Clean-up failed, and will be tried again. " + result.Verdict.Message
			verdict, clean = worse(verdict, result.Verdict), false
		}
	}
	delete(r.states, "")
	r.Dir = dir
	if clean && r.hasScratch {
		r.discard(r.ID)
	}
	return verdict
}

// discard leaves what it cannot remove for Recover to find.
func (rn *Runner) discard(runID string) {
	_ = os.Remove(rn.debtPath(runID))
	_ = disk.RemoveAll(filepath.Join(rn.ScratchDir, runID))
}

// Leftovers lists the runs that have a scratch folder or are owed clean-up.
func (rn *Runner) Leftovers() (runIDs []string) {
	for _, dir := range []string{filepath.Dir(rn.debtPath("")), rn.ScratchDir} {
		entries, _ := os.ReadDir(dir) // A missing folder has none.
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") {
				runIDs = append(runIDs, strings.TrimSuffix(entry.Name(), ".json"))
			}
		}
	}
	slices.Sort(runIDs)
	return slices.Compact(runIDs)
}

// Owes reports whether a run's clean-up is still to be done.
func (rn *Runner) Owes(runID string) bool {
	_, err := os.Stat(rn.debtPath(runID))
	return err == nil
}

// giveUpAfter is how long after a run's end a failing clean-up is still tried.
const giveUpAfter = 7 * 24 * time.Hour

// Recover does the clean-up that an ended run is still owed, and adds the steps
// and files to its record.
func (rn *Runner) Recover(ctx context.Context, record *store.Record, zone *time.Location) error {
	data, err := os.ReadFile(rn.debtPath(record.ID))
	if errors.Is(err, fs.ErrNotExist) || record.EndedAt != nil && time.Since(*record.EndedAt) > giveUpAfter && cleanUps(record) > 1 {
		rn.discard(record.ID)
		return nil
	}
	var d debt
	if err == nil {
		err = json.Unmarshal(data, &d)
	}
	if err != nil {
		return err
	}
	r := rn.newRun(Work{
		Start: queue.Start{Record: record, Job: d.Job}, Journal: unjournaled{},
		File: &config.File{Dir: d.ConfigDir, Plugins: d.Plugins, Zone: zone},
	})
	r.owed = d.Owed
	if r.env, err = r.Env(ctx, d.Job.Env); err != nil {
		return err
	}
	verdict := r.cleanUp(ctx, record.Verdict)
	record.Run, record.Bytes = r.masked(record.Run), max(record.Bytes, rn.Logs.Size(record.ID))
	if err := r.log.Close(); err != nil || !rn.Owes(record.ID) {
		return err
	}
	return errors.New(r.Mask.String(verdict.Message))
}

func cleanUps(r *store.Record) (n int) {
	for _, step := range r.Steps {
		if step.Phase == job.PhaseCleanup {
			n++
		}
	}
	return n
}

// unjournaled is the Journal of a run that has ended already.
type unjournaled struct{}

func (unjournaled) Note(store.Record, *job.Allowance) {}
func (unjournaled) Save(store.Record) error           { return nil }
