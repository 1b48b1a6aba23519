package store

import (
	"cmp"
	"database/sql"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/job"
)

// FirstSeq is that of a fleet's first run. Imported runs go below it, so that
// they are the older ones whenever they arrive.
const FirstSeq = 1 << 40

// HistoryID tells this history from every other, but not from a copy of it.
func (tx *Tx) HistoryID() (id string) {
	tx.get("SELECT id FROM history", nil, &id)
	return id
}

// Imported returns how far a part of another history has been carried over.
func (tx *Tx) Imported(source, part string) (through int64) {
	tx.get("SELECT through FROM imports WHERE name = ?", args{source + " " + part}, &through)
	return through
}

// SetImported saves what Imported returns.
func (tx *Tx) SetImported(source, part string, through int64) {
	tx.exec("INSERT INTO imports (name, through) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET through = excluded.through", source+" "+part, through)
}

// After returns up to limit whole runs in any status, oldest first, after a Seq.
func (tx *Tx) After(after int64, limit int) []*Record {
	return tx.whole(tx.records("WHERE seq > ? ORDER BY seq LIMIT ?", after, int64(limit)))
}

// InsertImported adds another history's run, unless it is here. If both
// histories ran its slot, both runs are kept.
func (tx *Tx) InsertImported(r Record) bool {
	if tx.get("SELECT 1 FROM runs WHERE id = ?", args{r.ID}, new(int)) {
		return false
	}
	if !tx.Insert(&r) {
		r.Claim = ""
		tx.Insert(&r)
	}
	var seq int64
	tx.get("SELECT coalesce(max(seq), 0) + 1 FROM runs WHERE seq < ? AND seq <> ?", args{int64(FirstSeq), r.Seq}, &seq)
	tx.exec("UPDATE runs SET seq = ? WHERE seq = ?", seq, r.Seq)
	writeParts(tx, "attempts", seq, r.Attempts)
	writeParts(tx, "steps", seq, r.Steps)
	return true
}

// Books is all of a history but its runs.
type Books struct {
	Source      string
	Jobs        map[string]*JobBook
	Deliveries  []Delivery
	charges     []charge
	spend       []Spend
	credentials map[string]*Credential
	marks       map[string]int64
}

// JobBook is what is kept for one job, or for All.
type JobBook struct {
	Standing Standing
	cursor   Cursor
	paused   string
	states   map[string][]byte
}

type charge struct {
	scope      string
	at, amount int64
}

func (tx *Tx) charges() (all []charge) {
	var c charge
	tx.each("SELECT scope, at, amount FROM ledger ORDER BY scope, at, total", nil, func() { all = append(all, c) }, &c.scope, &c.at, &c.amount)
	return all
}

// Books reads this history's books, for another to Merge.
func (tx *Tx) Books() *Books {
	b := &Books{
		Source: tx.HistoryID(), Jobs: map[string]*JobBook{}, marks: map[string]int64{},
		charges: tx.charges(), spend: tx.Spending(""), credentials: tx.Credentials(),
	}
	var name, event string
	var at int64
	tx.each("SELECT name FROM jobs UNION SELECT job FROM step_states", nil, func() { b.Jobs[name] = nil }, &name)
	for name := range b.Jobs {
		b.Jobs[name] = &JobBook{tx.Standing(name), tx.Cursor(name), tx.Paused(name), tx.StepStates(name)}
	}
	tx.each("SELECT name, at FROM marks", nil, func() { b.marks[name] = at }, &name, &at)
	var d Delivery
	var due sql.NullInt64
	tx.each("SELECT seq, notifier, event, tries, due, error FROM deliveries ORDER BY seq", nil, func() {
		d.Event, d.Due = decode[job.Event](tx, event), instant(due)
		b.Deliveries = append(b.Deliveries, d)
	}, &d.Seq, &d.Notifier, &event, &d.Tries, &due, &d.Error)
	return b
}

