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

// settlement is an ended run on its way to the database.
type settlement struct {
	Record store.Record
	Ending queue.Ending
}

// patience is how long a stopping engine keeps trying to record a verdict that
// it could not keep on disk either. The run then reads as interrupted.
const patience = 30 * time.Second

// settle records the verdict. While the database refuses, it keeps trying, and
// keeps the verdict on disk for a later process in case this one ends first.
func (e *Engine) settle(j *job.Job, s settlement, log *shipment) {
	e.mu.Lock()
	urgent := e.running() == 1 || queue.Attended(s.Record.Trigger)
	e.mu.Unlock()
	name, kept := s.Record.ID+".json", false
	for tries, waited := 0, time.Duration(0); ; tries++ {
		err := e.record(j, s, log, urgent)
		if err == nil {
			e.chores.written.Add(s.Record.Size())
			if kept {
				_ = os.Remove(filepath.Join(string(e.reserve()), name)) // Recording it twice does no harm.
			}
			return
		}
		if tries == 0 {
			e.log.WithError(err).WithField("run", s.Record.ID).Error("Cannot record the verdict; trying again")
		}
		if data, err := json.Marshal(&s); !kept && err == nil {
			kept = e.reserve().WriteFile(name, data) == nil
		}
		e.mu.Lock()
		if e.halted != nil {
			waited += afterError
		}
		e.mu.Unlock()
		if waited > patience || kept && waited > afterError {
			e.log.WithField("run", s.Record.ID).Warn("Stopping without its verdict in the database")
			return
		}
		time.Sleep(afterError)
	}
}

// record makes one try. In a fleet the log goes first, so that whoever sees the verdict can read all of it.
func (e *Engine) record(j *job.Job, s settlement, log *shipment, urgent bool) (err error) {
	var rest runlog.Chunk
	if log != nil {
		if rest, err = log.ship(context.Background(), withVerdict); err != nil {
			return err
		}
	}
	_, err = e.apply(urgent, func(q *queue.Queue) error {
		q.Tx().AppendLog(s.Record.ID, rest.Offset, rest.Data)
		if !q.Settle(j, new(s.Record), s.Ending) {
			q.Late(j, new(s.Record))
		}
		return nil
	})
	if err == nil && log != nil {
		e.shipped(&s.Record.Run)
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
		var s settlement
		path := filepath.Join(folder, entry.Name())
		if filepath.Ext(path) != ".json" {
			continue
		}
		if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &s) != nil {
			continue // It is being written, or has just been recorded.
		}
		if string(s.Record.Output) == "null" {
			s.Record.Output = nil
		}
		j := e.file().Lookup(s.Record.Job)
		known, err := e.lookUp(e.life, s.Record.ID)
		if err == nil && (known == nil || e.carries(s.Record.ID)) {
			continue // It is another history's, or its run is still trying.
		}
		var log *shipment
		if err == nil && e.fleet != nil {
			log, err = e.resumeShipment(e.life, e.setup.Logs, &s.Record.Run, redact.Steps(j, nil))
		}
		if err == nil {
			err = e.record(j, s, log, true)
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
