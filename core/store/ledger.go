package store

import (
	"time"

	"example.com/orchestrator/core/job"
)

// Charge adds to what a job, and All, have spent.
func (tx *Tx) Charge(jobName string, amount job.Money) {
	for _, scope := range []string{jobName, All} {
		// The running sum needs its rows in order, even if the clock went back.
		at, total := tx.latestCharge(scope)
		tx.exec("INSERT INTO ledger (scope, at, total, amount) VALUES (?, ?, ?, ?)",
			scope, max(at, tx.Now.UnixMilli()), total+int64(amount), int64(amount))
	}
}

func (tx *Tx) latestCharge(scope string) (at, total int64) {
	tx.get("SELECT at, total FROM ledger WHERE scope = ? ORDER BY at DESC, total DESC LIMIT 1", args{scope}, &at, &total)
	return at, total
}

// Spent returns what a job, or All, has been charged since an instant.
func (tx *Tx) Spent(scope string, since time.Time) job.Money {
	var before int64
	if !tx.get("SELECT total - amount FROM ledger WHERE scope = ? AND at >= ? ORDER BY at, total LIMIT 1",
		args{scope, since.UnixMilli()}, &before) {
		return 0
	}
	_, total := tx.latestCharge(scope)
	return job.Money(total - before)
}

// FirstCharge returns when the oldest charge in the ledger was made.
func (tx *Tx) FirstCharge() time.Time {
	var at int64
	tx.get("SELECT at FROM ledger WHERE scope = ? ORDER BY at LIMIT 1", args{All}, &at)
	return time.UnixMilli(at)
}

// Redate moves charges that a wrong clock put days ahead to now. Left there,
// they would count against every day until then.
func (tx *Tx) Redate() {
	if at, _ := tx.latestCharge(All); at > tx.Now.Add(24*time.Hour).UnixMilli() {
		tx.exec("UPDATE ledger SET at = ? WHERE at > ?", tx.Now.UnixMilli(), tx.Now.UnixMilli())
	}
}

// Spend is what one job paid for one model on one day.
type Spend struct {
	// Day is YYYY-MM-DD in the file's time zone when the run ended.
	Day     string      `json:"day"`
	Job     string      `json:"job"`
	Model   string      `json:"model"`
	Billing job.Billing `json:"billing"`
	Amount  job.Money   `json:"cost_usd"`
	// Estimated is the part of Amount that is an estimate.
	Estimated job.Money `json:"estimated_usd"`
}

// AddSpend adds to the figures that reports are made from.
func (tx *Tx) AddSpend(s Spend) {
	tx.exec(`INSERT INTO spend (day, job, model, billing, amount, estimated) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT (day, job, model, billing) DO UPDATE
		SET amount = spend.amount + excluded.amount, estimated = spend.estimated + excluded.estimated`,
		s.Day, s.Job, s.Model, string(s.Billing), int64(s.Amount), int64(s.Estimated))
}

// Spending returns the figures from a day on, oldest first.
func (tx *Tx) Spending(fromDay string) (rows []Spend) {
	var s Spend
	tx.each("SELECT day, job, model, billing, amount, estimated FROM spend WHERE day >= ? ORDER BY day, job, model, billing",
		args{fromDay}, func() { rows = append(rows, s) },
		&s.Day, &s.Job, &s.Model, (*string)(&s.Billing), (*int64)(&s.Amount), (*int64)(&s.Estimated))
	return rows
}

// DailySpend returns what all jobs spent on each day from one on.
func (tx *Tx) DailySpend(fromDay string) map[string]job.Money {
	days := map[string]job.Money{}
	var day string
	var amount int64
	tx.each("SELECT day, CAST(sum(amount) AS BIGINT) FROM spend WHERE day >= ? GROUP BY day", args{fromDay},
		func() { days[day] = job.Money(amount) }, &day, &amount)
	return days
}
