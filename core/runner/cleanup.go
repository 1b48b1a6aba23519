package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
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
	"example.com/orchestrator/core/text"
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

// Failure steps and clean-up run when the run's own time may be over, so each
// has windUpTime unless it sets a timeout; hurriedTime at most once the run has
// been told to stop.
const (
	windUpTime  = 5 * time.Minute
	hurriedTime = 30 * time.Second
)

// windUp returns a context for a step that must run although ctx may have
// ended. If ctx ends while the step runs, the step has respite to finish.
func windUp(ctx context.Context, step *job.Step, respite time.Duration) (context.Context, context.CancelFunc) {
	limit := cmp.Or(step.Timeout, windUpTime)
	late := stepTimeout(step, limit)
	hurried := stepFailed(step, "was given %s because the run was told to stop, and did not finish.", text.Duration(hurriedTime)).Err()
	if ctx.Err() != nil && limit > hurriedTime {
		limit, late = hurriedTime, hurried
	}
	own, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), limit, late)
	if ctx.Err() != nil {
		return own, cancel
	}
	own, stop := context.WithCancelCause(own)
	release := context.AfterFunc(ctx, func() {
		if respite == 0 {
			stop(context.Cause(ctx))
			return
		}
		select {
		case <-own.Done():
		case <-time.After(respite):
			stop(hurried)
		}
	})
	return own, func() {
		release()
		cancel()
		stop(nil)
	}
}

// discard leaves what it cannot remove for Recover to find.
func (rn *Runner) discard(runID, folder string) {
	_ = os.Remove(rn.debtPath(runID))
	if folder != "" {
		_ = disk.RemoveAll(folder)
	}
}

// Leftovers lists the runs that have a scratch folder or are owed clean-up.
func (rn *Runner) Leftovers() []string {
	runIDs := slices.Collect(maps.Keys(rn.scratchFolders()))
	entries, _ := os.ReadDir(filepath.Dir(rn.debtPath(""))) // A missing folder has none.
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), ".json"); ok && !strings.HasPrefix(id, ".") {
			runIDs = append(runIDs, id)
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
	folder := rn.scratchFolders()[record.ID]
	data, err := os.ReadFile(rn.debtPath(record.ID))
	if errors.Is(err, fs.ErrNotExist) || record.EndedAt != nil && time.Since(*record.EndedAt) > giveUpAfter && cleanUps(record) > 1 {
		rn.discard(record.ID, folder)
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
	r.owed, r.added, r.folder = d.Owed, d.Env, folder
	if r.env, err = r.Env(ctx, d.Job.Env); err != nil {
		return err
	}
	r.env = append(r.env, r.added...)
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
