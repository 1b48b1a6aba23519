//go:build linux

package fleet_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/fleet"
	"example.com/orchestrator/core/fleet/fleettest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

func TestAJobRunsWhereItsLabelIsAndIsSeenFromAnywhere(t *testing.T) {
	t.Parallel()
	db := fleettest.Start(t)
	config := `
[jobs.render]
runs_on = "GPU"
command = "echo $TOKEN > token; echo begun; seq 200000; while [ ! -e go ]; do sleep 0.05; done; echo finished"
env = { TOKEN = { secret = "token" } }
[jobs.quick]
runs_on = "gpu"
command = "echo quick"
[jobs.next]
follows = "quick"
runs_on = "office"
command = "cat > followed"
[jobs.tick]
schedule = "* * * * * *"
command = "true"
`
	office, gpu, laptop := newMachine(t, db, config), newMachine(t, db, config), newMachine(t, db, config)
	gpu.Feed("the-workers-own", "secret", "set", "token")
	refused := laptop.Do("run", "quick")
	rig.Contains(t, refused.Stderr, "No live worker can take it", "--label gpu")
	rig.Equal(t, "exit code", refused.Code, 1)
	laptop.submit("render")
	rig.Contains(t, laptop.OK("status"), `1 queued. No live worker can take it: none has the label "GPU"`)

	gpu.up("worker", "--label", "gpu")
	follower := laptop.Start("logs", "render", "-f")
	follower.AwaitOutput("200000")
	rig.Contains(t, laptop.OK("status"), "No machine is scheduling")
	rig.Equal(t, "slots that a worker claimed", len(laptop.History("tick")), 0)
	rig.Equal(t, "the secret", gpu.Read("token"), "the-workers-own\n")
	gpu.Write("go", "")
	rig.Equal(t, "logs -f", follower.Wait(), 0)
	rig.Equal(t, "lines followed", strings.Count(follower.Output(), "\n") >= 200002 && strings.Contains(follower.Output(), "200000\nfinished\n"), true)

	office.up("serve", "--label", "office")
	laptop.Await("tick", "succeeded")
	for _, from := range []*machine{laptop, office} {
		rig.Equal(t, "where it ran", from.Run("quick", "succeeded").Machine, gpu.name())
	}
	rig.Equal(t, "where its follower ran", laptop.Await("next", "succeeded").Machine, office.name())
	rig.Contains(t, office.Read("followed"), `"log_tail": "quick\n"`)

	_ = os.Remove(gpu.Path("go"))
	office.submit("render")
	office.Await("render", "running")
	laptop.OK("cancel", "render")
	office.Await("render", "canceled")
	for _, command := range [][]string{{"why", "render"}, {"cost"}, {"pause"}, {"unpause"}} {
		laptop.OK(command...)
	}

	// A broken file must not send a reader to an empty history of its own.
	laptop.Config("jobs = [")
	rig.Equal(t, "runs read with a broken file", len(laptop.History("quick")), 2)

	engine, err := core.Open(core.Options{Config: office.Path("schedules.toml"), StateDir: office.Status().StateDir, Reading: true, Fleet: fleet.Open})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close() //nolint:errcheck // It only read.
	points, err := engine.Report().Points(t.Context(), "quick", 9)
	if _, failure := engine.Report().Timeline(t.Context(), []string{"quick", "tick"}); err != nil || failure != nil || len(points) != 2 {
		t.Errorf("the dashboard's queries: %v, %v, %v", points, err, failure)
	}
}

const secretSteps = `
[jobs.check]
command = "true in-the-command"
env = { A = "in-env" }
before = [{ command = "echo data # in-a-step", cleanup = "true in-a-cleanup" }]
after = [{ command = ["sh", "-c", "exit 3 # <in-a-failing-step>"] }]
[jobs.lookup]
command = "true"
env = { A = { command = "false in-a-lookup" } }
[jobs.told]
follows = { job = "check", on = "failure" }
runs_on = "nowhere"
command = "true"
[jobs.agent]
dir = "."
prompt = "Go."
before = [{ command = "echo data # <in-an-agents-step>" }]
[notify.hook]
url = { command = "false in-a-notifier" }
`

