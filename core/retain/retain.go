// Package retain keeps the history, logs and transcripts within retain and retain_size.
package retain

import (
	"context"
	"errors"
	"time"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/runner"
	"example.com/orchestrator/core/store"
)

// page is small so that deleting never holds the database long enough to delay a slot.
const page = 200

// Prune removes the oldest runs until the rest are within both limits, and
// returns how many it removed. The ledger is kept apart, so no spend is lost.
// Runs that are not ours are left to the machine of the fleet that has them.
func Prune(ctx context.Context, db *store.Store, rn *runner.Runner, file *config.File, ours func(*store.Record) bool) (removed int, err error) {
	var excess int64
	if file.RetainSize > 0 {
		if err := db.Read(ctx, func(tx *store.Tx) error { excess = tx.Size() - file.RetainSize; return nil }); err != nil {
			return 0, err
		}
	}
	for after, done := int64(0), false; !done; {
		var doomed []*store.Record
		err := db.Read(ctx, func(tx *store.Tx) error {
			oldest := tx.Oldest(after, page)
			done = len(oldest) < page
			for _, r := range oldest {
				if after = r.Seq; excess <= 0 && !older(r.Slot, file.Retain, tx.Now) {
					done = true
					break
				}
				if (excess > 0 || older(*r.EndedAt, file.Retain, tx.Now)) && !needed(tx, r) && !rn.Owes(r.ID) {
					if excess -= r.Size(); ours(r) {
						doomed = append(doomed, r)
					}
				}
			}
			return nil
		})
		if err == nil {
			err = remove(db, rn, doomed)
		}
		if err != nil {
			return removed, err
		}
		removed += len(doomed)
	}
	if removed > 0 {
		err = db.WriteSoon(func(tx *store.Tx) error { tx.Forget(); return nil })
	}
	return removed, err
}

func older(t time.Time, limit time.Duration, now time.Time) bool {
	return limit > 0 && now.Sub(t) > limit
}

// needed reports whether a run is its job's latest, or holds a conversation
// that is still to go on.
func needed(tx *store.Tx, r *store.Record) bool {
	standing := tx.Standing(r.Job)
	if standing.LastRun == r.ID || r.SessionID != "" && r.SessionID == standing.Session {
		return true
	}
	last := tx.LastOfChain(r)
	return last != nil && !last.Status.Ended()
}

// remove deletes files before rows, so that a crash leaves no file without a run.
func remove(db *store.Store, rn *runner.Runner, runs []*store.Record) error {
	var sessions []string
	var errs []error
	for _, r := range runs {
		sessions = append(sessions, runner.Sessions(&r.Run)...)
		errs = append(errs, rn.Logs.Remove(r.ID))
	}
	if len(sessions) > 0 {
		claude.RemoveTranscripts(rn.Environ.Own, sessions)
	}
	if err := errors.Join(errs...); err != nil || len(runs) == 0 {
		return err
	}
	return db.WriteSoon(func(tx *store.Tx) error {
		for _, r := range runs {
			tx.Delete(r)
		}
		return nil
	})
}
