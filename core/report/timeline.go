package report

import (
	"context"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// These bound what Timeline reads, however busy the jobs are.
const (
	maxTallied  = 5000
	maxPoints   = 2400
	maxFailures = 48
)

// Timeline is what has happened lately.
type Timeline struct {
	// Verdicts counts the last day's runs. Partial means that there were more,
	// and only the newest were counted.
	Verdicts map[job.Status]int
	Partial  bool
	Lanes    map[string]Lane
	// Days is the spend of each of the last 30 days, oldest first.
	Days []Day
}

// Day is what all jobs spent on one date.
type Day struct {
	Date  time.Time
	Spent job.Money
}

// Lane is one job's last day.
type Lane struct {
	Runs []store.Point
	// Cut is set if the job ran too often to list. Before it, Runs has only failures.
	Cut time.Time
}

// Timeline returns the last day, with a lane for each of the named jobs.
func (r *Reader) Timeline(ctx context.Context, jobs []string) (*Timeline, error) {
	t := &Timeline{Lanes: map[string]Lane{}, Days: make([]Day, 30)}
	return t, r.Store.Read(ctx, func(tx *store.Tx) error {
		since, counted, left := tx.Now.Add(-24*time.Hour), 0, maxPoints
		t.Verdicts = tx.Verdicts(since, maxTallied)
		for _, n := range t.Verdicts {
			counted += n
		}
		t.Partial = counted == maxTallied
		for i, name := range jobs {
			// Each later job is left enough for a run in every half hour.
			share := max(left-50*(len(jobs)-i-1), 50)
			lane := Lane{Runs: r.points(tx, name, since, share)}
			if left -= len(lane.Runs); len(lane.Runs) == share {
				lane.Cut = lane.Runs[share-1].At
				for _, p := range tx.Points(name, since, true, maxFailures) {
					if p.At.Before(lane.Cut) {
						lane.Runs = append(lane.Runs, p)
					}
				}
			}
			t.Lanes[name] = lane
		}
		y, m, d := tx.Now.In(r.File.Zone).Date()
		first := time.Date(y, m, d+1-len(t.Days), 0, 0, 0, 0, time.UTC)
		spent := tx.DailySpend(first.Format(time.DateOnly))
		for i := range t.Days {
			date := first.AddDate(0, 0, i)
			t.Days[i] = Day{date, spent[date.Format(time.DateOnly)]}
		}
		return nil
	})
}

// Points returns up to limit of a job's latest runs, newest first.
func (r *Reader) Points(ctx context.Context, jobName string, limit int) (points []store.Point, err error) {
	err = r.Store.Read(ctx, func(tx *store.Tx) error {
		points = r.points(tx, jobName, time.Time{}, limit)
		return nil
	})
	return points, err
}

func (r *Reader) points(tx *store.Tx, jobName string, since time.Time, limit int) []store.Point {
	points := tx.Points(jobName, since, false, limit)
	for i, p := range points {
		if p.Status != job.Running {
			continue
		}
		if record := tx.Run(p.ID); record != nil {
			run := r.current(tx, record)
			points[i].Status, points[i].Reason, points[i].Ended = run.Status, run.Reason, run.EndedAt
		}
	}
	return points
}
