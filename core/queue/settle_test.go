package queue_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
)

// books is a model of the ledger that shares no arithmetic with it: a list of
// charges, and a period that is whatever has the same date on the wall.
type books struct {
	*world
	source string
	zone   *time.Location
	// caps are by job, or "" for all, and then by the layout of their period's date.
	caps    map[string]map[string]job.Money
	charges []charge
	running map[string]*holding
	// dead are runs given up for dead, and inherited is what a continued run's chain has spent.
	dead      []*store.Record
	inherited map[string]job.Money
	seen      map[string]int
}

type charge struct {
	at     time.Time
	job    string
	amount job.Money
}

type holding struct {
	*store.Record
	reserved job.Money
}

const byDay, byMonth = time.DateOnly, "2006-01"

var (
	budgets = map[string]job.Money{"a": 50 * job.Cent, "b": job.Dollar, "c": 2 * job.Dollar}
	owners  = []string{"daemon", "other"}
	// Several of these change their clocks at midnight, and two are 25 hours apart.
	zones = []string{"UTC", "America/Havana", "America/Santiago", "Asia/Beirut", "Asia/Kathmandu", "Pacific/Kiritimati", "Pacific/Pago_Pago"}
)

func (b *books) configure(t *rapid.T) {
	name := rapid.SampledFrom(zones).Draw(t, "zone")
	b.zone, _ = time.LoadLocation(name)
	caps := func(scope string, least job.Money) string {
		daily := least + job.Money(rapid.IntRange(0, 8).Draw(t, "daily"))*25*job.Cent
		monthly := daily + job.Money(rapid.IntRange(0, 8).Draw(t, "monthly"))*job.Dollar
		b.caps[scope] = map[string]job.Money{byDay: daily, byMonth: monthly}
		return fmt.Sprintf("daily_usd = %s\nmonthly_usd = %s\n", daily.Decimal(), monthly.Decimal())
	}
	b.source = fmt.Sprintf("timezone = %q\nmax_agents = 100\n[budget]\n%s", name, caps("", 3*job.Dollar))
	for _, name := range slices.Sorted(maps.Keys(budgets)) {
		b.source += fmt.Sprintf("[jobs.%s]\nprompt = 'Go.'\ndir = '.'\noverlap = 'allow'\npause_after = 1000\nbudget_usd = %s\n%s",
			name, budgets[name].Decimal(), caps(name, budgets[name]))
	}
}

func (b *books) spent(scope, period string) (sum job.Money) {
	for _, c := range b.charges {
		if (scope == "" || c.job == scope) && c.at.In(b.zone).Format(period) == b.now.In(b.zone).Format(period) {
			sum += c.amount
		}
	}
	return sum
}

// fits reports whether a run fits every cap, beside those under way or alone.
func (b *books) fits(r *store.Record, beside bool) bool {
	for _, scope := range []string{"", r.Job} {
		for period, limit := range b.caps[scope] {
			total := b.spent(scope, period) + budgets[r.Job] - b.inherited[r.ID]
			for _, h := range b.running {
				if beside && (scope == "" || h.Job == scope) {
					total += max(h.reserved, h.Cost)
				}
			}
			if total > limit {
				return false
			}
		}
	}
	return true
}

func (b *books) pick(t *rapid.T) *holding {
	if len(b.running) == 0 {
		t.Skip("nothing is running")
	}
	bySeq := slices.SortedFunc(maps.Values(b.running), func(x, y *holding) int { return int(x.Seq - y.Seq) })
	return bySeq[rapid.IntRange(0, len(bySeq)-1).Draw(t, "run")]
}

func (b *books) queued() (runs []*store.Record) {
	b.do(func(q *queue.Queue) { runs = q.Tx().History(store.Filter{Status: job.Queued, Limit: 1000}) })
	return runs
}

func (b *books) ask(t *rapid.T) {
	b.place.Owner = rapid.SampledFrom(owners).Draw(t, "owner")
	for range min(rapid.IntRange(0, 3).Draw(t, "runs"), 6-len(b.queued())) {
		b.submit(rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "job"), rapid.SampledFrom([]job.Trigger{job.TriggerSchedule, job.TriggerSubmit}).Draw(t, "trigger"))
	}
	effects := b.admit()
	for _, start := range effects.Started {
		equal(t, "an admitted run fits", b.fits(start.Record, true), true)
		b.running[start.ID] = &holding{start.Record, budgets[start.Job.Name] - b.inherited[start.ID]}
		equal(t, "reserved", start.Reserved, b.running[start.ID].reserved)
		b.seen[string(start.Trigger)]++
	}
	for _, r := range effects.Ended {
		equal(t, "verdict", r.Label(), "skipped: budget")
		equal(t, "a skipped run could have fitted", b.fits(r, false), false)
		b.seen["skip"]++
	}
	// Refusing everything would also hold the caps. A run may wait only for one that could itself fit.
	for _, r := range b.queued() {
		if b.fits(r, false) {
			equal(t, "a run waits although nothing is reserved", len(b.running) == 0, false)
			b.seen["wait"]++
		}
	}
}

// spend opens an attempt, or takes it further, and now and then past its reservation.
func (b *books) spend(t *rapid.T) {
	h := b.pick(t)
	h.Cost += h.reserved * job.Money(rapid.IntRange(0, 70).Draw(t, "percent")) / 100
	h.Attempts = []job.Attempt{{Cost: h.Cost, ByModel: map[string]job.Money{"small": h.Cost / 3}}}
	if h.Turns, h.SessionID = 1, "session"; rapid.Bool().Draw(t, "attempt ended") {
		h.Attempts[0].EndedAt = new(b.now)
	}
	b.do(func(q *queue.Queue) { q.Progress(h.Record, nil) })
}

