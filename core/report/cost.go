package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
)

// Cost is what agents have spent over some days.
type Cost struct {
	// Caps are today's and this month's accounts, for all jobs and for each that has a cap.
	Caps job.List[budget.Account] `json:"caps"`
	// Projected is the month's spend so far, extended to its end at the last week's pace.
	Projected job.Money `json:"projected_usd"`
	Total     Sum       `json:"total"`
	// Days has every day, oldest first. Jobs and Models have the dearest first.
	Days   job.List[Sum]         `json:"days"`
	Jobs   job.List[Sum]         `json:"jobs"`
	Models job.List[Sum]         `json:"models"`
	Rows   job.List[store.Spend] `json:"rows,omitempty"`
}

// Sum is the spend of one day, job or model.
type Sum struct {
	Name   string    `json:"name"`
	Amount job.Money `json:"cost_usd"`
	// Estimated is the part that was charged for responses that were cut or lost.
	Estimated job.Money `json:"estimated_usd"`
	// Subscription is the part that is an estimate of value, and is not billed.
	Subscription job.Money `json:"subscription_usd"`
}

func (s *Sum) add(row store.Spend) {
	s.Amount, s.Estimated = s.Amount+row.Amount, s.Estimated+row.Estimated
	if row.Billing == job.BillingSubscription {
		s.Subscription += row.Amount
	}
}

// MaxDays is the longest span that Cost covers.
const MaxDays = 3660

// Cost sums the last days, today included. With rows it also gives the spend
// of each job and model on each day.
func (r *Reader) Cost(ctx context.Context, days int, rows bool) (*Cost, error) {
	c := &Cost{Total: Sum{Name: "total"}, Days: make([]Sum, min(max(days, 1), MaxDays))}
	return c, r.Store.Read(ctx, func(tx *store.Tx) error {
		y, m, d := tx.Now.In(r.File.Zone).Date()
		byDay := map[string]*Sum{}
		for i := range c.Days {
			c.Days[i].Name = time.Date(y, m, d+i+1-len(c.Days), 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
			byDay[c.Days[i].Name] = &c.Days[i]
		}
		spending := tx.Spending(c.Days[0].Name)
		for _, row := range spending {
			c.Total.add(row)
			// A change of zone can leave spend on a day that has not yet come.
			cmp.Or(byDay[row.Day], &c.Days[len(c.Days)-1]).add(row)
		}
		c.Jobs = group(spending, func(s store.Spend) string { return s.Job })
		c.Models = group(spending, func(s store.Spend) string { return s.Model })
		if rows {
			c.Rows = spending
		}
		c.Caps = r.accounts(tx)
		c.Projected = c.Caps[1].Projected
		return nil
	})
}

func group(rows []store.Spend, name func(store.Spend) string) (sums []Sum) {
	index := map[string]int{}
	for _, row := range rows {
		i, seen := index[name(row)]
		if !seen {
			i, index[name(row)], sums = len(sums), len(sums), append(sums, Sum{Name: name(row)})
		}
		sums[i].add(row)
	}
	slices.SortFunc(sums, func(a, b Sum) int { return cmp.Or(cmp.Compare(b.Amount, a.Amount), cmp.Compare(a.Name, b.Name)) })
	return sums
}

// accounts begins with the daily and the monthly account of all jobs.
func (r *Reader) accounts(tx *store.Tx) []budget.Account {
	running := tx.Running(job.KindAgent)
	accounts := queue.Accounts(tx, r.File, nil, running)
	accounts[1].Projected = budget.Project(accounts[1], tx.Spent(store.All, tx.Now.Add(-budget.Week)), tx.FirstCharge(), tx.Now)
	for _, j := range r.File.Jobs {
		accounts = append(accounts, queue.JobAccounts(tx, r.File, j, running)...)
	}
	return accounts
}
