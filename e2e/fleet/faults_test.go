//go:build linux

package fleet_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/fleet/fleettest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

var long = flag.Bool("long", false, "run 10,000 slots under faults, some of which outlast a lease")

const (
	maxCommands, maxAgents = 8, 1
	reservation            = 0.05
)

func TestThreeNodesUnderFaults(t *testing.T) {
	t.Parallel()
	slots, commands, daily := 150, 12, 0.0501
	if *long {
		slots, commands, daily = 10_000, 80, 0.16
	} else {
		fleettest.Slow(t)
	}
	db, marks := fleettest.Start(t), filepath.Join(t.TempDir(), "marks")
	config := rig.Midday() + fmt.Sprintf("claude = %q\nmax_commands = %d\nmax_agents = %d\n[budget]\ndaily_usd = %g\n"+
		"[defaults]\nschedule = '* * * * * *'\noverlap = 'allow'\npause_after = 1000\n",
		claudetest.StandIn(t, claudetest.Recorded("answer")), maxCommands, maxAgents, daily)
	mark := fmt.Sprintf(`echo $ORCHESTRATOR_JOB $ORCHESTRATOR_SLOT >> %s`, marks)
	for i := range commands {
		config += fmt.Sprintf("[jobs.c%d]\ncommand = '%s; exec sleep 0.%d'\noverlap = %q\n", i, mark, i%4, []string{"allow", "allow", "queue"}[i%3])
	}
	for i := range 2 {
		config += fmt.Sprintf("[jobs.a%d]\ndir = '.'\nprompt = 'Go.'\nbudget_usd = %g\nbefore = [{ command = '%s' }]\n", i, reservation, mark)
	}
	var nodes []*machine
	for range 3 {
		nodes = append(nodes, newMachine(t, db, config).up("serve"))
	}
	marked := func() []string {
		data, _ := os.ReadFile(marks)
		return strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")
	}

	random, faults := rand.New(rand.NewPCG(8, 8)), 0
	for ; faults < 4 || len(marked()) < slots; faults++ {
		// Each fault strikes while the runs of a slot are under way.
		seen := len(marked())
		nodes[0].Until("slots run", func() bool { return len(marked()) > seen+commands*3/2 })
		m, lasts := nodes[random.IntN(3)], time.Duration(500+random.IntN(1500))*time.Millisecond
		if *long && faults%7 == 1 {
			lasts = 26 * time.Second
		}
		switch faults % 4 {
		case 0:
			m.daemon.Kill()
			time.Sleep(lasts)
			m.up("serve")
		case 1:
			m.signal(syscall.SIGSTOP)
			time.Sleep(lasts)
			m.signal(syscall.SIGCONT)
		case 2:
			m.network.Cut()
			time.Sleep(lasts)
			m.network.Mend()
		case 3:
			db.Crash()
			time.Sleep(lasts)
			db.Resume()
		}
	}
	seen, healed := len(marked()), time.Now()
	nodes[0].Until("slots run", func() bool { return len(marked()) > seen+2*commands && time.Since(healed) > time.Second })
	nodes[0].Await("a0", "skipped: budget")
	nodes[0].OK("pause")
	nodes[0].Until("every run has ended", func() bool {
		live := 0
		for _, j := range nodes[0].Status().Jobs {
			live += j.Queued + j.Running
		}
		return live == 0
	})
	for _, m := range nodes {
		m.OK("stop")
		rig.Equal(t, "a daemon's exit code", m.daemon.Wait(), 0)
	}

	runs := nodes[0].History("")
	checkSlots(t, runs, marked(), healed, commands+2)
	checkCaps(t, runs, job.Dollars(daily), nodes[0])
	verdicts, machines := map[string]int{}, map[string]int{}
	for _, r := range runs {
		verdicts[r.Label()] += max(r.Missed, 1)
		machines[r.Machine]++
	}
	t.Logf("%d slots started under %d faults; slots by verdict %v; by machine %v", len(marked()), faults, verdicts, machines)
	if delete(machines, ""); len(machines) < 2 {
		t.Error("the work was not shared, so too little was tested")
	}
}

// checkSlots holds the history against what the jobs themselves wrote.
func checkSlots(t *testing.T, runs []*job.Run, marks []string, until time.Time, jobs int) {
	type slot struct {
		job    string
		second int64
	}
	ran, recorded, first, last := map[slot]bool{}, map[slot]*job.Run{}, map[string]int64{}, map[string]int64{}
	for _, r := range runs {
		for i := range int64(max(r.Missed, 1)) {
			s := slot{r.Job, r.Slot.Unix() - i}
			if recorded[s] != nil {
				t.Errorf("%v has two records, %s and %s", s, r.ID, recorded[s].ID)
			}
			if recorded[s], last[r.Job] = r, max(last[r.Job], s.second); first[r.Job] == 0 || s.second < first[r.Job] {
				first[r.Job] = s.second
			}
		}
	}
	rig.Equal(t, "jobs with records", len(first), jobs)
	for name := range first {
		for second := first[name]; second <= max(last[name], until.Unix()); second++ {
			if recorded[slot{name, second}] == nil {
				t.Errorf("%s has no record for %d", name, second)
			}
		}
	}
	for _, mark := range marks {
		name, when, _ := strings.Cut(mark, " ")
		at, _ := time.Parse(time.RFC3339, when) // A bad one has no record.
		s := slot{name, at.Unix()}
		if r := recorded[s]; ran[s] || r == nil || r.StartedAt == nil {
			t.Errorf("%s ran twice (%t), or without a record that says so: %+v", mark, ran[s], r)
		}
		ran[s] = true
	}
	for s, r := range recorded {
		if r.Status == job.Succeeded && !ran[s] {
			t.Errorf("%v succeeded without running", s)
		}
	}
}

// checkCaps replays each admission.
func checkCaps(t *testing.T, runs []*job.Run, daily job.Money, m *machine) {
	var started []*job.Run
	var total job.Money
	for _, r := range runs {
		if total += r.Cost; r.StartedAt != nil {
			started = append(started, r)
		}
	}
	for _, r := range started {
		beside, committed := 0, job.Money(0)
		for _, other := range started {
			switch {
			case other.StartedAt.After(*r.StartedAt) || other.Kind != r.Kind:
			case other != r && (other.EndedAt == nil || !other.EndedAt.After(*r.StartedAt)):
				committed += other.Cost
			default:
				if committed += job.Dollars(reservation); other.Machine == r.Machine {
					beside++
				}
			}
		}
		if agent := r.Kind == job.KindAgent; agent && (beside > maxAgents || committed > daily) || beside > maxCommands {
			t.Errorf("run %s was admitted as number %d on its machine, with %s spent or reserved", r.ID, beside, committed)
		}
	}
	status := m.Status()
	rig.Equal(t, "the ledger against the runs", status.Budget[0].Spent, total)
	rig.Equal(t, "spend within the cap", total <= daily, true)
}
