package queue

import (
	"fmt"
	"slices"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// Trial is the name of the runs that only try a credential. No job can have it.
const Trial = "(doctor)"

// BeginTrial records such a run as under way, or says why it cannot start now.
// Like any run it reserves its budget, and is charged that if its owner dies.
// It ignores holds, and Settle only records and charges it.
func (q *Queue) BeginTrial(amount job.Money, needs Needs) (*store.Record, error) {
	running := q.tx.Running(job.KindAgent)
	if fit, account := budget.Check(amount, Accounts(q.tx, q.file, nil, running)); fit != budget.Fits {
		return nil, fmt.Errorf("%s has no room for its budget of %s", account.Name(), amount)
	}
	for _, other := range running {
		if needs.StoredLogin && other.Machine == q.place.Machine && slices.Contains(other.Locks, loginLock) {
			return nil, fmt.Errorf("%s is running, and two agents must not refresh the stored login at once", other.Job)
		}
	}
	r := newRecord(&job.Job{Name: Trial, Agent: &job.Agent{}}, job.TriggerManual, q.tx.Now)
	q.tx.Insert(r)
	r.Status, r.StartedAt, r.Owner, r.Machine = job.Running, new(q.tx.Now), q.place.Owner, q.place.Machine
	r.Reserved, r.Locks, r.Billing = amount, locks(needs), needs.Billing
	r.Attempts = []job.Attempt{{Cause: job.CauseFirst, Verdict: r.Verdict, StartedAt: q.tx.Now}}
	q.tx.Update(r, job.Queued)
	return r, nil
}

// EndTrial settles a trial with its one attempt.
func (q *Queue) EndTrial(begun *store.Record, attempt job.Attempt) {
	r := *begun
	attempt.Cause, attempt.StartedAt, attempt.EndedAt = job.CauseFirst, *r.StartedAt, new(q.tx.Now)
	r.Verdict, r.Attempts, r.Turns = attempt.Verdict, []job.Attempt{attempt}, attempt.Turns
	r.Cost, r.CostEstimated = attempt.Cost, attempt.CostEstimated
	if !q.Settle(nil, &r, Ending{}) {
		q.Late(nil, &r)
	}
}
