package core

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/redact"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/store"
)

// verdict is how a run ended, on its way to the database.
type verdict struct {
	Record store.Record
	Ending queue.Ending
}

// patience is how long a stopping engine keeps trying to record a verdict that
// it could not keep on disk either. The run then reads as interrupted.
const patience = 30 * time.Second

// settle records the verdict. While the database refuses, it keeps trying, and
// keeps the verdict on disk for a later process in case this one ends first.
func (e *Engine) settle(j *job.Job, v verdict, log *shipment) {
	e.mu.Lock()
	urgent := e.running() == 1 || queue.Attended(v.Record.Trigger)
	e.mu.Unlock()
	name, kept := v.Record.ID+".json", false
	for tries, waited := 0, time.Duration(0); ; tries++ {
		err := e.record(j, v, log, urgent)
		if err == nil {
			e.chores.written.Add(v.Record.Size())
			if kept {
				_ = os.Remove(filepath.Join(string(e.reserve()), name)) // Recording it twice does no harm.
			}
			return
		}
		if tries == 0 {
			e.log.WithError(err).WithField("run", v.Record.ID).Error("Cannot record the verdict; trying again")
		}
		if data, err := json.Marshal(&v); !kept && err == nil {
			kept = e.reserve().WriteFile(name, data) == nil
		}
		e.mu.Lock()
		if e.halted != nil {
			waited += afterError
		}
		e.mu.Unlock()
		if waited > patience || kept && waited > afterError {
			e.log.WithField("run", v.Record.ID).Warn("Stopping without its verdict in the database")
			return
		}
		time.Sleep(afterError)
	}
}

// record makes one try. In a fleet the log goes first, so that whoever sees the verdict can read all of it.
func (e *Engine) record(j *job.Job, v verdict, log *shipment, urgent bool) (err error) {
	var rest runlog.Chunk
	if log != nil {
		if rest, err = log.ship(context.Background(), withVerdict); err != nil {
			return err
		}
	}
	_, err = e.apply(urgent, func(q *queue.Queue) error {
		q.Tx().AppendLog(v.Record.ID, rest.Offset, rest.Data)
		if !q.Settle(j, new(v.Record), v.Ending) {
			q.Late(j, new(v.Record))
		}
		return nil
	})
	if err == nil && log != nil {
		e.shipped(&v.Record.Run)
	}
	return err
}

// reserve holds the verdicts that the database has refused, even on a full disk.
func (e *Engine) reserve() disk.Reserve { return disk.Reserve(filepath.Join(e.StateDir(), "verdicts")) }

// recordKept records the verdicts that were kept on disk.
func (e *Engine) recordKept() error {
	folder := string(e.reserve())
	entries, _ := os.ReadDir(folder) // A missing folder has none.
	for _, entry := range entries {
		var v verdict
		path := filepath.Join(folder, entry.Name())
		if filepath.Ext(path) != ".json" {
			continue
		}
		if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &v) != nil {
			continue // It is being written, or has just been recorded.
		}
		if string(v.Record.Output) == "null" {
			v.Record.Output = nil
		}
		j := e.file().Lookup(v.Record.Job)
		known, err := e.lookUp(e.life, v.Record.ID)
		if err == nil && (known == nil || e.carries(v.Record.ID)) {
			continue // It is another history's, or its run is still trying.
		}
		var log *shipment
		if err == nil && e.fleet != nil {
			log, err = e.resumeShipment(e.life, e.setup.Logs, &v.Record.Run, redact.Steps(j, nil))
		}
		if err == nil {
			err = e.record(j, v, log, true)
		}
		if err == nil {
			err = os.Remove(path)
		}
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}
