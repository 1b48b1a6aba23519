package main

import "time"

// idle measures the contestants side by side, since they are doing nothing.
func (b *bench) idle() {
	const span = 20 * time.Second
	t := newTable("Idle, all processes")
	for _, size := range []struct {
		name string
		jobs int
	}{{"10 jobs", 10}, {"10,000 jobs", 10_000}} {
		func() {
			var entrants []*entrant
			for _, c := range b.contestants() {
				e := b.start(c, workload{jobs: size.jobs, first: secondAfter(6 * time.Hour), line: "STAMP"})
				defer e.stop()
				entrants = append(entrants, e)
			}
			b.sleep(8 * time.Second)
			before := make([]time.Duration, len(entrants))
			for i, e := range entrants {
				before[i] = liveCPUTime(e.Process.Pid)
			}
			b.sleep(span)
			for i, e := range entrants {
				t.add(size.name+": resident memory, MiB", e.name, mebibytes(e.Process.Pid, "VmRSS"))
				t.add(size.name+": CPU, % of a core", e.name, 100*float64(liveCPUTime(e.Process.Pid)-before[i])/float64(span))
			}
		}()
	}
	t.print()
}
