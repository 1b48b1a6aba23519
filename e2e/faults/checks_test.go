//go:build linux

package faults_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

// The promises.
const (
	greenIsDone     = "Green means done"
	budgetsHold     = "Budgets hold"
	nothingOutlives = "Nothing outlives its run"
	accounted       = "Every slot is accounted for"
	onlyItsTable    = "An agent gets only what its table says"
)

func (l *load) broken(promise, format string, args ...any) {
	l.T.Helper()
	l.T.Errorf("BROKEN: %s: %s", promise, fmt.Sprintf(format, args...))
}

// judge compares the product's history with what others saw: the journal that
// its children wrote, the receiver, the folders and /proc.
func (l *load) judge(from, until time.Time) {
	history := l.History("")
	runs, verdicts := map[string]*job.Run{}, map[string]int{}
	for _, r := range history {
		runs[r.ID] = r
		verdicts[r.Label()]++
	}
	l.T.Logf("%d records: %v", len(history), verdicts)
	journal := map[string][][]string{}
	var money [][]string
	for line := range strings.Lines(l.Read("journal")) {
		words := strings.Fields(line)
		if journal[words[0]] = append(journal[words[0]], words[1:]); words[0] == "bill" || words[0] == "cap" {
			money = append(money, words)
		}
	}
	l.checkGreen(history, journal["done"])
	l.checkStarts(runs, journal["start"])
	l.checkSlots(history, from, until)
	l.checkTasks(runs, journal["start"])
	l.checkMoney(runs, money)
	l.checkEvents(runs)
	l.checkAgents()
	l.checkLeftovers()
	l.checkDatabase()
	l.checkLogs()
}

func (l *load) checkGreen(history []*job.Run, done [][]string) {
	finished := map[string]bool{}
	for _, words := range done {
		finished[words[0]] = true
	}
	for _, r := range history {
		switch {
		case r.Status == job.Succeeded && !finished[r.ID]:
			l.broken(greenIsDone, "run %s of %s succeeded, and never finished its work", r.ID, r.Job)
		case r.Status == job.Failed && (r.Reason == "" || r.Message == ""):
			l.broken(greenIsDone, "run %s of %s failed, and does not say why", r.ID, r.Job)
		}
	}
}

func (l *load) checkStarts(runs map[string]*job.Run, starts [][]string) {
	first := map[string]string{}
	for _, words := range starts {
		id, slot, r := words[0], words[1]+" at "+words[2], runs[words[0]]
		at, _ := time.Parse(time.RFC3339, words[2])
		if r == nil || r.StartedAt == nil || r.Job != words[1] || r.Slot.Unix() != at.Unix() {
			l.broken(accounted, "run %s of %s started, and its record is %+v", id, slot, r)
			continue
		}
		if r.Trigger != job.TriggerSchedule && r.Trigger != job.TriggerCatchUp {
			slot = id
		}
		if first[slot] != "" && (first[slot] != id || len(r.Attempts) < 2) {
			l.broken(accounted, "%s started twice, as runs %s and %s", slot, first[slot], id)
		}
		first[slot] = id
	}
	l.T.Logf("%d starts seen by children", len(starts))
}

// checkSlots counts the records of every second.
func (l *load) checkSlots(history []*job.Run, from, until time.Time) {
	for _, name := range everySecond {
		records := map[int64]int{}
		for _, r := range history {
			if r.Job == name && (r.Trigger == job.TriggerSchedule || r.Trigger == job.TriggerCatchUp) {
				for earlier := range max(r.Missed, 1) {
					records[r.Slot.Unix()-int64(earlier)]++
				}
			}
		}
		for second := from.Unix() + 1; second < until.Unix(); second++ {
			if n := records[second]; n != 1 {
				l.broken(accounted, "the slot of %s at %s has %d records", name, time.Unix(second, 0).Format(time.TimeOnly), n)
			}
		}
	}
	l.T.Logf("%d slots", int64(len(everySecond))*(until.Unix()-from.Unix()-1))
}

