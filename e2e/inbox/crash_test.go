package inbox

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

var (
	tasks  = flag.Int("tasks", 300, "how many tasks to drop while the daemon is being killed")
	pickUp = flag.Int("pickup", 0, "measure the pick-up of this many tasks")
)

func count(r *rig.Rig, folders ...string) (n int) {
	for _, folder := range folders {
		files, _ := os.ReadDir(r.Path(folder))
		n += len(files)
	}
	return n
}

func TestUnderRepeatedKillsEachTaskStartsAtMostOnceAndIsFiled(t *testing.T) {
	t.Parallel()
	config, total := head+`command = ["tee", "-a", "starts"]`, *tasks
	if runtime.GOOS == "windows" {
		// A process costs many times as much there.
		config, total = command("append starts -"), total/10
	}
	r := rig.New(t, config)
	random := rand.New(rand.NewPCG(5, 1))
	name := func(i int) string { return fmt.Sprintf("%05d.md", i) }

	kills, dropped := 0, 0
	for done := 0; done < total; kills++ {
		daemon := r.Start("serve", "--log-level", "error")
		for ; dropped < min(done+total/5, total); dropped++ {
			drop(r, name(dropped), name(dropped)+"\n")
		}
		// One kill in eight comes while the daemon starts and recovers.
		if random.IntN(8) > 0 {
			goal := min(done+1+random.IntN(min(total/10, 30)), dropped)
			r.Until("more tasks are filed", func() bool {
				if daemon.Ended() {
					t.Fatalf("the daemon ended by itself: %s", daemon.Output())
				}
				done = count(r, "in/done", "in/failed")
				return done >= goal
			})
		}
		time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond) // To spread the kills over a run's life.
		daemon.Kill()
	}

	starts := map[string]int{}
	for _, task := range strings.Fields(r.Read("starts")) {
		starts[task]++
	}
	history := map[string]*job.Run{}
	for _, run := range r.History("work") {
		history[run.ID] = run
	}
	cut := 0
	for i := range total {
		task, end, want := name(i), "done/", "succeeded"
		if !exists(r, "in/done/"+task) {
			end, want, cut = "failed/", "failed: interrupted", cut+1
		}
		if r.Read("in/"+end+task) != task+"\n" {
			t.Fatalf("%s is lost", task)
		}
		run := filed(r, end+task)
		if run.Task != task || run.Label() != want || history[run.ID] == nil || history[run.ID].Label() != want {
			t.Errorf("%s%s has the record %+v", end, task, run)
		}
		if n := starts[task]; n > 1 || n == 0 && end == "done/" {
			t.Errorf("%s%s started %d times", end, task, n)
		}
	}
	if n := count(r, "in/done", "in/failed"); n != total || count(r, "in") != 4 {
		t.Errorf("%d files are filed, and the inbox has %d entries", n, count(r, "in"))
	}
	t.Logf("%d tasks, %d kills, %d tasks cut, %d runs", total, kills, cut, len(history))
}

// TestPickUp times a rename into the inbox until the command has written its task.
func TestPickUp(t *testing.T) {
	if *pickUp == 0 {
		t.Skip("a measurement; give -pickup N")
	}
	r := rig.New(t, head+`command = ["tee", "began"]`)
	r.Serve()
	var times []time.Duration
	for i := range *pickUp {
		name := fmt.Sprint(i, ".md")
		draft := r.Write("in/draft.tmp", name)
		renamed := time.Now()
		rig.Must(t, os.Rename(draft, r.Path("in/"+name)))
		for r.Read("began") != name && time.Since(renamed) < time.Minute {
			time.Sleep(200 * time.Microsecond)
		}
		times = append(times, time.Since(renamed))
		filed(r, "done/"+name)
	}
	slices.Sort(times)
	t.Logf("median %v, 99th percentile %v, longest %v", times[len(times)/2], times[len(times)*99/100], times[len(times)-1])
}
