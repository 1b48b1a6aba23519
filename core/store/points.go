package store

import (
	"database/sql"
	"math"
	"time"

	"example.com/orchestrator/core/job"
)

// Point is as much of a run as a chart needs.
type Point struct {
	ID     string
	Status job.Status
	Reason job.Reason
	// At is when the run started, or its slot if it did not.
	At time.Time
	// Ended is nil while the run is queued or running.
	Ended *time.Time
	Cost  job.Money

	seq int64
}

func (tx *Tx) points(found []Point, clause string, parameters ...any) []Point {
	var p Point
	var at int64
	var ended sql.NullInt64
	tx.each("SELECT seq, id, status, reason, coalesce(started_at, slot), ended_at, cost FROM runs WHERE "+clause+" ORDER BY seq DESC LIMIT ?", parameters, func() {
		p.At, p.Ended = time.UnixMilli(at), instant(ended)
		found = append(found, p)
	}, &p.seq, &p.ID, (*string)(&p.Status), (*string)(&p.Reason), &at, &ended, (*int64)(&p.Cost))
	return found
}

// Points returns a job's runs, newest first, back to the first that had ended
// by since, or up to limit. With failed it returns only the failures.
func (tx *Tx) Points(jobName string, since time.Time, failed bool, limit int) (found []Point) {
	clause := "job = ? AND seq < ?"
	if failed {
		clause += " AND status = 'failed' AND ended_at IS NOT NULL"
	}
	// No index orders runs by time, so growing pages keep the cost near that of the answer.
	for before, size := int64(math.MaxInt64), 8; len(found) < limit; size = min(size*4, 256) {
		had, want := len(found), min(size, limit-len(found))
		found = tx.points(found, clause, jobName, before, int64(want))
		for i := had; i < len(found); i++ {
			if found[i].Ended != nil && found[i].Ended.Before(since) {
				return found[:i]
			}
		}
		if len(found) < had+want {
			break
		}
		before = found[len(found)-1].seq
	}
	return found
}

// Verdicts counts those of the newest runs, up to among, that ended since an instant.
func (tx *Tx) Verdicts(since time.Time, among int) map[job.Status]int {
	counts := map[job.Status]int{}
	var status string
	var n int
	tx.each(`SELECT status, count(*) FROM (SELECT status, ended_at FROM runs ORDER BY seq DESC LIMIT ?) AS newest
		WHERE ended_at >= ? OR ended_at IS NULL GROUP BY status`,
		args{int64(among), since.UnixMilli()}, func() { counts[job.Status(status)] = n }, &status, &n)
	return counts
}
