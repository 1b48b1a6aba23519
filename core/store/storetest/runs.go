package storetest

import (
	"encoding/json"
	"fmt"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

func runIsKeptWhole(w *world) {
	r := record("abc", "j", job.Running)
	r.Claim, r.Owner, r.Definition, r.Bytes, r.Task, r.Machine, r.Dir = "slot:1", "me", "d", 5<<30, "t.md", "m", "/d"
	r.Message, r.Remedy, r.ExitCode, r.Result, r.Output = "m", "r", new(0), "done ✓", json.RawMessage(`{"a":1}`)
	r.Cost, r.CostEstimated, r.Turns, r.SessionID, r.Missed, r.Parent, r.Continued = 9<<31, true, 3, "s", 2, "p", "c"
	r.Attempts = []job.Attempt{{Cause: job.CauseFirst, StartedAt: at(1), Cost: 1}, {Cause: job.CauseRetry, StartedAt: at(2)}}
	r.Steps, r.Links = []job.StepRecord{{Name: "git.diff", StartedAt: at(1)}}, []job.Link{{Title: "t", URL: "u"}}
	r.Ticket = store.Ticket{Bound: true, Prompt: "p", Reserved: 7, Locks: []string{"/d"}, NotBefore: at(5)}
	w.write(func(tx *store.Tx) { same(w, "saved", tx.Insert(r) && tx.Update(r, job.Running), true) })
	w.store = w.open()
	w.read(func(tx *store.Tx) {
		same(w, "by id", tx.Run("abc"), r)
		same(w, "by claim", tx.Claimed("j", "slot:1"), r)
		same(w, "a missing run", tx.Run("abd"), nil)
	})
	r.Status, r.EndedAt = job.Succeeded, new(at(9))
	w.write(func(tx *store.Tx) {
		tx.Update(r, job.Running)
		tx.AppendLog(r.ID, 0, []byte("log"))
		tx.SaveDefinition("d", map[string]string{"a": "b"})
		tx.SaveDefinition("unused", map[string]string{})
		tx.Forget()
		same(w, "the ticket of an ended run", tx.Run("abc").Ticket, store.Ticket{})
		same(w, "its definition", tx.Definition("d"), map[string]string{"a": "b"})
		same(w, "one that no run has", tx.HasDefinition("unused"), false)
		same(w, "the size counts its files", tx.Size() > 5<<30, true)
		tx.Delete(r)
		same(w, "what is left", []int64{tx.Size(), tx.LogSize(r.ID)}, []int64{0, 0})
	})
}

func anyText(w *world) {
	for i, text := range []string{"caf\xe9.md", "a\x00b", "\x01\"q\"", "'; DROP TABLE runs; -- ? $1", "日本語"} {
		r := record(fmt.Sprint("id", i), "j", job.Failed)
		r.Task, r.Claim, r.Result = text, text, "a\x00b"
		w.write(func(tx *store.Tx) { tx.Insert(r) })
		w.read(func(tx *store.Tx) {
			if got := tx.Claimed("j", text); got == nil || got.Task != text || got.Claim != text || got.Result != r.Result {
				w.Errorf("%q came back as %+v", text, got)
			}
			same(w, "by task", ids(tx.History(store.Filter{Job: "j", Task: text, Limit: 9})), r.ID)
			same(w, "as a prefix", ids(tx.WithPrefix(text, 2)), "")
		})
	}
}

func claimOnce(w *world) {
	w.write(func(tx *store.Tx) {
		var taken []bool
		for i, claim := range [][2]string{{"a", "slot:1"}, {"a", "slot:1"}, {"b", "slot:1"}, {"a", ""}, {"a", ""}} {
			r := record(fmt.Sprint(i), claim[0], job.Queued)
			r.Claim = claim[1]
			taken = append(taken, tx.Insert(r))
		}
		same(w, "inserted", taken, []bool{true, false, true, true, true})
	})
}

func verdictIsFinal(w *world) {
	r := record("a", "j", job.Running)
	w.write(func(tx *store.Tx) {
		tx.Insert(r)
		first, late := *r, *r
		first.Status, first.EndedAt = job.Failed, new(at(3))
		late.Status, late.EndedAt, late.Steps = job.Succeeded, new(at(4)), []job.StepRecord{{Name: "late"}}
		same(w, "updates", []bool{tx.Update(&first, job.Running), tx.Update(&late, job.Running)}, []bool{true, false})
		same(w, "the run", tx.Run("a"), &first)
	})
}

func liveRuns(w *world) {
	w.write(func(tx *store.Tx) {
		same(w, "any queued", tx.AnyQueued(), false)
		for i, status := range []job.Status{job.Running, job.Queued, job.Succeeded, job.Running, job.Queued} {
			r := record(fmt.Sprint(i), []string{"a", "b"}[i/3], status)
			if status != job.Queued {
				r.Owner, r.Machine = "owner"+r.Job, "machine"+r.Job
			}
			tx.Insert(r)
		}
		tx.AskToStop("0", job.Verdict{Status: job.Canceled})
		tx.AskToStop("0", job.Verdict{Status: job.Failed})
	})
	w.read(func(tx *store.Tx) {
		queued, running := tx.CountLive("a")
		same(w, "counts", []int{queued, running, tx.CountRunning(job.KindCommand, "machineb"), len(tx.Running(job.KindCommand)), len(tx.Owners())}, []int{1, 1, 1, 2, 2})
		same(w, "lists", []string{ids(tx.Live()), ids(tx.LiveOf("b")), ids(tx.Owned("ownera")), ids(tx.Running(job.KindAgent))}, []string{"0 1 3 4", "3 4", "0", ""})
		same(w, "the first request to stop", tx.Stops("ownera"), map[string]job.Verdict{"0": {Status: job.Canceled}})
		same(w, "another's requests", len(tx.Stops("ownerb")), 0)
		same(w, "any queued", tx.AnyQueued(), true)
		line := tx.Line(job.KindCommand, 0, 9)
		same(w, "the line", len(line), 2)
		same(w, "its second", tx.Waiting(tx.Line(job.KindCommand, line[0].Seq, 9)[0]).ID, "4")
	})
}

func history(w *world) {
	w.write(func(tx *store.Tx) {
		for i, status := range []job.Status{job.Succeeded, job.Failed, job.Succeeded, job.Failed, job.Running, job.Skipped} {
			tx.Insert(record([]string{"aa2", "aaz", "ab", "b7", "ba", "zz"}[i], []string{"x", "y"}[i/3], status))
		}
	})
	w.read(func(tx *store.Tx) {
		for want, filter := range map[string]store.Filter{
			"zz ba b7 ab": {}, "ab aaz aa2": {Job: "x"}, "b7 aaz": {Status: job.Failed}, "ab aa2": {Job: "x", Status: job.Succeeded},
			"b7": {Job: "y", Status: job.Failed}, "ba": {Status: job.Running}, "aaz aa2": {Before: tx.Run("ab").Seq},
		} {
			filter.Limit = 4
			same(w, fmt.Sprintf("%+v", filter), ids(tx.History(filter)), want)
		}
		same(w, "a prefix", ids(tx.WithPrefix("aa", 9)), "aa2 aaz")
		same(w, "the oldest that have ended", ids(tx.Oldest(tx.Run("ab").Seq, 9)), "b7 zz")
	})
}
