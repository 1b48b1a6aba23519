package report

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/runner"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/store"
)

// inquiry is a history at noon, with a daemon up.
type inquiry struct {
	*Reader
	t   *testing.T
	now time.Time
}

const agentJob = "timezone = 'UTC'\n[jobs.a]\ndir = '.'\nprompt = 'Look.'\n"

func newInquiry(t *testing.T, source string) *inquiry {
	dir := t.TempDir()
	db, err := store.OpenSQLite(t.Context(), filepath.Join(dir, "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	file, err := config.Parse(filepath.Join(dir, config.Name), source, config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	q := &inquiry{t: t, now: time.Date(2030, 3, 4, 12, 0, 0, 0, time.UTC), Reader: &Reader{
		Store: db, File: file, Daemon: &Daemon{}, Setup: &setup.Setup{Runner: &runner.Runner{Logs: runlog.Dir(dir)}},
		Alive: func(*store.Tx, string) bool { return true },
		Place: &queue.Place{Unfit: func() string { return "" }, Needs: func(*config.File, *job.Job, job.Billing) queue.Needs { return queue.Needs{Credential: "key"} }},
	}}
	db.Now = func() time.Time { return q.now }
	return q
}

func (q *inquiry) write(change func(*store.Tx)) {
	if err := q.Store.Write(func(tx *store.Tx) error { change(tx); return nil }); err != nil {
		q.t.Fatal(err)
	}
}

// record adds a run of the job a, unless it names another.
func (q *inquiry) record(r store.Record, log ...job.Entry) string {
	if r.ID, r.Kind, r.Slot = job.NewID(), job.KindAgent, q.now; r.Job == "" {
		r.Job = "a"
	}
	if r.Status != job.Queued && r.Status != job.Skipped {
		r.StartedAt = &q.now
	}
	if r.Status.Ended() {
		r.EndedAt = &q.now
	}
	q.write(func(tx *store.Tx) { tx.Insert(&r); tx.Update(&r, r.Status) })
	w := q.Setup.Logs.Append(r.ID)
	defer func() { _ = w.Close() }()
	for _, entry := range log {
		_ = json.NewEncoder(w).Encode(entry)
	}
	return r.ID
}

func (q *inquiry) ask(ref string) *Why {
	q.t.Helper()
	w, err := q.Why(q.t.Context(), ref)
	if err != nil {
		q.t.Fatal(err)
	}
	return w
}

func (q *inquiry) says(found []Finding, parts ...string) {
	q.t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(found), part) {
			q.t.Errorf("%q is missing from %v", part, found)
		}
	}
}

func endedFor(reason job.Reason) store.Record {
	return store.Record{Run: job.Run{Verdict: job.Fail(reason, "It ended."), Turns: 40, Cost: 80 * job.Cent, Attempts: []job.Attempt{{}}}}
}

func TestEveryReasonHasAWhyAndARowInTheDocs(t *testing.T) {
	source, _ := os.ReadFile("../job/verdict.go")
	doc, _ := os.ReadFile("../../docs/troubleshooting.md")
	failing, skipping, _ := strings.Cut(string(source), "// Reasons for skipping.")
	failed, skipped, _ := strings.Cut(string(doc), "## A run was skipped")
	q, walked := newInquiry(t, agentJob), 0
	for status, in := range map[job.Status][2]string{job.Failed: {failing, failed}, job.Skipped: {skipping + `Reason = "budget"`, skipped}} {
		for _, match := range regexp.MustCompile(`Reason = "(\w+)"`).FindAllStringSubmatch(in[0], -1) {
			walked++
			id := q.record(store.Record{Run: job.Run{Verdict: job.Verdict{Status: status, Reason: job.Reason(match[1])}}})
			found := q.ask(id).Findings
			if len(found) != 1 || found[0].Message == "" || !regexp.MustCompile(`orchestrator [a-z]+`).MatchString(found[0].Remedy) ||
				regexp.MustCompile(`JOB|RUN|TABLE|ONWARD|resume`).MatchString(found[0].Remedy) {
				t.Errorf("%s: %s has no meaning with a command to try: %v", status, match[1], found)
			}
			if !strings.Contains(in[1], "\n| `"+match[1]+"` | ") {
				t.Errorf("docs/troubleshooting.md has no row for %s: %s", status, match[1])
			}
		}
	}
	if others := 3; walked != len(guides)-others {
		t.Errorf("%d reasons for %d guides", walked, len(guides))
	}
}