func lacksCommands(t *testing.T, db *fleettest.Server) {
	t.Helper()
	dump := db.Dump()
	rig.Contains(t, dump, "after[1]", "before[1]", "gave no value")
	rig.Lacks(t, dump, "in-the-command", "in-env", "in-a-", "in-an-", db.Password, "sk-ant")
}

func TestTheDatabaseHoldsNoCommands(t *testing.T) {
	t.Parallel()
	db := fleettest.Start(t)
	m := newMachine(t, db, secretSteps)
	m.StandIn(claudetest.Recorded("answer"))
	rig.Contains(t, m.Run("check", "failed: step_failed").Message, "The step after[1] exited with code 3")
	m.Run("lookup", "failed: start_failed")
	m.Run("agent", "succeeded")
	rig.Contains(t, m.OK("logs", "agent"), "before[1]", claudetest.Answer)
	rig.Lacks(t, m.OK("why", "check"), "has been edited")
	lacksCommands(t, db)
}

func TestImportCarriesAHistoryOverOnce(t *testing.T) {
	t.Parallel()
	db := fleettest.Start(t)
	config := secretSteps + `
[jobs.count]
command = "seq 100000"
before = [{ command = "echo x >> $ORCHESTRATOR_STATE_FILE; cp $ORCHESTRATOR_STATE_FILE state" }]
`
	old, other := newMachine(t, db, config), newMachine(t, db, config)
	old.Config(config)
	old.StandIn(claudetest.Recorded("answer"))
	daemon := old.Serve("--label", "nowhere")
	old.OK("pause", "lookup")
	old.Run("check", "failed: step_failed")
	old.Await("told", "succeeded")
	old.Run("lookup", "failed: start_failed")
	counted, paid := old.Run("count", "succeeded"), old.Run("agent", "succeeded")
	before, waiting := old.History(""), old.Status().Notifications[0]
	newest := other.Run("count", "succeeded")

	rig.Contains(t, old.Do("fleet", "import").Stderr, "names no fleet")
	old.Config(config + fleetTable)
	rig.Contains(t, old.Do("fleet", "import").Stderr, "still in use")
	old.OK("stop")
	daemon.Wait()
	rig.Contains(t, old.Do("run", "told").Stderr, "orchestrator fleet import")
	got, _ := rig.JSON[core.Imported](old.Rig, "fleet", "import")
	rig.Equal(t, "imported", got, core.Imported{Runs: len(before), LogBytes: got.LogBytes, Spent: paid.Cost, Notifications: waiting.Waiting + waiting.GivenUp})
	rig.Contains(t, old.OK("fleet", "import"), "has all of this history")

	after := other.History("")
	if !slices.EqualFunc(after, append([]*job.Run{newest}, before...), func(a, b *job.Run) bool {
		return a.ID == b.ID && a.Label() == b.Label() && a.Cost == b.Cost && a.Result == b.Result && len(a.Steps) == len(b.Steps) && len(a.Attempts) == len(b.Attempts)
	}) {
		t.Errorf("the fleet's history is\n%s", other.OK("history"))
	}
	rig.Equal(t, "lines of a log", strings.Count(other.OK("logs", counted.ID), "\n"), 100000)
	status := other.Status()
	rig.Equal(t, "spent", status.Budget[0].Spent, paid.Cost)
	rig.Equal(t, "paused", status.Jobs[1].Paused != "", true)
	lacksCommands(t, db)
	rig.Lacks(t, old.Do("run", "count").Stderr, "fleet import")
	rig.Equal(t, "step state", old.Read("state"), "x\nx\n")
}

func TestDifferingCopiesAreReportedAndDoNotFight(t *testing.T) {
	t.Parallel()
	db := fleettest.Start(t)
	const yearly, only = "[jobs.j]\ncommand = 'true'\nschedule = '@yearly'\n", "[jobs.only]\ncommand = 'true'\nschedule = '* * * * * *'\n"
	often := strings.Replace(yearly, "@yearly", "* * * * * *", 1)
	a := newMachine(t, db, yearly+only).up("serve")
	b := newMachine(t, db, often).up("serve")
	rig.Contains(t, a.OK("status"), "The file differs on "+b.name())
	ticks := len(a.History("only"))
	a.Until("a job that one copy has goes on", func() bool { return len(a.History("only")) > ticks+2 })
	rig.Equal(t, "runs under a schedule that is not yet in force", len(a.History("j")), 0)

	// Once no scheduler has the old schedule, the other copy's is in force.
	a.OK("stop")
	b.Await("j", "succeeded")
	a.Config(often)
	a.up("serve")
	a.awaitStatus("differs", false)

	abroad := newMachine(t, db, often)
	abroad.Setenv("TZ=Pacific/Chatham")
	rig.Contains(t, abroad.Do("serve").Stderr, "time zone", "timezone = ")
}

