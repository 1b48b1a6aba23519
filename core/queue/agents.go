package queue

import (
	"fmt"
	"path/filepath"
	"slices"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// loginLock is held by an agent that uses the stored login. Other locks are folders.
const loginLock = "login"

// agentGate applies the rules that only agents have, over one pass of Admit.
type agentGate struct {
	*Queue
	// free is the places left on this machine, and judged the runs looked at.
	free, judged int
	running      []*store.Record
	credentials  map[string]*store.Credential
	known        map[*job.Job]Needs
	// overall are the accounts of all jobs.
	overall []budget.Account
	unfit   string
	// reserving is set once a run waits for money, so that smaller ones
	// behind it cannot starve it.
	reserving bool
}

func (q *Queue) newAgentGate() *agentGate {
	q.tx.Redate()
	g := &agentGate{
		Queue: q, free: q.file.MaxAgents - q.tx.CountRunning(job.KindAgent, q.place.Machine), unfit: q.place.Unfit(),
		running: q.tx.Running(job.KindAgent), credentials: q.tx.Credentials(), known: map[*job.Job]Needs{},
	}
	g.overall = Accounts(q.tx, q.file, nil, g.running)
	for _, c := range g.credentials {
		if c.Hold != nil && q.Lifted(c) {
			q.release(c)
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

func reservation(j *job.Job, r *store.Record) job.Money { return max(j.Agent.Budget-r.Spent, 0) }

func (g *agentGate) obstacle(j *job.Job, r *store.Record) *obstacle {
	g.judged++
	needs, temper := g.needsOf(j), temperOf(r.Trigger)
	if o := g.held(j, r, needs); o != nil {
		return o
	}
	amount := reservation(j, r)
	fit, account := budget.Check(amount, slices.Concat(g.overall, JobAccounts(g.tx, g.file, j, g.running)))
	if fit == budget.Spent {
		v := job.Skip(job.ReasonBudget, "Its budget of %s does not fit %s: %s is spent, and the cap resets on %s.",
			amount, account.Name(), account.Spent, g.when(account.ResetsAt)).Fix("%s", account.Remedy())
		g.alertOnce("blocked", account, fmt.Sprintf("%s is held back by %s", j.Name, account.Name()), v.Message)
		return &obstacle{Verdict: v, wait: temper == patient && r.Trigger != job.TriggerFollows, until: account.ResetsAt}
	}
	if g.unfit != "" {
		return &obstacle{Verdict: job.Fail(job.ReasonStartFailed, "%s", g.unfit).Fix("Free some space, or lower retain_size."), wait: temper == patient}
	}
	if g.free <= 0 {
		return waitsTurn("It is waiting for a place: max_agents is %d.", g.file.MaxAgents)
	}
	if o := g.locked(j, needs); o != nil {
		return o
	}
	if fit == budget.Later || g.reserving {
		g.reserving = g.reserving || account.Job == ""
		return waitsTurn("It is waiting for running agents to settle, so that its budget fits the cap.")
	}
	return nil
}

func (g *agentGate) locked(j *job.Job, needs Needs) *obstacle {
	for _, other := range g.running {
		if j.Agent.KeepSession && other.Job == j.Name {
			return waitsTurn("It is waiting for run %s, which has the job's conversation.", other.ID)
		}
		if other.Machine != g.place.Machine {
			continue
		}
		for _, held := range other.Locks {
			for _, wanted := range locks(needs) {
				switch {
				case held == loginLock && wanted == loginLock:
					return waitsTurn("It is waiting for %s, which uses the same stored login.", other.Job)
				case within(held, wanted) || within(wanted, held):
					return waitsTurn("It is waiting for %s, which may edit the same folder.", other.Job)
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
	r.Reserved, r.Locks = reservation(j, r), locks(needs)
	r.Billing, r.Credential, r.Fingerprint = needs.Billing, needs.Credential, needs.Fingerprint
	// A lost login must not turn into a bill, even if it never worked. A key
	// that was merely found is pinned once it has: see Settle.
	if r.Billing == job.BillingSubscription || j.Agent.Billing != "" {
		g.pin(r)
	}
	if j.Agent.KeepSession && !r.Midway {
		if s := g.tx.Standing(j.Name); !g.place.Fleet || s.SessionMachine == g.place.Machine {
			r.Session = s.Session
		}
	}
	if c := g.credentials[needs.Credential]; c != nil && c.Hold != nil {
		c.Hold.Probe = r.ID
		g.tx.SetCredential(c)
	}
	g.free--
	g.running = append(g.running, r)
	for i := range g.overall {
		g.overall[i].Reserved += r.Reserved
	}
}

// pin keeps a job on the billing of this run.
func (q *Queue) pin(r *store.Record) {
	if s := q.tx.Standing(r.Job); s.Billing != r.Billing && r.Billing != "" {
		s.Billing = r.Billing
		q.tx.SetStanding(r.Job, s)
	}
}