func TestTheLogDecidesTheAdvice(t *testing.T) {
	call := func(tool, input string, end job.Entry) []job.Entry {
		return []job.Entry{{Kind: job.EntryTool, Tool: tool, Call: "c", Text: "x", Input: input}, {Kind: end.Kind, Error: end.Error, Call: "c"}}
	}
	fine, file := job.Entry{Kind: job.EntryResult}, func(i int) string { return fmt.Sprintf(`{"file_path":"%d"}`, i) }
	for name, c := range map[string]struct {
		reason job.Reason
		turn   func(i int) []job.Entry
		advice Advice
		says   string
	}{
		"new files": {job.ReasonMaxTurns, func(i int) []job.Entry { return call("Read", file(i), fine) }, AdviceRaise, "max_turns = 80\nRaise budget_usd"},
		"edit and test": {job.ReasonBudget, func(i int) []job.Entry {
			return append(call("Edit", file(i), fine), call("Bash", `{"command":"npm test"}`, job.Entry{Kind: job.EntryResult, Error: true})...)
		}, AdviceRaise, "budget_usd = 2"},
		"one command, described anew": {job.ReasonMaxTurns, func(i int) []job.Entry {
			return call("Bash", fmt.Sprintf(`{"command":"npm test","description":"%d"}`, i), fine)
		}, AdviceNarrow, "Bash(x) 9 times"},
		"an edit and its undoing": {job.ReasonBudget, func(i int) []job.Entry { return call("Edit", file(i%2), fine) }, AdviceNarrow, "7 repeated"},
		"errors":                  {job.ReasonBudget, func(i int) []job.Entry { return call("Read", file(i), job.Entry{Kind: job.EntryResult, Error: true}) }, AdviceNarrow, "9 failed"},
		"denials":                 {job.ReasonMaxTurns, func(int) []job.Entry { return call("Read", file(0), job.Entry{Kind: job.EntryDenial}) }, AdviceAllow, "9 met a denial"},
		"retries":                 {job.ReasonBudget, func(int) []job.Entry { return []job.Entry{{Kind: job.EntryRetry}} }, AdviceRetry, "again 9 times"},
		"no calls":                {job.ReasonBudget, func(int) []job.Entry { return []job.Entry{{Kind: job.EntryText}} }, AdviceRaise, "less input"},
		"a call that hangs":       {job.ReasonTimeout, func(i int) []job.Entry { return call("Read", file(i), fine)[:1] }, AdviceRaise, "Read(x) had not returned"},
		"a long log": {job.ReasonMaxTurns, func(i int) []job.Entry {
			return append([]job.Entry{{Kind: job.EntryText, Text: strings.Repeat("x", 300<<10)}}, call("Read", file(i), fine)...)
		}, AdviceRaise, "Of 4 tool calls"},
	} {
		t.Run(name, func(t *testing.T) {
			var log []job.Entry
			for i := range 9 {
				log = append(log, c.turn(i)...)
			}
			q := newInquiry(t, agentJob)
			w := q.ask(q.record(endedFor(c.reason), log...))
			if q.says(w.Findings, c.says); w.Activity.Advice != c.advice || w.Activity.Partial != (name == "a long log") {
				t.Errorf("got %+v", w.Activity)
			}
		})
	}
	q := newInquiry(t, agentJob)
	if w := q.ask(q.record(endedFor(job.ReasonMaxTurns))); w.Activity != nil {
		t.Errorf("with no log it concludes %+v", w.Activity)
	}
}