func (l *load) checkTasks(runs map[string]*job.Run, starts [][]string) {
	startedBy := map[string][]string{}
	for _, words := range starts {
		if len(words) < 4 {
			l.broken(accounted, "run %s of %s started without its task, and is %s", words[0], words[1], runs[words[0]].Label())
			continue
		}
		startedBy[words[3]] = append(startedBy[words[3]], words[0])
	}
	outcomes := map[string][]*job.Run{}
	for _, r := range runs {
		outcomes[r.Task] = append(outcomes[r.Task], r)
	}
	filed := map[string]int{}
	for _, task := range l.tasks {
		places, _ := filepath.Glob(filepath.Join(l.inbox, "[df][oa]*", task+".*"))
		answers, _ := filepath.Glob(filepath.Join(l.inbox, "outbox", task+"*.json"))
		if len(places) != 1 || len(answers) != 1 || len(startedBy[task]) > 1 || len(outcomes[task+".md"]) == 0 {
			l.broken(accounted, "%s is in %v, has the answers %v and was started by %v", task, places, answers, startedBy[task])
			continue
		}
		folder := filepath.Base(filepath.Dir(places[0]))
		filed[folder]++
		succeeded := slices.ContainsFunc(outcomes[task+".md"], func(r *job.Run) bool { return r.Status == job.Succeeded })
		if succeeded != (folder == "done") || succeeded && len(startedBy[task]) == 0 {
			l.broken(greenIsDone, "%s is in %s, and was started by %v", task, folder, startedBy[task])
		}
	}
	l.T.Logf("%d tasks: %v", len(l.tasks), filed)
}

// checkMoney reads the bills and the caps in the order in which they came.
func (l *load) checkMoney(runs map[string]*job.Run, lines [][]string) {
	var limit, spent, total job.Money
	billed := map[string]job.Money{}
	for _, words := range lines {
		n, _ := strconv.ParseInt(words[len(words)-1], 10, 64)
		amount := job.Money(n)
		if words[0] == "cap" {
			limit = amount
			continue
		}
		billed[words[1]] += amount
		if total += amount; words[2] == "spender" {
			if spent += amount; spent > limit {
				l.broken(budgetsHold, "run %s took spender's bill to %s under a cap of %s", words[1], spent, limit)
			}
		}
	}
	for id, amount := range billed {
		if r := runs[id]; r == nil || r.Cost < amount || amount > spenderBudget {
			l.broken(budgetsHold, "run %s was billed %s, and its record is %+v", id, amount, r)
		}
	}
	var charged, ledger job.Money
	refused := 0
	for _, r := range runs {
		if charged += r.Cost; r.Status == job.Skipped && r.Reason == job.ReasonBudget {
			refused++
		}
	}
	db := l.database()
	defer db.Close() //nolint:errcheck // It wrote nothing.
	rig.Must(l.T, db.QueryRow("SELECT coalesce(sum(amount), 0) FROM ledger WHERE scope IN ('spender', 'editor')").Scan(&ledger))
	if ledger != charged || total == 0 {
		l.broken(budgetsHold, "the bills come to %d, the runs to %d and the ledger to %d micro-dollars", total, charged, ledger)
	}
	l.T.Logf("%d agent runs billed %s and charged %s; the cap refused %d", len(billed), total, charged, refused)
}

// unheard lists the runs that the receiver should have heard of and has not:
// each success, and the first of each streak of failures.
func (l *load) unheard(history []*job.Run) (missing []string) {
	heard, failing := map[string]bool{}, map[string]bool{}
	for _, e := range l.receiver.Events() {
		if e.Run != nil {
			heard[e.Run.ID] = true
		}
	}
	history = slices.DeleteFunc(slices.Clone(history), func(r *job.Run) bool { return r.Status != job.Succeeded && r.Status != job.Failed })
	slices.SortFunc(history, func(a, b *job.Run) int { return a.EndedAt.Compare(*b.EndedAt) })
	for _, r := range history {
		if !heard[r.ID] && (r.Status == job.Succeeded || !failing[r.Job] && slices.Contains(serial, r.Job)) {
			missing = append(missing, r.Job+" "+r.ID+" "+r.Label())
		}
		failing[r.Job] = r.Status == job.Failed
	}
	return missing
}

func (l *load) checkEvents(runs map[string]*job.Run) {
	events, distinct := l.receiver.Events(), map[string]bool{}
	for _, e := range events {
		if distinct[e.ID] = true; e.Run == nil {
			continue
		}
		if r := runs[e.Run.ID]; r == nil || r.Label() != e.Run.Label() {
			l.broken(accounted, "the receiver was told %q of run %s, and its record is %+v", e.Title, e.Run.ID, r)
		}
	}
	l.T.Logf("%d notifications, and %d repeats", len(distinct), len(events)-len(distinct))
}

