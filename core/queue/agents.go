package queue

import (
	"fmt"
	"path/filepath"
	"time"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// loginLock is held by an agent that uses the stored login. Other locks are folders.
const loginLock = "login"

// agentGate applies the rules that only agents have, over one pass of Admit.
type agentGate struct {
	*Queue
	running     []*store.Record
	credentials map[string]*store.Credential
	known       map[*job.Job]Needs
	// reserving is set once a run waits for money, so that smaller ones
	// behind it cannot starve it.
	reserving bool
}

func (q *Queue) newAgentGate() *agentGate {
	g := &agentGate{Queue: q, running: q.tx.Running(job.KindAgent), credentials: q.tx.Credentials(), known: map[*job.Job]Needs{}}
	for _, c := range g.credentials {
		if c.Hold != nil && q.Lifted(c) {
			c.Hold, c.Allowance = nil, nil
			q.tx.SetCredential(c)
		}
	}
	return g
}

func (q *Queue) needs(j *job.Job) Needs {
	return q.place.Needs(q.file, j, q.tx.Standing(j.Name).Billing)
}

func (g *agentGate) needsOf(j *job.Job) Needs {
	needs, ok := g.known[j]
	if !ok {
		needs = g.needs(j)
		g.known[j] = needs
	}
	return needs
}

func locks(needs Needs) []string {
	if needs.StoredLogin {
		return append([]string{loginLock}, needs.Edits...)
	}
	return needs.Edits
}

func (g *agentGate) obstacle(j *job.Job, r *store.Record, place bool) *obstacle {
	needs, temper := g.needsOf(j), temperOf(r.Trigger)
	if o := g.held(j, r, g.credentials[needs.Credential]); o != nil {
		return o
	}
	g.tx.Redate()
	amount := max(j.Agent.Budget-r.Spent, 0)
	fit, account := budget.Check(amount, Accounts(g.tx, g.file, j, g.running))
	if fit == budget.Spent {
		v := job.Skip(job.ReasonBudget, "Its budget of %s does not fit %s: %s is spent, and the cap resets on %s.",
			amount, account.Name(), account.Spent, g.when(account.ResetsAt)).Fix("%s", account.Remedy())
		g.alertOnce("blocked", account, fmt.Sprintf("%s is held back by %s", j.Name, account.Name()), v.Message)
		return &obstacle{Verdict: v, wait: temper == patient && r.Trigger != job.TriggerFollows, until: account.ResetsAt}
	}
	if why := g.place.Unfit(); why != "" {
		return &obstacle{Verdict: job.Fail(job.ReasonStartFailed, "%s", why).Fix("Free some space, or lower retain_size."), wait: temper == patient}
	}
	if !place {
		return turn("It is waiting for a place: max_agents is %d.", g.file.MaxAgents)
	}
	if o := g.locked(j, needs); o != nil {
		return o
	}
	if fit == budget.Later || g.reserving {
		g.reserving = g.reserving || account.Job == ""
		return turn("It is waiting for running agents to settle, so that its budget fits the cap.")
	}
	return nil
}

func (g *agentGate) locked(j *job.Job, needs Needs) *obstacle {
	for _, other := range g.running {
		if j.Agent.KeepSession && other.Job == j.Name {
			return turn("It is waiting for run %s, which has the job's conversation.", other.ID)
		}
		if other.Machine != g.place.Machine {
			continue
		}
		for _, held := range other.Locks {
			for _, wanted := range locks(needs) {
				switch {
				case held == loginLock && wanted == loginLock:
					return turn("It is waiting for %s, which uses the same stored login.", other.Job)
				case within(held, wanted) || within(wanted, held):
					return turn("It is waiting for %s, which may edit the same folder.", other.Job)
				}
			}
		}
	}
	return nil
}

func within(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// admit reserves what the run needs.
func (g *agentGate) admit(j *job.Job, r *store.Record) {
	needs := g.needsOf(j)
	r.Reserved, r.Locks = max(j.Agent.Budget-r.Spent, 0), locks(needs)
	r.Billing, r.Credential, r.Fingerprint = needs.Billing, needs.Credential, needs.Fingerprint
	standing := g.tx.Standing(j.Name)
	if needs.Billing != standing.Billing && needs.Billing != "" {
		standing.Billing = needs.Billing
		g.tx.SetStanding(j.Name, standing)
	}
	if j.Agent.KeepSession && r.Session == "" && (!g.place.Fleet || standing.SessionMachine == g.place.Machine) {
		r.Session = standing.Session
	}
	if c := g.credentials[needs.Credential]; c != nil && c.Hold != nil && c.Hold.Probe == "" {
		c.Hold.Probe = r.ID
		g.tx.SetCredential(c)
	}
	g.running = append(g.running, r)
}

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

func scope(tx *store.Tx, zone *time.Location, jobName string, caps job.Caps, running []*store.Record) []budget.Account {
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
	account := func(period budget.Period, limit job.Money) budget.Account {
		start, end := period.Bounds(tx.Now, zone)
		return budget.Account{Job: jobName, Period: period, Cap: limit, Spent: tx.Spent(ledger, start), Reserved: reserved, ResetsAt: end}
	}
	return []budget.Account{account(budget.Daily, caps.Daily), account(budget.Monthly, caps.Monthly)}
}
