package main

import (
	"time"
)

// Lateness is the child's own first clock reading less its slot.

func (b *bench) oneJob() {
	t := newTable("One job, every second")
	const fires = 5
	for range b.rounds {
		for _, c := range b.contestants() {
			func() {
				e := b.start(c, workload{jobs: 1, first: secondAfter(0), every: time.Second, line: "STAMP"})
				defer e.stop()
				for _, stamp := range e.await(fires+1, time.Minute)[1:] {
					t.add("p50 lateness, ms", c.name, millis(stamp.Sub(stamp.Truncate(time.Second))))
				}
			}()
		}
	}
	t.print()
}

// afterSleep runs the contestants side by side, on different seconds of each minute.
func (b *bench) afterSleep() {
	t, first := newTable("One job, after a minute's sleep"), secondAfter(50*time.Second)
	var entrants []*entrant
	for i, c := range b.contestants() {
		e := b.start(c, workload{jobs: 1, first: first.Add(time.Duration(3*i) * time.Second), every: time.Minute, line: "STAMP"})
		defer e.stop()
		entrants = append(entrants, e)
	}
	b.sleep(time.Until(first.Add(time.Duration(b.rounds-1)*time.Minute + 10*time.Second)))
	for _, e := range entrants {
		for _, stamp := range e.await(b.rounds, time.Minute) {
			t.add("p50 lateness, ms", e.name, millis(stamp.Sub(stamp.Truncate(time.Second))))
		}
	}
	t.print()
}

func (b *bench) bursts() {
	t := newTable("1,000 jobs due at once")
	for _, kind := range []struct {
		name string
		workload
	}{
		{"instant", workload{line: "STAMP"}},
		{"needs the shell", workload{line: "STAMP && :", shell: true}},
		{"lasts 100 ms", workload{line: "STAMP 100"}},
	} {
		for range b.rounds {
			for _, c := range b.contestants() {
				late, cpu := b.burst(c, kind.workload)
				t.add(kind.name+": p99 lateness, ms", c.name, millis(late))
				t.add(kind.name+": CPU a run, ms", c.name, millis(cpu))
			}
		}
	}
	t.print()
}

// burst fails unless every job starts. Its CPU covers the scheduler, its
// helpers and the children, from before any warming up until all is quiet.
func (b *bench) burst(c contestant, w workload) (late, cpu time.Duration) {
	w.jobs, w.first = 1000, secondAfter(1500*time.Millisecond)
	e := b.start(c, w)
	defer e.stop()
	b.sleep(time.Until(w.first.Add(-600 * time.Millisecond)))
	before := cpuTime(e.Process.Pid)
	var lateness []time.Duration
	for _, stamp := range e.await(w.jobs, time.Minute) {
		lateness = append(lateness, stamp.Sub(w.first))
	}
	e.settle()
	return quantile(lateness, 0.99), (cpuTime(e.Process.Pid) - before) / time.Duration(w.jobs)
}

// settle waits until a scheduler has no other process left.
func (e *entrant) settle() {
	for e.bench.sleep(300 * time.Millisecond); len(tree(e.Process.Pid)) > 1; {
		e.bench.sleep(100 * time.Millisecond)
	}
}