func (l *load) checkAgents() {
	for _, standIn := range l.standIns {
		for _, start := range claudetest.Starts(standIn) {
			if len(start.Args) == 0 {
				continue // It was killed before it could say.
			}
			tools := strings.Split(start.Flag("tools"), ",")
			extra := slices.DeleteFunc(tools, func(tool string) bool { return slices.Contains([]string{"Read", "Glob", "Grep"}, tool) })
			if leaked := strings.Contains(fmt.Sprint(start), canary); leaked || len(extra) > 0 || start.Flag("permission-mode") != "dontAsk" {
				l.broken(onlyItsTable, "an agent that may only read had the further tools %q, mode %q and a variable that is not its own: %t",
					extra, start.Flag("permission-mode"), leaked)
				return
			}
		}
	}
}

// checkOutliving looks for an escaped process whose run the receiver has been told is over.
func (l *load) checkOutliving() {
	over := map[string]bool{}
	for _, e := range l.receiver.Events() {
		if e.Run != nil && e.Run.Status.Ended() {
			over[e.Run.ID] = true
		}
	}
	if left := matching(func(p proc) bool { return len(p.args) == 5 && p.args[3] == "escaped" && over[p.args[4]] }); len(left) > 0 {
		l.broken(nothingOutlives, "these live, and their runs have verdicts: %v", left)
	}
}

func (l *load) checkLeftovers() {
	if !waitFor(10*time.Second, func() bool { return len(descendants()) == 0 }) {
		l.broken(nothingOutlives, "these are left: %.1000s", fmt.Sprint(descendants()))
	}
	for _, pattern := range []string{".cache/orchestrator/scratch/*/*", "state/cleanup/*.json", "state/verdicts/*.json", "inbox/.running/*"} {
		if left, _ := filepath.Glob(filepath.Join(l.Home, pattern)); len(left) > 0 {
			l.broken(nothingOutlives, "these are left: %.1000s", fmt.Sprint(left))
		}
	}
	traces := l.Git("repo", "status", "--porcelain") + l.Git("repo", "for-each-ref", "--format=%(refname)") + l.Git("repo", "fsck", "--no-dangling")
	if worktrees := l.Git("repo", "worktree", "list"); traces != "refs/heads/main\n" || strings.Count(worktrees, "\n") != 1 {
		l.broken(nothingOutlives, "the clone has changed:\n%s%s", traces, worktrees)
	}
}

func (w *world) checkDatabase() {
	db := w.database()
	defer db.Close() //nolint:errcheck // It wrote nothing.
	var answer string
	if rig.Must(w.T, db.QueryRow("PRAGMA integrity_check").Scan(&answer)); answer != "ok" {
		w.T.Errorf("the database is damaged: %s", answer)
	}
}

// checkLogs finds the crashes that would otherwise pass for kills.
func (w *world) checkLogs() {
	logs, _ := filepath.Glob(w.Path("logs/*"))
	for _, path := range logs {
		if log, _ := os.ReadFile(path); strings.Contains(string(log), "DATA RACE") || strings.Contains(string(log), "\ngoroutine ") {
			w.T.Errorf("orchestrator crashed:\n%s", log)
		}
	}
}

// unrecovered lists the jobs that have not ended as they should since a time.
func (l *load) unrecovered(since time.Time) []string {
	want := map[string]string{"tick": "succeeded", "long": "succeeded", "edited": "succeeded", "editor": "succeeded", "slow": "failed: timeout"}
	recent, _ := rig.JSON[[]*job.Run](l.Rig, "history", "-n", "200")
	for _, r := range recent {
		if r.Slot.After(since) && r.Label() == want[r.Job] {
			delete(want, r.Job)
		}
	}
	return slices.Sorted(maps.Keys(want))
}

func (l *load) waitingTasks() []string {
	waiting, _ := filepath.Glob(filepath.Join(l.inbox, "*.md"))
	running, _ := filepath.Glob(filepath.Join(l.inbox, ".running", "*"))
	return append(waiting, running...)
}

func (w *world) liveRuns() (live []string) {
	for _, status := range []string{"queued", "running"} {
		runs, _ := rig.JSON[[]*job.Run](w.Rig, "history", "--status", status)
		for _, r := range runs {
			live = append(live, r.Job+" "+r.ID+" "+r.Message)
		}
	}
	return live
}
