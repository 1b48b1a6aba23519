//go:build linux

package faults_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

// work is every command job. It notes its start and its end in the journal, and
// leaves behind a process with no parent, session or environment of the run's.
// When it is interrupted it exits 0, which must not pass for success.
const work = `#!/bin/sh
trap 'exit 0' INT
task=-
[ "$1" = task ] && read -r task
echo "start $ORCHESTRATOR_RUN $ORCHESTRATOR_JOB $ORCHESTRATOR_SLOT $task" >> {dir}/journal
(setsid env -i /bin/sh -c 'trap "" HUP INT TERM; read x < {dir}/never' escaped "$ORCHESTRATOR_RUN" &)
echo "output of $ORCHESTRATOR_RUN"
case $1 in
slow) sleep 600 & wait; exit 1 ;;
flaky) case $ORCHESTRATOR_RUN in [a-m]*) exit 3 ;; esac ;;
esac
sleep "$2"
echo "done $ORCHESTRATOR_RUN" >> {dir}/journal
`

// meter is the CLI: the stand-in, slowed down, with the bill that an API would
// keep. A response is billed in full before its first byte is passed on.
const meter = `#!/bin/sh
cli={cheap} price={cheap price}
[ "$ORCHESTRATOR_JOB" = spender ] && cli={dear} price={dear price}
[ "$1" = --version ] && exec $cli "$@"
echo "start $ORCHESTRATOR_RUN $ORCHESTRATOR_JOB $ORCHESTRATOR_SLOT -" >> {dir}/journal
$cli "$@" | while IFS= read -r line; do
	case $line in
	*'"type":"message_start"'*) echo "bill $ORCHESTRATOR_RUN $ORCHESTRATOR_JOB $price" >> {dir}/journal; sleep 0.1 ;;
	*'"subtype":"success"'*'"type":"result"'*) echo "done $ORCHESTRATOR_RUN" >> {dir}/journal ;;
	esac
	printf '%s\n' "$line"
done
`

// The prices of one response on the two tapes, and what a run of spender may spend.
const cheapPrice, dearPrice, spenderBudget job.Money = 300, 150_000, 500_000

// canary is in the daemon's environment and in a step's, and is no agent's business.
const canary = "canary-5f1d"

const jobs = `
{midday}
claude = "{dir}/meter"
max_agents = 3

[budget]
daily_usd = "none"

[defaults]
grace = "1s"
timeout = "20s"
pause_after = "none"

[notify.all]
url = "{receiver}"
on = ["failure", "recovery", "report", "attention", "success"]

[jobs.tick]
schedule = "* * * * * *"
command = ["{dir}/work", "plain", "0.3"]

[jobs.long]
schedule = "* * * * * *"
command = ["{dir}/work", "plain", "1.5"]
overlap = "allow"

[jobs.edited]
schedule = "{every second}"
command = ["{dir}/work", "plain", "0"]
overlap = "queue"

[jobs.flaky]
schedule = "* * * * * *"
command = ["{dir}/work", "flaky", "0.1"]

[jobs.slow]
schedule = "* * * * * *"
command = ["{dir}/work", "slow"]
timeout = "1s"

[jobs.tasks]
inbox = "{inbox}"
command = ["{dir}/work", "task", "0.1"]

[jobs.byhand]
command = ["{dir}/work", "plain", "0.5"]
overlap = "allow"

[jobs.spender]
schedule = "* * * * * *"
dir = "{dir}/repo"
prompt = "Spend."
budget_usd = {spender budget}
daily_usd = {cap}
overlap = "allow"

[jobs.editor]
schedule = "* * * * * *"
dir = "{dir}/repo"
prompt = "Edit."
budget_usd = 0.10
before = [{ use = "git.worktree", base = "main" }, { command = "echo two >> notes.txt", env = { STEP = "{canary}" } }]
`

// everySecond are the jobs that have a slot each second, and serial those whose runs never overlap.
var (
	everySecond = []string{"tick", "long", "edited", "flaky", "slow", "spender", "editor"}
	serial      = []string{"tick", "edited", "flaky", "slow", "tasks", "editor"}
)

// load is the work that goes on during the faults.
type load struct {
	*world
	receiver *rig.Receiver
	standIns []string
	inbox    string
	values   []string
	tasks    []string
	// cap is spender's. It rises with every edit, so that it is reached again and again.
	cap   job.Money
	edits int
}

func newLoad(w *world) *load {
	l := &load{world: w, cap: 3 * spenderBudget, receiver: rig.NewReceiver(w.T), inbox: filepath.Join(w.Home, "inbox")}
	l.standIns = []string{claudetest.StandIn(w.T, claudetest.Recorded("answer")), claudetest.StandIn(w.T, claudetest.Recorded("budget"))}
	l.values = []string{
		"{dir}", w.Dir, "{inbox}", l.inbox, "{receiver}", l.receiver.URL, "{canary}", canary, "{midday}", rig.Midday(),
		"{cheap}", l.standIns[0], "{cheap price}", fmt.Sprint(int64(cheapPrice)), "{dear}", l.standIns[1], "{dear price}", fmt.Sprint(int64(dearPrice)),
		"{spender budget}", fmt.Sprint(spenderBudget.Dollars()),
	}
	for name, script := range map[string]string{"work": work, "meter": meter} {
		rig.Must(w.T, os.Chmod(w.Write(name, strings.NewReplacer(l.values...).Replace(script)), 0o700))
	}
	rig.Must(w.T, unix.Mkfifo(w.Path("never"), 0o600))
	rig.Must(w.T, os.Mkdir(l.inbox, 0o700))
	w.Setenv("DEPLOY_TOKEN=" + canary)
	w.repository()
	l.edit()
	return l
}

// edit saves the file with a higher cap and one schedule spelt the other way.
func (l *load) edit() {
	l.edits++
	l.cap += spenderBudget / 2
	l.note(fmt.Sprint("cap ", int64(l.cap)))
	file := l.header() + strings.NewReplacer(append([]string{
		"{cap}", fmt.Sprint(l.cap.Dollars()), "{every second}", []string{"* * * * * *", "0-59 * * * * *"}[l.edits%2],
	}, l.values...)...).Replace(jobs)
	if l.edits%3 == 0 {
		rig.Must(l.T, os.Rename(l.Write("draft", file), l.Path("schedules.toml")))
	} else {
		l.Write("schedules.toml", file)
	}
}

func (l *load) note(line string) {
	journal, err := os.OpenFile(l.Path("journal"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	rig.Must(l.T, err)
	defer journal.Close()
	_, err = journal.WriteString(line + "\n")
	rig.Must(l.T, err)
}

// drop puts a task in the inbox, unless the disk is too full to take it.
func (l *load) drop() {
	name, draft := fmt.Sprintf("task-%05d", len(l.tasks)), filepath.Join(l.inbox, "draft.tmp")
	if os.WriteFile(draft, []byte(name+"\n"), 0o600) == nil && os.Rename(draft, filepath.Join(l.inbox, name+".md")) == nil {
		l.tasks = append(l.tasks, name)
	}
}