// Merge adds to this history what it has not yet had of another's books, and
// returns the spend and the number of notifications that were new. machine is
// the name here of the machine that kept them.
func (tx *Tx) Merge(b *Books, machine string) (spent job.Money, notifications int) {
	first := tx.Imported(b.Source, "books") == 0
	tx.SetImported(b.Source, "books", 1)
	for name, book := range b.Jobs {
		tx.mergeJob(name, book, machine, first)
	}
	known := tx.Credentials()
	for name, c := range b.credentials {
		if first && known[name] == nil {
			if c.Hold != nil {
				c.Hold.Machine = machine
			}
			tx.SetCredential(c)
		}
	}
	for name, at := range b.marks {
		tx.exec("INSERT INTO marks (name, at) VALUES (?, ?) ON CONFLICT DO NOTHING", name, at)
	}
	for _, d := range b.Deliveries {
		if d.Seq > tx.Imported(b.Source, "deliveries") {
			tx.exec("INSERT INTO deliveries (notifier, event, tries, due, error) VALUES (?, ?, ?, ?, ?)",
				d.Notifier, encode(tx, &d.Event), int64(d.Tries), millis(d.Due), d.Error)
			tx.SetImported(b.Source, "deliveries", d.Seq)
			notifications++
		}
	}
	tx.mergeSpend(b)
	return tx.mergeLedger(b), notifications
}

// mergeJob lets the history that ran the job last say how it stands. What the
// fleet lacks is filled in only the first time, so that nothing it has dropped comes back.
func (tx *Tx) mergeJob(name string, book *JobBook, machine string, first bool) {
	ours, theirs := tx.Standing(name), book.Standing
	if theirs.Session != "" {
		theirs.SessionMachine = machine
	}
	newer := theirs.LastEnded.After(ours.LastEnded)
	if !newer && !first {
		return
	}
	if newer {
		ours, theirs = theirs, ours
	}
	if ours.Billing = cmp.Or(ours.Billing, theirs.Billing); ours.Session == "" {
		ours.Session, ours.SessionMachine = theirs.Session, theirs.SessionMachine
	}
	ours.LastSuccess = slices.MaxFunc([]time.Time{ours.LastSuccess, theirs.LastSuccess}, time.Time.Compare)
	tx.SetStanding(name, ours)
	states := tx.StepStates(name)
	for step, state := range book.states {
		if newer || states[step] == nil {
			tx.SetStepState(name, step, state)
		}
	}
	if book.paused != "" {
		tx.SetPaused(name, book.paused)
	}
	if cursor := tx.Cursor(name); cursor.Schedule == "" || cursor.Schedule == book.cursor.Schedule && book.cursor.Handled.After(cursor.Handled) {
		tx.SetCursor(name, book.cursor)
	}
}

func (tx *Tx) mergeSpend(b *Books) {
	had := map[string]int64{}
	var name string
	var through int64
	tx.each("SELECT name, through FROM imports", nil, func() { had[name] = through }, &name, &through)
	rest := func(s Spend, column string, amount job.Money) job.Money {
		part := strings.Join([]string{column, s.Day, s.Job, s.Model, string(s.Billing)}, " ")
		more := max(amount-job.Money(had[b.Source+" "+part]), 0)
		if more > 0 {
			tx.SetImported(b.Source, part, int64(amount))
		}
		return more
	}
	for _, s := range b.spend {
		if s.Amount, s.Estimated = rest(s, "spend", s.Amount), rest(s, "estimated", s.Estimated); s.Amount+s.Estimated > 0 {
			tx.AddSpend(s)
		}
	}
}

// mergeLedger puts each charge at its own time, and makes the running sums anew.
func (tx *Tx) mergeLedger(b *Books) (spent job.Money) {
	through := tx.Imported(b.Source, "ledger")
	all := slices.DeleteFunc(slices.Clone(b.charges), func(c charge) bool { return c.at <= through })
	if len(all) == 0 {
		return 0
	}
	for _, c := range all {
		if through = max(through, c.at); c.scope == All {
			spent += job.Money(c.amount)
		}
	}
	tx.SetImported(b.Source, "ledger", through)
	all = append(all, tx.charges()...)
	slices.SortStableFunc(all, func(a, b charge) int { return cmp.Compare(a.at, b.at) })
	tx.exec("DELETE FROM ledger")
	totals := map[string]int64{}
	for some := range slices.Chunk(all, 500) {
		var values args
		for _, c := range some {
			totals[c.scope] += c.amount
			values = append(values, c.scope, c.at, totals[c.scope], c.amount)
		}
		tx.exec("INSERT INTO ledger (scope, at, total, amount) VALUES (?, ?, ?, ?)"+strings.Repeat(", (?, ?, ?, ?)", len(some)-1), values...)
	}
	return spent
}
