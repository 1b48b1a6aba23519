package storetest

import (
	"bytes"
	"path/filepath"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/store"
)

func jobs(w *world) {
	cursor, standing := store.Cursor{Schedule: "s", Anchor: at(0), Handled: at(1)}, store.Standing{LastRun: "r", Streak: 2}
	w.write(func(tx *store.Tx) {
		tx.SetPaused("j", "why")
		tx.SetCursor("j", cursor)
		tx.SetStanding("j", standing)
		tx.SetPaused(store.All, "")
		for step, state := range map[string][]byte{"kept": {0, 255}, "dropped": {1}} {
			tx.SetStepState("j", step, state)
		}
		tx.SetStepState("j", "dropped", nil)
		tx.SetCredential(&store.Credential{Name: "key", Hold: &store.Hold{Job: "j"}})
		same(w, "marks", []bool{tx.Mark("m"), tx.Mark("m")}, []bool{true, false})
	})
	w.read(func(tx *store.Tx) {
		same(w, "cursors", tx.Cursors(), map[string]store.Cursor{"j": cursor})
		same(w, "standings", tx.Standings(), map[string]store.Standing{"j": standing})
		same(w, "pauses", tx.Pauses(), map[string]string{"j": "why"})
		same(w, "states", tx.StepStates("j"), map[string][]byte{"kept": {0, 255}})
		same(w, "a hold", tx.Credentials()["key"].Hold.Job, "j")
	})
}

func charge(tx *store.Tx, second int, jobName string, amount job.Money) {
	tx.Now = at(second)
	tx.Charge(jobName, amount)
	tx.AddSpend(store.Spend{Day: "2027-01-15", Job: jobName, Model: "m", Amount: amount, Estimated: 1})
}

func ledger(w *world) {
	w.write(func(tx *store.Tx) {
		charge(tx, 10, "a", 1)
		charge(tx, 20, "b", 5<<30)
		charge(tx, 20, "a", 10)
		charge(tx, 15, "a", 100) // The clock went back.
		same(w, "spent", []job.Money{tx.Spent(store.All, at(0)), tx.Spent("a", at(11)), tx.Spent("b", at(21)), tx.Spent("c", at(0))}, []job.Money{5<<30 + 111, 110, 0, 0})
		same(w, "figures", tx.Spending("2027-01-15")[0], store.Spend{Day: "2027-01-15", Job: "a", Model: "m", Amount: 111, Estimated: 3})
		tx.Now = at(20).Add(40 * 24 * time.Hour)
		tx.Forget()
		same(w, "what a monthly cap may still count", tx.Spent("a", at(0)), 111)
	})
}

func deliveries(w *world) {
	w.write(func(tx *store.Tx) {
		for _, id := range []string{"1", "2", "3"} {
			tx.Enqueue("phone", &job.Event{ID: id})
		}
		first := tx.NextDelivery("phone")
		first.Due, first.Error, first.Tries = nil, "gone \xff", 9
		tx.UpdateDelivery(first)
		same(w, "backlogs", tx.Backlogs(), []store.Backlog{{Notifier: "phone", Waiting: 2, GivenUp: 1, Error: "gone \xff"}})
		second := tx.NextDelivery("phone")
		same(w, "the order", first.Event.ID+second.Event.ID, "12")
		tx.Delivered(second)
		same(w, "once it works again", tx.Backlogs(), []store.Backlog{{Notifier: "phone", Waiting: 1}})
		tx.DropDeliveries("phone")
		same(w, "none", tx.NextDelivery("phone"), nil)
	})
}

func nodes(w *world) {
	w.write(func(tx *store.Tx) {
		same(w, "names", []string{tx.NameMachine("1", "host"), tx.NameMachine("2", "host"), tx.NameMachine("1", "host")}, []string{"host", "host-2", "host"})
		tx.SetNode(&store.Node{ID: "a", File: "copy", Labels: []string{"GPU"}, Expires: at(1)})
		tx.SaveDefinition("copy", map[string]string{})
		tx.Forget()
		n := tx.Nodes()[0]
		same(w, "a node", []bool{n.Live(at(0)), n.Live(at(1)), n.Has("gpu"), n.Has("cpu"), tx.HasDefinition("copy")}, []bool{true, false, true, false, true})
		tx.DeleteNode("a")
		same(w, "nodes left", len(tx.Nodes()), 0)
	})
}

