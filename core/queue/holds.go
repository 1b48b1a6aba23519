package queue

import (
	"fmt"
	"slices"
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
	// longestLimit is the furthest reset that is believed.
	longestLimit = 8 * 24 * time.Hour
)

// credentialsFault reports whether a run failed for its credential, and not for its job.
func credentialsFault(reason job.Reason) bool {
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

// release lifts a hold, and drops a reading that would go on holding agents back.
// The next run takes a new one.
func (q *Queue) release(c *store.Credential) {
	if until, _ := budget.Quota(c.Allowance, q.file.Budget, q.tx.Now); !until.IsZero() {
		c.Allowance = nil
	}
	c.Hold = nil
	q.tx.SetCredential(c)
}

// held applies a credential's hold and allowance to a run.
func (g *agentGate) held(j *job.Job, r *store.Record, needs Needs) *obstacle {
	c := g.credentials[needs.Credential]
	if c == nil {
		return nil
	}
	temper, now, hold := temperOf(r.Trigger), g.tx.Now, c.Hold
	untilReset := func(until time.Time, why, remedy string) *obstacle {
		// One slot of a job waits, so that a reset does not let loose a burst of them.
		first := !g.blocked[lane{j.Name, job.TriggerSchedule}] && !g.blocked[lane{j.Name, job.TriggerCatchUp}]
		return &obstacle{
			Verdict: job.Skip(job.ReasonQuota, "%s Agents wait until %s.", why, g.when(until)).Fix("%s", remedy),
			wait:    temper == patient || temper == punctual && first && until.Sub(r.Slot) <= j.CatchUp, until: until,
		}
	}
	switch {
	case hold == nil:
	case slices.ContainsFunc(g.running, func(other *store.Record) bool { return other.ID == hold.Probe }):
		return waitsTurn("It is waiting for run %s to show whether the credential works again.", hold.Probe)
	case !now.Before(hold.Until) || hold.Until.Sub(now) > longestLimit+time.Hour:
		// The second is a hold that was placed while the clock was far ahead.
	case hold.Reason == job.ReasonUsageLimit:
		return untilReset(hold.Until, "The subscription's usage limit was reached.", "Wait for the reset, or try now: orchestrator unpause "+j.Name)
	case temper != attended:
		// A person's run goes ahead as the probe: a refused request costs nothing.
		return &obstacle{
			Verdict: job.Skip(job.ReasonPaused, "Its credential is on hold. %s", hold.Message).Fix("%s", hold.Remedy),
			wait:    temper == patient, until: hold.Until,
		}
	}
	// Another token may be another account's. A stored login changes by itself,
	// and each machine of a fleet may have a token of its own for one account.
	if c.ReadWith != needs.Fingerprint && !needs.StoredLogin && !g.place.Fleet {
		return nil
	}
	until, why := budget.Quota(c.Allowance, g.file.Budget, now)
	if until.IsZero() {
		return nil
	}
	o := untilReset(until, why, "Wait for the reset, or change quota_percent or allow_overage in [budget].")
	if !o.wait && temper == punctual {
		g.Attend(fmt.Sprintf("quota:%s:%d", c.Name, until.Unix()),
			job.Event{Title: j.Name + " is held back by the subscription's allowance", Message: o.Message, Remedy: o.Remedy})
	}
	return o
}

// observe keeps a run's reading of its credential's allowance, if it is the newest.
func (q *Queue) observe(r *store.Record, a *job.Allowance) {
	if a == nil {
		return
	}
	if c := q.credential(r.Credential); c.Allowance == nil || !a.At.Before(c.Allowance.At) || budget.Ahead(c.Allowance, q.tx.Now) {
		c.Allowance, c.ReadWith = a, r.Fingerprint
		q.tx.SetCredential(c)
	}
}

// answered reports whether the API accepted the run's credential.
func answered(r *store.Record) bool { return r.Turns > 0 || r.Status == job.Succeeded }

func (q *Queue) credential(name string) *store.Credential {
	if c := q.tx.Credentials()[name]; c != nil {
		return c
	}
	return &store.Credential{Name: name}
}

// judgeCredential places, renews or lifts a hold by how an agent's run ended.
// v is its verdict without what concerns that run alone.
func (q *Queue) judgeCredential(r *store.Record, v job.Verdict, resetsAt time.Time) {
	c, now := q.credential(r.Credential), q.tx.Now
	before := c.Hold
	switch {
	case credentialsFault(r.Reason):
		c.Hold = &store.Hold{Verdict: v, Since: now, Until: now.Add(probeEvery), Job: r.Job, Machine: r.Machine, Fingerprint: r.Fingerprint}
		if r.Reason == job.ReasonUsageLimit {
			if c.Hold.Until = now.Add(limitOutlasted); resetsAt.After(now) && resetsAt.Sub(now) < longestLimit {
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
	case answered(r):
		c.Hold = nil
	default:
		// It ended before the API had answered, so the next run tries.
		c.Hold.Probe = ""
	}
	q.tx.SetCredential(c)
}
