package queue

import (
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// Pause holds back a job, or store.All, until Unpause. Runs under way go on.
func (q *Queue) Pause(jobName string) {
	q.tx.SetPaused(jobName, "It was paused by hand on "+q.when(q.tx.Now)+".")
}

// Unpause lifts a job's pause and whatever holds back its credential; for
// store.All, every pause and hold.
func (q *Queue) Unpause(jobName string) {
	for name := range q.tx.Pauses() {
		if jobName == store.All || name == jobName {
			q.tx.SetPaused(name, "")
			if standing := q.tx.Standing(name); standing.Streak > 0 {
				standing.Streak = 0
				q.tx.SetStanding(name, standing)
			}
		}
	}
	var credential string
	if j := q.file.Lookup(jobName); j != nil && j.Agent != nil {
		credential = q.needs(j).Credential
	}
	for _, c := range q.tx.Credentials() {
		if jobName == store.All || c.Name == credential {
			q.release(c)
		}
	}
}

func (q *Queue) paused(j *job.Job) (job.Verdict, bool) {
	if why := q.tx.Paused(store.All); why != "" {
		return job.Skip(job.ReasonPaused, "Every job is paused. %s", why).Fix("Let them run again: orchestrator unpause"), true
	}
	if why := q.tx.Paused(j.Name); why != "" {
		return job.Skip(job.ReasonPaused, "The job is paused. %s", why).Fix("Let it run again: orchestrator unpause %s", j.Name), true
	}
	return job.Verdict{}, false
}
