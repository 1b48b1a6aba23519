package main

import (
	"os"
	"strings"
	"time"
)

// output has a job print 200 MB. The floor copies it from the pipe to a file.
func (b *bench) output() {
	const size = 200_000_000
	t := newTable("200 MB of output")
	const line = "2030-03-04T12:00:00Z INFO a line of the length that a build prints, seq=0042 ok"
	for _, kind := range []struct{ name, end, keys string }{
		{"as lines", "\n", ""},
		{"as one line", " ", ""},
		{"with a secret to mask", "\n", `env = { TOKEN = { env = "BENCH_SECRET" } }`},
	} {
		content := strings.Repeat(line+kind.end, size/(len(line)+1))
		file := write(b.dir, "output", content)
		for round := range b.rounds {
			for i, c := range b.contestants() {
				// Peers take many seconds over this, and mask nothing.
				if i > 1 && (round > 0 || kind.keys != "") {
					continue
				}
				func() {
					w := workload{jobs: 1, first: secondAfter(2 * time.Second), line: "cat " + file + " && STAMP", shell: true, output: true, keys: kind.keys}
					e := b.start(c, w)
					defer e.stop()
					// In a virtual machine, a page that has long been free costs five times
					// one just freed. So each contestant finds enough of the second kind.
					b.sleep(time.Until(w.first.Add(-1500 * time.Millisecond)))
					spare := write(e.Dir, "spare", content)
					b.sleep(time.Until(w.first.Add(-400 * time.Millisecond)))
					check(os.Remove(spare))
					before := cpuTime(e.Process.Pid)
					e.await(1, 5*time.Minute)
					e.settle()
					t.add(kind.name+": CPU, ms", c.name, millis(cpuTime(e.Process.Pid)-before))
					t.add(kind.name+": peak memory, MiB", c.name, mebibytes(e.Process.Pid, "VmHWM"))
				}()
			}
		}
	}
	t.print()
}
