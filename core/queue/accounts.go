package queue

import (
	"cmp"
	"fmt"
	"time"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// Accounts returns the caps on all jobs and, if j is not nil, those on j.
func Accounts(tx *store.Tx, file *config.File, j *job.Job, running []*store.Record) []budget.Account {
	return append(scope(tx, file.Zone, "", file.Budget.Caps, running), JobAccounts(tx, file, j, running)...)
}

// JobAccounts returns the caps on one job, if it has any.
func JobAccounts(tx *store.Tx, file *config.File, j *job.Job, running []*store.Record) []budget.Account {
	if j == nil || j.Agent == nil || j.Agent.Caps == (job.Caps{}) {
		return nil
	}
	return scope(tx, file.Zone, j.Name, j.Agent.Caps, running)
}

func scope(tx *store.Tx, zone *time.Location, jobName string, caps job.Caps, running []*store.Record) (accounts []budget.Account) {
	var reserved job.Money
	for _, r := range running {
		if jobName == "" || r.Job == jobName {
			reserved += max(r.Reserved, r.Cost)
		}
	}
	ledger := jobName
	if jobName == "" {
		ledger = store.All
	}
	for _, a := range []budget.Account{{Period: budget.Daily, Cap: caps.Daily}, {Period: budget.Monthly, Cap: caps.Monthly}} {
		// The spend of all jobs is always of interest; one job's, only against a cap.
		if jobName == "" || a.Cap > 0 {
			start, end := a.Period.Bounds(tx.Now, zone)
			a.Job, a.Spent, a.Reserved, a.ResetsAt = jobName, tx.Spent(ledger, start), reserved, end
			accounts = append(accounts, a)
		}
	}
	return accounts
}

func (q *Queue) charge(j *job.Job, r *store.Record) {
	if r.Cost == 0 {
		return
	}
	q.tx.Redate()
	q.tx.Charge(r.Job, r.Cost)
	spend := func(model string, amount job.Money, estimated bool) {
		s := store.Spend{Day: q.tx.Now.In(q.file.Zone).Format(time.DateOnly), Job: r.Job, Model: cmp.Or(model, "unknown"), Billing: r.Billing, Amount: amount}
		if estimated {
			s.Estimated = amount
		}
		if amount != 0 {
			q.tx.AddSpend(s)
		}
	}
	rest, model := r.Cost, ""
	for _, attempt := range r.Attempts {
		for name, amount := range attempt.ByModel {
			spend(name, amount, attempt.CostEstimated)
			rest -= amount
		}
		model = cmp.Or(attempt.Model, model)
	}
	spend(model, rest, r.CostEstimated)

	for _, account := range Accounts(q.tx, q.file, j, nil) {
		if account.Near() {
			q.alertOnce("near", account, "80% of "+account.Name()+" is spent",
				fmt.Sprintf("%s is spent. The cap resets on %s.", account.Spent, q.when(account.ResetsAt)))
		}
	}
}