func TestAConversationStaysOnItsMachine(t *testing.T) {
	t.Parallel()
	db := fleettest.Start(t)
	config := fmt.Sprintf("claude = %q\n[jobs.chat]\ndir = '.'\nprompt = 'Go.'\nsession = 'keep'\n", claudetest.StandIn(t, claudetest.Recorded("answer")))
	home := newMachine(t, db, config).up("worker")
	name := home.Run("chat", "succeeded").Machine
	other := newMachine(t, db, config).up("serve")
	rig.Equal(t, "the next run's machine", other.Run("chat", "succeeded").Machine, name)
	resumed, _ := rig.JSON[*job.Run](other.Rig, "resume", "chat")
	rig.Equal(t, "the resumed run's machine", resumed.Machine, name)
	home.OK("stop")
	home.daemon.Wait()
	rig.Contains(t, other.Do("run", "chat").Stderr, "is on "+name+", which is not up")
}

func TestAnInboxBelongsToItsMachine(t *testing.T) {
	t.Parallel()
	db := fleettest.Start(t)
	const config = "[jobs.j]\ninbox = 'in'\ncommand = 'cat >> done'\n"
	other, owner := newMachine(t, db, config).up("serve"), newMachine(t, db, config).up("worker")
	other.OK("pause")
	owner.Write("in/1.txt", "first")
	other.Await("j", "queued")
	owner.Write("in/2.txt", "second")
	other.OK("cancel", "j")
	other.OK("unpause")
	rig.Equal(t, "its machine", other.Await("j", "succeeded").Machine, owner.name())
	rig.Equal(t, "the tasks done", owner.Read("done")+other.Read("done"), "second")
}

func TestEveryRunIsPrunedWithItsLog(t *testing.T) {
	t.Parallel()
	db := fleettest.Start(t)
	const config = "retain = '1d'\n[jobs.j]\ncommand = 'echo printed-$ORCHESTRATOR_RUN'\n"
	gone, m := newMachine(t, db, config), newMachine(t, db, config)
	first, second, last := gone.Run("j", "succeeded"), m.Run("j", "succeeded"), m.Run("j", "succeeded")
	db.Exec("UPDATE runs SET slot = slot - 2 * 86400000, ended_at = ended_at - 2 * 86400000")
	m.up("serve")
	m.Until("old runs are pruned", func() bool { return len(m.History("j")) == 1 })
	rig.Lacks(t, db.Dump(), first.ID, second.ID)
	rig.Contains(t, m.OK("logs", "j"), "printed-"+last.ID)
}

func TestAnotherDatabaseCostsNoKeptFile(t *testing.T) {
	t.Parallel()
	m := newMachine(t, fleettest.Start(t), `
[jobs.j]
command = "echo work > patch"
after = [{ command = '''echo '{"files": ["patch"]}' > $ORCHESTRATOR_RESULT_FILE''' }]
`)
	kept := m.Run("j", "succeeded").Files[0].Path
	m.Feed(m.network.URL+"&search_path=mistyped", "secret", "set", "database")
	m.up("serve").Run("j", "succeeded")
	m.OK("stop")
	m.daemon.Wait()
	if _, err := os.Stat(kept); err != nil {
		t.Error(err)
	}
	rig.Contains(t, m.daemon.Output(), "this database does not know it")
}

func TestOneMachineMeetsNoneOfIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "[jobs.j]\ncommand = 'true'\n")
	r.Run("j", "succeeded")
	rig.Lacks(t, r.OK("status")+r.OK("status", "--json"), `"fleet"`, "MACHINE")
	rig.Contains(t, r.Do("worker").Stderr, "a worker needs a fleet")
}
