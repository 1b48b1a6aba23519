//go:build linux

package faults_test

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/e2e/rig"
)

var soakRuns = flag.Int("runs", 1500, "how many runs TestSoak makes")

// soakJobs adds to the plain commands one job for each other path through the
// daemon. Every run adds a byte to the file count.
const soakJobs = `
retain_size = "{retain}"
[budget]
daily_usd = "none"
[defaults]
schedule = "* * * * * *"
pause_after = "none"
enabled = {enabled}
[notify.all]
url = "{receiver}"
on = ["failure", "report"]
[jobs.agent]
dir = "repo"
prompt = "Go."
before = [{ use = "git.worktree", base = "main" }, { command = "echo >> {count}" }]
[jobs.failing]
command = "echo >> {count}; echo no >&2; exit 1"
[jobs.stopped]
command = "echo >> {count}; (setsid sleep 600 &); sleep 600"
timeout = "1s"
`

// gauge is one thing that must stay flat: in the end no more than slack above the first rest.
// The slack has room for a few more idle sidecars.
type gauge struct {
	name  string
	slack int64
	read  func() int64
}

// TestSoak lets one daemon work in rounds, and measures it from outside as it rests after each.
func TestSoak(t *testing.T) {
	apart(t, func(t *testing.T) {
		w := newWorld(t, false)
		w.repository()
		w.StandIn(claudetest.Recorded("answer"))
		rounds, jobs, retain := 3, 150, int64(200_000)
		if *soakRuns >= 10_000 {
			rounds, jobs, retain = 10, 400, 5_000_000
		}
		file := w.header() + soakJobs
		for n := range jobs {
			file += fmt.Sprintf("[jobs.j%d]\ncommand = 'echo >> {count}%s'\n", n, []string{"; echo some output", "", "", "", ""}[n%5])
		}
		receiver := rig.NewReceiver(t)
		enable := func(on bool) {
			w.Config(strings.NewReplacer("{retain}", fmt.Sprint(retain, "B"), "{enabled}", fmt.Sprint(on),
				"{receiver}", receiver.URL, "{count}", w.Path("count")).Replace(file))
			w.OK("status") // It makes the daemon look at the file now.
		}
		enable(false)
		plain := w.Env
		w.Setenv("GODEBUG=gctrace=1,schedtrace=500,scheddetail=1")
		w.serve()
		w.Env = plain

		gauges, began := w.gauges(retain), time.Now()
		readings := make([][]int64, len(gauges))
		for round := 1; round <= rounds; round++ {
			enable(true)
			for runs := len(w.Read("count")); runs < *soakRuns*round/rounds; runs = len(w.Read("count")) {
				w.Until("another run is made", func() bool { return len(w.Read("count")) > runs })
				time.Sleep(100 * time.Millisecond)
			}
			enable(false)
			// Only sidecars and their keepers stay, for a while.
			w.Until("the daemon rests", func() bool {
				all := descendants()
				return len(all) == 1+2*len(slices.DeleteFunc(all, func(p proc) bool { return !p.isSidecar() })) && len(w.liveRuns()) == 0
			})
			line := fmt.Sprintf("runs=%d", len(w.Read("count")))
			for i, g := range gauges {
				readings[i] = append(readings[i], g.read())
				line += fmt.Sprintf(" %s=%d", g.name, readings[i][round-1])
			}
			t.Log(line)
		}
		t.Logf("%s, with %d notifications", time.Since(began).Round(time.Second), len(receiver.Events()))
		for i, g := range gauges {
			if r := readings[i]; r[0] == 0 || r[rounds-1] > r[0]+g.slack {
				t.Errorf("%s is not flat: %v", g.name, r)
			}
		}
		// Each job's latest run is kept whatever its size.
		if logs := diskUse(filepath.Join(w.state, "runs")); logs > 2*retain+int64(jobs)*(8<<10) {
			t.Errorf("the logs take %d bytes of disk with a retain_size of %d", logs, retain)
		}
		w.stop()
		w.checkDatabase()
		w.checkLogs()
	})
}

// gauges heed only the runtime's reports that begin a line: the daemon also logs its sidecars'.
func (w *world) gauges(retain int64) []gauge {
	last := func(pattern, text string) (n int64) {
		if all := regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1); len(all) > 0 {
			n, _ = strconv.ParseInt(all[len(all)-1][1], 10, 64)
		}
		return n
	}
	self := fmt.Sprintf("/proc/%d/", w.daemon.pid)
	return []gauge{
		{"heap_MB", 4, func() int64 { return max(last(`(?m)^gc .*->(\d+) MB,`, w.daemon.output()), 1) }},
		{"resident_kB", 32 << 10, func() int64 {
			status, _ := os.ReadFile(self + "status")
			return last(`RssAnon:\s+(\d+)`, string(status))
		}},
		{"descriptors", 32, func() int64 {
			open, _ := os.ReadDir(self + "fd")
			return int64(len(open))
		}},
		{"goroutines", 80, func() (n int64) {
			// The runtime lists them twice a second, and a list is whole once the next begins. Status 6 is dead.
			from := len(w.daemon.output())
			w.Until("the runtime lists its goroutines", func() bool { return strings.Count(w.daemon.output()[from:], "\nSCHED ") > 1 })
			list := strings.Split(w.daemon.output()[from:], "\nSCHED ")[1]
			return int64(len(regexp.MustCompile(`(?m)^  G\d+: status=[^6]`).FindAllString(list, -1)))
		}},
		{"processes", 8, func() int64 { return int64(len(descendants()) + zombies(w.daemon.pid)) }},
		{"database_kB", (retain + 500_000) >> 10, func() int64 { return diskUse(filepath.Join(w.state, "history.db")) >> 10 }},
		// The write-ahead log has a bound of its own.
		{"home_kB", (retain + 6<<20) >> 10, func() int64 { return diskUse(w.Home) >> 10 }},
	}
}

func zombies(parent int) (n int) {
	for _, p := range processes() {
		if p.zombie && p.parent == parent {
			n++
		}
	}
	return n
}

func diskUse(root string) (bytes int64) {
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil {
			bytes += stat.Blocks * 512
		}
		return nil // It was pruned meanwhile.
	})
	return bytes
}
