package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
)

// Finding is something that needs a person.
type Finding struct {
	Title   string `json:"title"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
	Job     string `json:"job,omitempty"`
	Run     string `json:"run,omitempty"`
}

// maxFailing bounds the failing jobs that are named; the rest are counted.
const maxFailing = 20

func (r *Reader) attention(tx *store.Tx, s *Status, standings map[string]store.Standing, pauses map[string]string) (found []Finding) {
	if r.Broken != nil {
		f := Finding{Title: "The file is broken", Message: r.Broken.Error(), Remedy: "Mend it, then: orchestrator check"}
		if r.Daemon != nil {
			f.Title += "; its last good version stays in force"
		}
		found = append(found, f)
	}
	waits := func(j JobStatus) bool { return j.Next != nil || j.Inbox != "" || j.Queued > 0 }
	if r.Daemon == nil && !r.Place.Fleet && slices.ContainsFunc(s.Jobs, waits) {
		found = append(found, Finding{Title: "The daemon is not running", Message: "Nothing starts by itself.",
			Remedy: "Start it with `orchestrator serve`, or for good with: orchestrator service install"})
	}
	if r.Place.Fleet {
		found = append(found, r.fleetAttention(tx, s)...)
	}
	if why := pauses[store.All]; why != "" {
		found = append(found, everyJobPaused(why))
	}
	for _, c := range s.Credentials {
		if c.Hold != nil {
			found = append(found, Finding{Title: fmt.Sprintf("Agents are on hold (%s)", c.Hold.Reason), Message: c.Hold.Message, Remedy: c.Hold.Remedy, Job: c.Hold.Job})
		} else if until, why := budget.Quota(c.Allowance, r.File.Budget, tx.Now); !until.IsZero() {
			found = append(found, Finding{Title: "Agents wait for the allowance to reset", Message: why + " They start again on " + r.when(until) + ".",
				Remedy: "Wait, or change quota_percent or allow_overage in [budget]."})
		}
	}
	for _, a := range s.Budget {
		if a.Near() {
			found = append(found, Finding{Title: fmt.Sprintf("%s of %s is spent", a.Spent, a.Name()), Job: a.Job,
				Message: "It resets on " + a.ResetsAt.Format("Mon 2 Jan 15:04") + ".", Remedy: a.Remedy()})
		}
	}
	for _, b := range s.Notifications {
		if b.Error != "" {
			found = append(found, undelivered(b))
		}
	}
	return append(found, r.failing(tx, s, standings, pauses)...)
}

func everyJobPaused(why string) Finding {
	return Finding{Title: "Every job is paused", Message: why, Remedy: "Let them run again: orchestrator unpause"}
}

func undelivered(b store.Backlog) Finding {
	f := Finding{Title: fmt.Sprintf("%s not delivered to %s", text.Count(b.Waiting+b.GivenUp, "notification"), b.Notifier),
		Message: b.Error, Remedy: "Mend it, then try it: orchestrator notify test " + b.Notifier}
	if name, ok := strings.CutPrefix(b.Notifier, queue.PingPrefix); ok {
		f.Title, f.Job, f.Remedy = "The ping of "+name+" does not get through", name, "Check ping in [jobs."+name+"]."
	}
	return f
}

func (r *Reader) failing(tx *store.Tx, s *Status, standings map[string]store.Standing, pauses map[string]string) (found []Finding) {
	more := 0
	for _, j := range s.Jobs {
		id := standings[j.Name].Failure
		if j.Last != nil && j.Last.Status == job.Failed {
			id = j.Last.ID
		}
		if id == "" || !j.Enabled {
			continue
		}
		if len(found) == maxFailing {
			more++
			continue
		}
		record := tx.Run(id)
		if record == nil {
			continue
		}
		run := r.current(tx, record)
		if slices.ContainsFunc(s.Credentials, func(c *store.Credential) bool { return c.Hold != nil && c.Hold.Reason == run.Reason }) {
			continue
		}
		f := Finding{Title: j.Name + " " + run.Label(), Message: run.Message, Remedy: run.Remedy, Job: j.Name, Run: id}
		if why := pauses[j.Name]; why != "" {
			f.Title, f.Message = f.Title+", and is paused", why+" "+f.Message
			f.Remedy = strings.TrimSpace(f.Remedy + "\nThen let it run again: orchestrator unpause " + j.Name)
		}
		found = append(found, f)
	}
	if more > 0 {
		found = append(found, Finding{Title: fmt.Sprintf("%d more jobs are failing", more), Remedy: "See them: orchestrator history --status failed"})
	}
	return found
}

// credentials leaves out the holds that admission would lift when it next looks.
func (r *Reader) credentials(tx *store.Tx) (known []*store.Credential) {
	all, rules := tx.Credentials(), queue.In(tx, r.File, r.Place)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		c := all[name]
		if c.Hold != nil && r.Broken == nil && rules.Lifted(c) {
			continue
		}
		if c.Hold != nil {
			c.Hold.Fingerprint = ""
		}
		if c.Hold != nil || c.Allowance != nil {
			known = append(known, c)
		}
	}
	return known
}