func (b *books) settle(t *rapid.T) {
	h := b.pick(t)
	r := *h.Record
	r.Cost = max(r.Cost, h.reserved-h.reserved*job.Money(rapid.IntRange(0, 100).Draw(t, "percent left"))/100)
	r.Verdict = rapid.SampledFrom([]job.Verdict{job.Success(), job.Fail(job.ReasonTimeout, ""), closed}).Draw(t, "verdict")
	if rapid.IntRange(0, 5).Draw(t, "the commit is lost") == 5 {
		_ = b.store.Write(func(tx *store.Tx) error {
			queue.In(tx, b.file, &b.place).Settle(b.file.Lookup(r.Job), &r, queue.Ending{})
			return errors.New("lost")
		})
		return
	}
	b.do(func(q *queue.Queue) { q.Settle(b.file.Lookup(r.Job), &r, queue.Ending{}) })
	b.charges, b.inherited[r.Continued] = append(b.charges, charge{b.now, r.Job, r.Cost}), b.inherited[r.ID]+r.Cost
	if r.StartedAt.In(b.zone).Day() != b.now.In(b.zone).Day() {
		b.seen["overnight"]++
	}
	delete(b.running, r.ID)
}

func (b *books) crash(t *rapid.T) {
	owner := rapid.SampledFrom(owners).Draw(t, "owner")
	now := b.now
	_ = b.store.Close()
	b.world = openWorld(t, b.dir, b.source)
	b.now = now
	b.do(func(q *queue.Queue) { q.Abandon(owner) })
	for id, h := range b.running {
		if h.Owner != owner {
			continue
		}
		amount := h.Cost
		if len(h.Attempts) > 0 && h.Attempts[0].EndedAt == nil {
			amount = max(amount, h.reserved)
			b.seen["crash"]++
		}
		b.charges, b.dead = append(b.charges, charge{b.now, h.Job, amount}), append(b.dead, h.Record)
		delete(b.running, id)
	}
	// An owner that was only thought dead must not charge a second time.
	for _, r := range b.dead {
		r.Verdict = job.Success()
		b.do(func(q *queue.Queue) { q.Settle(nil, r, queue.Ending{}) })
	}
	b.dead = nil
}

func (b *books) wait(t *rapid.T) {
	step := rapid.SampledFrom([]time.Duration{time.Millisecond, time.Hour, 0, 5 * 24 * time.Hour}).Draw(t, "step")
	if b.pass(step); step > 0 {
		return
	}
	// Every midnight falls on a quarter of an hour.
	today := b.now.In(b.zone).Day()
	for b.now = b.now.Truncate(15 * time.Minute); b.now.In(b.zone).Day() == today; {
		b.pass(15 * time.Minute)
	}
	b.pass(-time.Duration(rapid.IntRange(0, 1).Draw(t, "before midnight")) * time.Millisecond)
}

func (b *books) check(t *rapid.T) {
	var total, ledger, reported, recorded job.Money
	for _, c := range b.charges {
		total += c.amount
	}
	var got, want []job.Money
	b.do(func(q *queue.Queue) {
		ledger = q.Tx().Spent(store.All, time.Unix(0, 0))
		for _, row := range q.Tx().Spending("") {
			reported += row.Amount
		}
		for _, j := range b.file.Jobs {
			for i, account := range queue.Accounts(q.Tx(), b.file, j, nil) {
				got, want = append(got, account.Spent), append(want, b.spent(account.Job, []string{byDay, byMonth}[i%2]))
			}
		}
		for _, status := range []job.Status{job.Succeeded, job.Failed, job.Skipped} {
			for _, r := range q.Tx().History(store.Filter{Status: status, Limit: 1000, Brief: true}) {
				recorded += r.Cost
			}
		}
	})
	equal(t, "ledger, report and history", [3]job.Money{ledger, reported, recorded}, [3]job.Money{total, total, total})
	equal(t, "accounts", fmt.Sprint(got), fmt.Sprint(want))
}

// For a longer search: go test ./core/queue -run Ledger -rapid.checks 5000 -rapid.seed N
func TestLedgerHoldsItsCapsAndLosesNoCharge(t *testing.T) {
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25", "rapid.steps": "60", "rapid.nofailfile": "true"} {
		if !given[name] {
			equal(t, name, flag.Set(name, value), nil)
		}
	}
	root, seen := t.TempDir(), map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		equal(t, "folder", err, nil)
		defer func() { _ = os.RemoveAll(dir) }()
		b := &books{caps: map[string]map[string]job.Money{}, running: map[string]*holding{}, inherited: map[string]job.Money{}, seen: seen}
		b.configure(t)
		b.world = openWorld(t, dir, b.source)
		defer func() { _ = b.store.Close() }()
		// Each of these is shortly before a change of clocks or of month.
		b.now, _ = time.Parse(time.DateOnly, rapid.SampledFrom([]string{"2030-03-09", "2030-03-30", "2030-04-06", "2030-09-07", "2030-11-02", "2030-12-30"}).Draw(t, "start"))
		t.Repeat(map[string]func(*rapid.T){
			"": b.check, "ask": b.ask, "ask again": b.ask, "spend": b.spend, "settle": b.settle, "settle again": b.settle, "crash": b.crash, "wait": b.wait,
			"change the zone and the caps": func(t *rapid.T) { b.configure(t); b.load(b.source) },
		})
	})
	t.Log(seen)
	for _, event := range []string{"schedule", "submit", "continue", "skip", "wait", "overnight", "crash"} {
		equal(t, "the search met a case of "+event, seen[event] > 0, true)
	}
}
