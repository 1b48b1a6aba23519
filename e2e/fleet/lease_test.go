//go:build linux

package fleet_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/fleet/fleettest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

// gated is a job for one label that runs until the file "go" appears, and then takes a step.
func gated(label string) string {
	return fmt.Sprintf("[jobs.%s]\nruns_on = %[1]q\ncommand = %s\nafter = [{ command = 'touch stepped', on = 'always' }]\n",
		label, rig.Act("hold held", "await go", "print done", "write ended yes"))
}

func (m *machine) begin(label string) *machine {
	m.T.Helper()
	m.up("worker", "--label", label).submit(label)
	m.AwaitFile("held")
	return m
}

func (m *machine) stepped() bool {
	_, err := os.Stat(m.Path("stepped"))
	return err == nil
}

func TestALostWorkersRunsAreStoppedAndCharged(t *testing.T) {
	fleettest.Slow(t)
	t.Parallel()
	db := fleettest.Start(t)
	config := fmt.Sprintf("claude = %q\n[jobs.agent]\nruns_on = 'killed'\ndir = '.'\nprompt = 'Go.'\nbudget_usd = 0.75\n", claudetest.StandIn(t, claudetest.Recorded("waiting").Hang())) +
		gated("killed") + gated("frozen") + gated("cut") + gated("finished")
	witness := newMachine(t, db, config).up("serve")
	lost := map[string]*machine{}
	for _, label := range []string{"killed", "frozen", "cut", "finished"} {
		lost[label] = newMachine(t, db, config).begin(label)
	}
	witness.submit("agent")
	witness.Until("the agent may be spending", func() bool { return len(witness.show("agent").Attempts) > 0 })

	lost["killed"].daemon.Kill()
	lost["frozen"].signal(syscall.SIGSTOP)
	lost["cut"].network.Cut()
	lost["finished"].network.Cut()
	lost["finished"].Write("go", "")
	struck := time.Now()
	for label, m := range lost {
		run := witness.Await(label, "failed: interrupted")
		rig.Equal(t, label+"'s process outlived its lease", m.Held("held"), false)
		rig.Equal(t, label+" was given up within 30 s", run.EndedAt.Sub(struck) < 30*time.Second, true)
	}
	witness.Until("the reservation is charged", func() bool { return witness.Status().Budget[0].Spent == job.Dollars(0.75) })
	// Reading as interrupted comes before being recorded so, which is what this waits for.
	for label := range lost {
		witness.daemon.AwaitOutput(`msg="failed: interrupted" job=` + label)
	}

	lost["frozen"].signal(syscall.SIGCONT)
	lost["cut"].network.Mend()
	lost["finished"].network.Mend()
	for _, label := range []string{"frozen", "cut", "finished"} {
		m := lost[label]
		m.daemon.AwaitOutput("Joined the fleet again")
		rig.Equal(t, label+"'s verdict", witness.show(label).Label(), "failed: interrupted")
		rig.Equal(t, label+" took a step", m.stepped(), label == "finished")
		if label == "finished" {
			rig.Contains(t, witness.show(label).Message+witness.OK("logs", label), `had ended there as "succeeded"`, "done")
		}
		m.Write("go", "")
		witness.Run(label, "succeeded")
	}
}

func TestVerdictsOutlastAnOutageLongerThanTheLease(t *testing.T) {
	fleettest.Slow(t)
	t.Parallel()
	db := fleettest.Start(t)
	config := gated("stays") + gated("restarts") + gated("runs") + "[jobs.tick]\nschedule = '* * * * * *'\ncommand = 'echo $ORCHESTRATOR_SLOT >> ticks'\nruns_on = 'witness'\n"
	witness := newMachine(t, db, config).up("serve", "--label", "witness")
	stays, restarts, runs := newMachine(t, db, config).begin("stays"), newMachine(t, db, config).begin("restarts"), newMachine(t, db, config).begin("runs")
	witness.AwaitFile("ticks")

	db.Crash()
	down := time.Now()
	for _, m := range []*machine{stays, restarts} {
		m.Write("go", "")
		m.daemon.AwaitOutput("Cannot record the verdict")
	}
	restarts.signal(syscall.SIGTERM)
	restarts.daemon.Wait()
	rig.Contains(t, restarts.Do("status").Stderr, "check that PostgreSQL is up")
	for _, m := range []*machine{witness, stays, runs} {
		m.daemon.AwaitOutput("lease has run out")
	}
	runs.Until("the run is stopped", func() bool { return !runs.Held("held") })
	witness.Until("the database's leases have run out too", func() bool { return time.Since(down) > 23*time.Second })
	for _, tick := range strings.Fields(witness.Read("ticks")) {
		if slot, err := time.Parse(time.RFC3339, tick); err != nil || slot.After(down) {
			t.Errorf("the slot %s started while the database was down", tick)
		}
	}

	db.Resume()
	restarts.up("worker", "--label", "restarts")
	for _, label := range []string{"stays", "restarts"} {
		witness.Await(label, "succeeded")
		rig.Contains(t, witness.OK("logs", label), "done")
	}
	runs.daemon.AwaitOutput("Joined the fleet again")
	rig.Contains(t, witness.show("runs").Message, "lease ran out")
	witness.Await("tick", "skipped: missed")
}

func TestARunByHandOutlastsARestartOfTheDatabase(t *testing.T) {
	t.Parallel()
	db := fleettest.Start(t)
	m := newMachine(t, db, "[jobs.j]\ncommand = "+rig.Act("print begun", "await go", "print done")+"\n")
	run := m.Start("run", "j")
	run.AwaitOutput("begun")
	follower := m.Start("logs", "j", "-f")
	follower.AwaitOutput("begun")
	db.Crash()
	run.AwaitOutput("Cannot reach the fleet's database")
	db.Resume()
	m.Write("go", "")
	for _, command := range []*rig.Background{run, follower} {
		rig.Equal(t, "exit code", command.Wait(), 0)
		rig.Contains(t, command.Output(), "done")
	}
}

func TestACommitWhoseAnswerIsLostTakesEffectOnce(t *testing.T) {
	t.Parallel()
	db := fleettest.Start(t)
	m := newMachine(t, db, "[jobs.j]\ncommand = 'echo ran >> runs'\n").up("serve")
	// The first is in the definition that admission stores, the second in a verdict.
	for i, sent := range []string{`"overlap":`, `"exit_code":0`} {
		m.network.LoseAnswer(sent)
		run := m.Run("j", "succeeded")
		m.Until("the answer is lost", m.network.Lost)
		rig.Equal(t, "runs", m.Read("runs"), strings.Repeat("ran\n", i+1))
		rig.Equal(t, "its message", m.show(run.ID).Message, "")
	}
	m.OK("stop")
	m.daemon.Wait()
	rig.Equal(t, "the last verdict's message", m.show("j").Message, "")
}