func TestAFailureIsComparedWithTheSuccessBeforeIt(t *testing.T) {
	q := newInquiry(t, agentJob)
	run := func(v job.Verdict, version, model, turns string) string {
		settings := config.Snapshot(q.File.Jobs[0])
		settings["max_turns"] = turns
		q.write(func(tx *store.Tx) { tx.SaveDefinition(turns, settings) })
		return q.record(store.Record{Definition: turns, Run: job.Run{Verdict: v, Attempts: []job.Attempt{{CLIVersion: version, Model: model, Turns: 1}}}})
	}
	good, bad := run(job.Success(), "2.1.300", "m-1", "40"), run(job.Fail(job.ReasonNoResult, "No."), "2.1.328", "m-2", "3")
	run(job.Success(), "2.2.0", "m-3", "40")
	w := q.ask(bad[:8])
	q.says(w.Findings, "Claude Code: 2.1.300 → 2.1.328", "m-1 → m-2", "max_turns: 40 → 3", "max_turns: 3 → 40")
	if w.LastSuccess.ID != good || len(w.Changes) != 3 || len(w.Obstacles) != 0 {
		t.Errorf("got %+v", w)
	}
	q.says(q.ask(run(job.Fail(job.ReasonNoResult, "No."), "2.2.0", "m-3", "40")).Findings, "definition was the same")
}

func TestADenialHasItsRuleWhateverTheEnding(t *testing.T) {
	q := newInquiry(t, agentJob+"allow = ['Bash(ls)']\n")
	r := store.Record{Run: job.Run{Verdict: job.Success(), Denials: []job.Denial{{Tool: "Bash", Rule: `Bash(echo "a" && b)`}, {Tool: "Bash", Rule: "Bash(ls)"}, {Tool: "Edit"}}}}
	q.says(q.ask(q.record(r)).Findings, `the allow list of [jobs.a]:  'Bash(echo "a" && b)'`, "in allow now", "No allow rule")
}

