package main

import (
	"path/filepath"
	"strings"
	"time"
)

// reload rewrites every one of 10,000 jobs while one more fires each second.
func (b *bench) reload() {
	t := newTable("10,000 jobs in the file")
	e := b.start(b.contestants()[0], workload{jobs: 1, every: time.Second, line: "STAMP"})
	defer e.stop()
	ticker := strings.Replace(read("%s", filepath.Join(e.Dir, "schedules.toml")), "job-0", "ticker", 1)
	e.await(1, time.Minute)
	const saves = 4
	for save := range saves * b.rounds {
		// Each save falls at another point of the second, and changes every schedule.
		b.sleep(time.Until(secondAfter(0).Add(time.Duration(save%saves) * time.Second / saves)))
		jobs := workload{jobs: 10_000, first: secondAfter(time.Duration(6*60+save) * time.Minute), line: "restic backup /srv"}
		start := time.Now()
		write(e.Dir, "schedules.toml", ticker+jobs.toml())
		e.awaitLog("Reloaded", save+1)
		t.add("save to reloaded, ms", ours, millis(time.Since(start)))
	}
	var worst time.Duration
	for _, stamp := range e.await(len(read("%s/stamps", e.Dir))/8, time.Minute) {
		worst = max(worst, stamp.Sub(stamp.Truncate(time.Second)))
	}
	t.add("worst lateness of a slot meanwhile, ms", ours, millis(worst))
	for range b.rounds {
		t.add("check, whole process, ms", ours, took(b.command(e.Dir, b.orchestrator, "check")))
		t.add("status, whole process, ms", ours, took(b.command(e.Dir, b.orchestrator, "status")))
	}
	t.print()
}
