// Package fleet measures a fleet of real daemons on one machine: how late a
// slot starts, how many runs a second they finish, and what each costs the database.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
)

// size is how much is measured.
type size struct {
	slots, runs int
	workers     []int
}

// Run measures the orchestrator at binary against a PostgreSQL that nothing else
// is using, in schemas that it makes and drops. It takes about three minutes,
// and needs date, sleep and true as Linux has them.
func Run(ctx context.Context, binary, databaseURL string, w io.Writer) error {
	return measure(ctx, binary, databaseURL, w, size{slots: 100, runs: 3000, workers: []int{1, 2, 4}})
}

func measure(ctx context.Context, binary, url string, w io.Writer, s size) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Slot to the command's first reading of the clock, unloaded, %d slots each\n", s.slots)
	if err := with(ctx, binary, url, func(f *fleet) error { return f.lateness(table, s.slots) }); err != nil {
		return err
	}
	for _, load := range []struct {
		command      string
		places, runs int
	}{{`["true"]`, 32, s.runs}, {`["sleep", "0.1"]`, 4, s.runs / 10}} {
		if err := table.Flush(); err != nil {
			return err
		}
		fmt.Fprintf(w, "\nDraining %d queued runs of %s with max_commands = %d; database work is for each run\n", load.runs, load.command, load.places)
		fmt.Fprintln(table, "workers\truns/s\tcommits\trows written\tindex scans\tWAL KB\tstored KB")
		for _, workers := range s.workers {
			if err := with(ctx, binary, url, func(f *fleet) error { return f.throughput(table, load.command, load.places, load.runs, workers) }); err != nil {
				return err
			}
		}
	}
	return table.Flush()
}

func (f *fleet) lateness(w io.Writer, slots int) error {
	const table = "[jobs.%s]\nruns_on = %[1]q\nschedule = '* * * * * *'\ncommand = ['date', '+%%s%%N']\n"
	err := f.configure(fmt.Sprintf(table, "scheduler") + fmt.Sprintf(table, "worker"))
	if err == nil {
		err = errors.Join(f.start("worker", "--label", "worker"), f.start("serve", "--label", "scheduler"))
	}
	if err == nil {
		err = f.sleep(time.Duration(slots) * time.Second)
	}
	if err != nil {
		return err
	}
	fmt.Fprintln(w, "run by\tp50 ms\tp99 ms\tmax ms")
	for _, name := range []string{"scheduler", "worker"} {
		// The first slot finds connections and keepers still being made.
		runs, err := f.await(name, slots+1)
		if err != nil {
			return err
		}
		var late []float64
		for _, r := range runs[:slots] {
			started, err := strconv.ParseInt(strings.TrimSpace(r.Result), 10, 64)
			if err != nil {
				return fmt.Errorf("date printed %q", r.Result)
			}
			late = append(late, float64(started-r.Slot.UnixNano())/1e6)
		}
		slices.Sort(late)
		fmt.Fprintf(w, "%s\t%.1f\t%.1f\t%.1f\n", name, late[(slots-1)/2], late[(slots*99+99)/100-1], late[slots-1])
	}
	return nil
}

// await returns a job's successes, newest first, once it has enough.
func (f *fleet) await(jobName string, enough int) (runs []*job.Run, err error) {
	for deadline := time.Now().Add(5 * time.Minute); err == nil && time.Now().Before(deadline); err = f.sleep(500 * time.Millisecond) {
		runs, err = f.engine.Report().History(f.ctx, report.Query{Job: jobName, Status: job.Succeeded, Limit: enough})
		if err != nil || len(runs) == enough {
			return runs, err
		}
	}
	return nil, errors.Join(err, fmt.Errorf("only %d of %d runs of %s succeeded", len(runs), enough, jobName))
}

func (f *fleet) throughput(w io.Writer, command string, places, runs, workers int) error {
	const jobs = 10
	config := fmt.Sprintf("max_commands = %d\n", places)
	for i := range jobs {
		config += fmt.Sprintf("[jobs.j%d]\noverlap = 'allow'\ncommand = %s\n", i, command)
	}
	err := f.configure(config)
	if err == nil {
		err = f.engine.Pause("")
	}
	for range workers {
		if err == nil {
			err = f.start("worker")
		}
	}
	if err != nil {
		return err
	}
	before, err := f.work()
	if err != nil {
		return err
	}
	var group sync.WaitGroup
	errs := make([]error, jobs)
	for i := range jobs {
		group.Go(func() {
			for n := 0; n < runs/jobs && errs[i] == nil; n++ {
				_, errs[i] = f.engine.Submit(fmt.Sprint("j", i), "", "")
			}
		})
	}
	group.Wait()
	if err := errors.Join(errors.Join(errs...), f.engine.Unpause("")); err != nil {
		return err
	}
	took, err := f.drained(runs / jobs * jobs)
	if err == nil {
		err = f.stop()
	}
	if err != nil {
		return err
	}
	after, err := f.work()
	each := func(i int) float64 { return (after[i] - before[i]) / float64(runs) }
	fmt.Fprintf(w, "%d\t%.0f\t%.1f\t%.1f\t%.0f\t%.1f\t%.1f\n", workers, float64(runs)/took.Seconds(), each(0), each(1), each(2), each(3)/1000, each(4)/1000)
	return err
}

// drained waits for every run to end, and returns the time from the first start to the last end.
func (f *fleet) drained(runs int) (time.Duration, error) {
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); {
		var ended, succeeded int
		var took int64
		err := f.db.QueryRow(f.ctx, `SELECT count(ended_at), count(*) FILTER (WHERE status = 'succeeded'), coalesce(max(ended_at) - min(started_at), 0)
			FROM `+f.schema+`.runs`).Scan(&ended, &succeeded, &took)
		if err == nil && ended > succeeded {
			err = fmt.Errorf("%d runs did not succeed", ended-succeeded)
		}
		if err == nil && ended < runs {
			err = f.sleep(time.Second)
		}
		if err != nil || ended == runs {
			return time.Duration(took) * time.Millisecond, err
		}
	}
	return 0, errors.New("the runs did not end")
}

// work reads the server's counters. A session reports to them as it ends, or once it has been idle for a second.
func (f *fleet) work() (counts [5]float64, err error) {
	if err := f.sleep(1500 * time.Millisecond); err != nil {
		return counts, err
	}
	err = f.db.QueryRow(f.ctx, `SELECT xact_commit, t.written, t.scans, pg_current_wal_lsn() - '0/0', t.size
		FROM pg_stat_database, (SELECT sum(n_tup_ins + n_tup_upd + n_tup_del) AS written, sum(idx_scan) AS scans, sum(pg_total_relation_size(relid)) AS size
			FROM pg_stat_user_tables WHERE schemaname = $1) AS t
		WHERE datname = current_database()`, f.schema).Scan(&counts[0], &counts[1], &counts[2], &counts[3], &counts[4])
	return counts, err
}