func logs(w *world) {
	const far = 1 << 30
	w.must(w.store.WriteApart(w.Context(), func(tx *store.Tx) error {
		tx.AppendLog("r", 0, []byte("0123"))
		tx.AppendLog("r", 4, []byte("45"))
		tx.AppendLog("r", 4, []byte("4567\x00"))
		tx.AppendLog("r", 4, []byte("4"))
		tx.AppendLog("r", far/2, []byte("middle"))
		tx.AppendLog("r", far, []byte("tail"))
		tx.AppendLog("big", 0, bytes.Repeat([]byte("x"), store.MaxLogChunk))
		return nil
	}))
	w.read(func(tx *store.Tx) {
		same(w, "across rows", tx.Log("r", 2, 4), runlog.Chunk{Offset: 2, Size: far + 4, Data: []byte("2345")})
		same(w, "up to a gap", string(tx.Log("r", 0, 99).Data), "01234567\x00")
		same(w, "past the cap", tx.Log("r", 9, 99), runlog.Chunk{Offset: far, Dropped: far - 9, Size: far + 4, Data: []byte("tail")})
		same(w, "from the end", string(tx.Log("r", -2, 99).Data), "il")
		same(w, "beyond the end", tx.Log("r", 2*far, 99), runlog.Chunk{Offset: far + 4, Size: far + 4})
		same(w, "a full row's last byte", string(tx.Log("big", -1, 99).Data), "x")
		same(w, "no log", tx.Log("none", -5, 99), runlog.Chunk{})
	})
}

func importing(w *world) {
	source, err := store.OpenSQLite(w.Context(), filepath.Join(w.TempDir(), "history.db"))
	w.must(err)
	defer source.Close() //nolint:errcheck // The test is over.
	merge := func(change func(tx *store.Tx)) (spent job.Money) {
		var books *store.Books
		w.must(source.Write(func(tx *store.Tx) error { change(tx); books = tx.Books(); return nil }))
		w.write(func(tx *store.Tx) { spent, _ = tx.Merge(books, "here") })
		return spent
	}
	w.write(func(tx *store.Tx) {
		charge(tx, 20, "a", 100)
		tx.SetStanding("a", store.Standing{LastRun: "ours", LastEnded: at(20)})
		tx.SetStepState("a", "both", []byte("ours"))
	})
	same(w, "the first time", merge(func(tx *store.Tx) {
		charge(tx, 10, "a", 1)
		charge(tx, 30, "a", 10)
		tx.SetStanding("a", store.Standing{LastRun: "theirs", LastEnded: at(10), Session: "s", SessionMachine: "there"})
		tx.SetStepState("a", "both", []byte("theirs"))
		tx.SetStepState("a", "only", []byte("theirs"))
		tx.SetPaused("a", "why")
		tx.Enqueue("phone", &job.Event{ID: "1"})
	}), 11)
	w.write(func(tx *store.Tx) {
		same(w, "the pause", tx.Paused("a"), "why")
		tx.SetPaused("a", "")
	})
	same(w, "again", merge(func(*store.Tx) {}), 0)
	same(w, "after more spend", merge(func(tx *store.Tx) { charge(tx, 40, "a", 1000) }), 1000)
	w.read(func(tx *store.Tx) {
		same(w, "spent", []job.Money{tx.Spent(store.All, at(0)), tx.Spent("a", at(15)), tx.Spent("a", at(25)), tx.Spending("")[0].Amount}, []job.Money{1111, 1110, 1010, 1111})
		same(w, "the standing", tx.Standing("a"), store.Standing{LastRun: "ours", LastEnded: at(20), Session: "s", SessionMachine: "here"})
		same(w, "states", tx.StepStates("a"), map[string][]byte{"both": []byte("ours"), "only": []byte("theirs")})
		same(w, "a lifted pause", tx.Paused("a"), "")
		same(w, "notifications", tx.Backlogs(), []store.Backlog{{Notifier: "phone", Waiting: 1}})
	})
}