func TestWhyAJobDoesNotRun(t *testing.T) {
	const nightly = agentJob + "schedule = '0 2 * * *'\n"
	const leader = "\n[jobs.b]\ncommand = 'x'\n"
	tx := func(change func(*store.Tx)) func(*inquiry) { return func(q *inquiry) { q.write(change) } }
	state := func(status job.Status, name string) store.Record {
		return store.Record{Run: job.Run{Job: name, Verdict: job.Verdict{Status: status}}}
	}
	for _, c := range []struct {
		want, source string
		arrange      func(*inquiry)
	}{
		{"", nightly, nil},
		{"no schedule, inbox or follows", agentJob, func(q *inquiry) { q.Daemon = nil }},
		{"enabled = false", nightly + "enabled = false", nil},
		{"daemon is not running", nightly, func(q *inquiry) { q.Daemon = nil }},
		{"daemon is stopping", nightly, func(q *inquiry) { q.Daemon.Stopping = true }},
		{"last good version", nightly, func(q *inquiry) { q.Broken = os.ErrInvalid }},
		{"until it is mended", nightly, func(q *inquiry) { q.Broken, q.Daemon, q.File = os.ErrInvalid, nil, &config.File{Zone: time.UTC} }},
		{"no longer in the file", leader, func(q *inquiry) { q.record(state(job.Succeeded, "a")) }},
		{"unpause a", nightly, tx(func(tx *store.Tx) { tx.SetPaused("a", "By hand.") })},
		{"Every job is paused", nightly, tx(func(tx *store.Tx) { tx.SetPaused(store.All, "By hand.") })},
		{"--label gpu", nightly + "runs_on = 'gpu'", nil},
		{"none has the label", agentJob + "inbox = 'in'\nruns_on = 'gpu'", func(q *inquiry) { q.Place.Fleet = true }},
		{"on hold (auth)", nightly, tx(func(tx *store.Tx) {
			tx.SetCredential(&store.Credential{Name: "key", Hold: &store.Hold{Verdict: job.Fail(job.ReasonAuth, "No."), Job: "a", Until: tx.Now.Add(time.Hour)}})
		})},
		{"", nightly, tx(func(tx *store.Tx) {
			tx.SetCredential(&store.Credential{Name: "another", Hold: &store.Hold{Verdict: job.Fail(job.ReasonUsageLimit, "No."), Job: "a", Until: tx.Now.Add(time.Hour)}})
		})},
		{"quota_percent", nightly, tx(func(tx *store.Tx) {
			tx.SetCredential(&store.Credential{Name: "key", Allowance: &job.Allowance{At: tx.Now, FiveHour: job.Quota{Percent: 90, ResetsAt: tx.Now.Add(time.Hour)}}})
		})},
		{"the daily cap of $20.00", nightly, tx(func(tx *store.Tx) { tx.Redate(); tx.Charge("b", 19*job.Dollar+1) })},
		{"nearly full", nightly, func(q *inquiry) { q.Place.Unfit = func() string { return "Full." } }},
		{"opens on Mon 4 Mar 23:00", agentJob + "inbox = 'in'\nwindow = '23:00-06:00'", nil},
		{"will be skipped", agentJob + "schedule = '@hourly'\nwindow = '23:00-06:00'", nil},
		{"", nightly + "window = '23:00-06:00'", nil},
		{"skipped while it runs", nightly, func(q *inquiry) { q.record(state(job.Running, "a")) }},
		{"max_agents = 1 gives is taken, by b", "max_agents = 1\n" + nightly, func(q *inquiry) { q.record(state(job.Running, "b")); q.record(state(job.Queued, "a")) }},
		{"b has not run yet", agentJob + "follows = 'b'" + leader, nil},
		{"b is still failing", agentJob + "follows = { job = 'b', on = 'failure' }" + leader, tx(func(tx *store.Tx) { tx.SetStanding("b", store.Standing{LastRun: "x", Failure: "x"}) })},
		{"An earlier run failed: timeout", nightly, func(q *inquiry) {
			id := q.record(endedFor(job.ReasonTimeout))
			q.record(state(job.Canceled, "a"))
			q.write(func(tx *store.Tx) { tx.SetStanding("a", store.Standing{Failure: id}) })
		}},
	} {
		t.Run(c.want, func(t *testing.T) {
			q := newInquiry(t, c.source)
			if c.arrange != nil {
				c.arrange(q)
			}
			w := q.ask("a")
			if q.says(w.Obstacles, c.want); len(w.Obstacles) != min(len(c.want), 1) {
				t.Errorf("obstacles: %v", w.Obstacles)
			}
			if c.want == "" && !strings.Contains(fmt.Sprint(w.Starts), "Tue 5 Mar 02:00 UTC, in 14h") {
				t.Errorf("starts: %v", w.Starts)
			}
		})
	}
}

func TestTheCommandThatOpensAConversationQuotesItsPaths(t *testing.T) {
	const name = `it's ’a’ $HOME \ "%" ;folder`
	if got, want := openLine(true, `C:\a b\claude.exe`, name, "", "1-a"), `Set-Location -LiteralPath 'it''s ’’a’’ $HOME \ "%" ;folder'; & 'C:\a b\claude.exe' --resume 1-a --fork-session`; got != want {
		t.Errorf("got %s", got)
	}
	if got := openLine(false, "claude", "/a\nb", "", "1-a"); got != "claude --resume 1-a --fork-session" {
		t.Errorf("got %s", got)
	}
	if runtime.GOOS == "windows" {
		return
	}
	dir := filepath.Join(t.TempDir(), name)
	program := filepath.Join(dir, "claude")
	_ = os.Mkdir(dir, 0o700)
	_ = os.WriteFile(program, []byte("#!/bin/sh\nprintf '%s|' \"$PWD\" \"$CLAUDE_CONFIG_DIR\" \"$@\""), 0o700)
	out, err := exec.Command("sh", "-c", openLine(false, program, dir, name, "1-a")).CombinedOutput()
	if string(out) != dir+"|"+name+"|--resume|1-a|--fork-session|" {
		t.Errorf("got %s, %v", out, err)
	}
}
