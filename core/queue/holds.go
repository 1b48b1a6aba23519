package queue

import (
	"time"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

const (
	// probeEvery is how often a run may try a credential that was refused.
	probeEvery = time.Hour
	// limitOutlasted is waited when a usage limit names no reset still to come.
	limitOutlasted = 15 * time.Minute
)

// holds reports whether a reason is the credential's fault and not the job's.
func holds(reason job.Reason) bool {
	return reason == job.ReasonAuth || reason == job.ReasonNoCredit || reason == job.ReasonUsageLimit
}

// Lifted reports whether a held credential has been changed since.
func (q *Queue) Lifted(c *store.Credential) bool {
	if q.place.Fleet && c.Hold.Machine != q.place.Machine {
		return false
	}
	j := q.file.Lookup(c.Hold.Job)
	if j == nil || j.Agent == nil {
		return true
	}
	needs := q.needs(j)
	// A stored login changes whenever it is refreshed, which resets no limit.
	if c.Hold.Reason == job.ReasonUsageLimit && (needs.StoredLogin || needs.Credential != c.Name) {
		return false
	}
	return needs.Credential != c.Name || needs.Fingerprint != c.Hold.Fingerprint
}

// held applies a credential's hold and allowance to a run.
func (g *agentGate) held(j *job.Job, r *store.Record, c *store.Credential) *obstacle {
	if c == nil {
		return nil
	}
	temper, now, hold := temperOf(r.Trigger), g.tx.Now, c.Hold
	untilReset := func(until time.Time, why, remedy string) *obstacle {
		return &obstacle{
			Verdict: job.Skip(job.ReasonQuota, "%s Agents wait until %s.", why, g.when(until)).Fix("%s", remedy),
			wait:    temper == patient || temper == punctual && until.Sub(r.Slot) <= j.CatchUp, until: until,
		}
	}
	switch {
	case hold == nil:
	case hold.Probe != "":
		return turn("It is waiting for run %s to show whether the credential works again.", hold.Probe)
	case !now.Before(hold.Until):
	case hold.Reason == job.ReasonUsageLimit:
		return untilReset(hold.Until, "The subscription's usage limit was reached.", "Wait for the reset, or try now: orchestrator unpause "+j.Name)
	case temper != attended:
		// A person's run goes ahead as the probe: a refused request costs nothing.
		return &obstacle{
			Verdict: job.Skip(job.ReasonPaused, "Its credential is on hold. %s", hold.Message).Fix("%s", hold.Remedy),
			wait:    temper == patient, until: hold.Until,
		}
	}
	if until, why := budget.Quota(c.Allowance, g.file.Budget, now); !until.IsZero() {
		return untilReset(until, why, "Wait for the reset, or change quota_percent or allow_overage in [budget].")
	}
	return nil
}

// Observe keeps a reading of a credential's allowance, if it is the newest.
func (q *Queue) Observe(credential string, a *job.Allowance) {
	if c := q.credential(credential); a != nil && (c.Allowance == nil || !a.At.Before(c.Allowance.At)) {
		c.Allowance = a
		q.tx.SetCredential(c)
	}
}

func (q *Queue) credential(name string) *store.Credential {
	if c := q.tx.Credentials()[name]; c != nil {
		return c
	}
	return &store.Credential{Name: name}
}

// judgeCredential places, renews or lifts a hold by how an agent's run ended.
func (q *Queue) judgeCredential(r *store.Record, resetsAt time.Time) {
	c, now := q.credential(r.Credential), q.tx.Now
	before := c.Hold
	switch {
	case holds(r.Reason):
		c.Hold = &store.Hold{Verdict: r.Verdict, Since: now, Until: now.Add(probeEvery), Job: r.Job, Machine: r.Machine, Fingerprint: r.Fingerprint}
		if r.Reason == job.ReasonUsageLimit {
			if c.Hold.Until = now.Add(limitOutlasted); resetsAt.After(now) && resetsAt.Sub(now) < 8*24*time.Hour {
				c.Hold.Until = resetsAt.Add(budget.Margin)
			}
		}
		if before != nil && before.Reason == r.Reason {
			c.Hold.Since = before.Since
			break
		}
		title := r.Job + " " + r.Label() + "; agents on its credential are on hold"
		q.raise(q.event(job.EventAttention, r, title), q.event(job.EventFailure, r, title))
	case before == nil || before.Probe != r.ID:
		return
	case r.Status == job.Succeeded || r.Cost > 0 && !r.CostEstimated:
		c.Hold = nil
	default:
		// It ended before the API had answered, so the next run tries.
		c.Hold.Probe = ""
	}
	q.tx.SetCredential(c)
}
