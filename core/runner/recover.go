package runner

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
)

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
