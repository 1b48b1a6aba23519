package queue

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

const (
	// remembered is how many verdicts a job's standing keeps.
	remembered = 20
	// remindEvery is how rarely a failure that keeps its reason alerts again.
	remindEvery = 24 * time.Hour
)

// conclude updates a job's standing with a verdict, and raises the events and
// followers that the change calls for. j may be nil.
func (q *Queue) conclude(r *store.Record, j *job.Job) {
	q.Ended = append(q.Ended, r)
	if j == nil {
		j = q.file.Lookup(r.Job)
	}
	s := q.tx.Standing(r.Job)
	s.LastRun, s.LastStatus, s.LastReason, s.LastEnded = r.ID, r.Status, r.Reason, *r.EndedAt
	s.Recent = s.Recent[max(len(s.Recent)+1-remembered, 0):] + Letter(r.Verdict)
	switch {
	case r.OK():
		q.succeed(r, j, &s)
	case r.Status == job.Failed:
		q.fail(r, j, &s)
	}
	q.tx.SetStanding(r.Job, s)
}

// Letter stands for a verdict in store.Standing's Recent.
func Letter(v job.Verdict) string {
	switch {
	case v.Status == job.Succeeded:
		return "S"
	case v.Reason == job.ReasonNothingToDo:
		return "N"
	case v.Status == job.Skipped:
		return "K"
	case v.Status == job.Canceled:
		return "C"
	}
	return "F"
}

func (q *Queue) succeed(r *store.Record, j *job.Job, s *store.Standing) {
	var events []*job.Event
	if s.Failure != "" {
		events = append(events, q.event(job.EventRecovery, r, r.Job+" works again"))
	}
	s.LastSuccess, s.Failure, s.StreakReason, s.Streak, s.AlertedAt = *r.EndedAt, "", "", 0, time.Time{}
	if j != nil && !j.Ping.IsZero() {
		q.ping(r)
	}
	if r.Status != job.Succeeded {
		q.raise(events...)
		return
	}
	if j != nil && j.Agent != nil && j.Agent.KeepSession {
		s.Session, s.SessionMachine = r.SessionID, r.Machine
	}
	if r.Kind == job.KindAgent && strings.Trim(r.Result, " \t\r\n.`*") != job.NothingToReport {
		// A report is never swallowed by a recovery: programs filter by kind.
		events = append([]*job.Event{q.event(job.EventReport, r, r.Job+" reports")}, events...)
	}
	q.raiseEach(events, q.event(job.EventSuccess, r, r.Job+" succeeded"))
	q.lead(r, job.OnSuccess)
}

func (q *Queue) fail(r *store.Record, j *job.Job, s *store.Standing) {
	first := s.Failure == ""
	s.Failure = r.ID
	if first {
		q.lead(r, job.OnFailure)
	}
	// The credential's hold has alerted, and the job is not to blame.
	if credentialsFault(r.Reason) {
		return
	}
	if s.StreakReason != r.Reason {
		s.StreakReason, s.Streak, s.AlertedAt = r.Reason, 0, time.Time{}
	}
	s.Streak++
	title := r.Job + " " + r.Label()
	switch {
	case j != nil && j.PauseAfter > 0 && s.Streak >= j.PauseAfter && q.tx.Paused(r.Job) == "":
		q.tx.SetPaused(r.Job, fmt.Sprintf("It failed %d times in a row with %s.", s.Streak, r.Reason))
		title = fmt.Sprintf("%s is paused after %d failures: %s", r.Job, s.Streak, r.Reason)
		attention, failure := q.event(job.EventAttention, r, title), q.event(job.EventFailure, r, title)
		attention.Remedy = strings.TrimSpace(r.Remedy + "\nThen let it run again: orchestrator unpause " + r.Job)
		failure.Remedy = attention.Remedy
		q.raise(attention, failure)
	case s.AlertedAt.IsZero():
		q.raise(q.event(job.EventFailure, r, title))
	case q.tx.Now.Sub(s.AlertedAt) >= remindEvery:
		q.raise(q.event(job.EventFailure, r, fmt.Sprintf("%s, %d times in a row", title, s.Streak)))
	default:
		return
	}
	s.AlertedAt = q.tx.Now
}

// lead queues the jobs that follow r's.
func (q *Queue) lead(r *store.Record, on job.On) {
	for _, j := range q.file.Followers(r.Job) {
		if j.Follows.On != on || !j.Enabled {
			continue
		}
		follower := newRecord(j, job.TriggerFollows, q.tx.Now)
		follower.Claim, follower.Parent = "follows:"+r.ID, r.ID
		if v, paused := q.paused(j); paused {
			q.refuse(follower, v)
			continue
		}
		if queued, _ := q.tx.CountLive(j.Name); queued >= maxWaitingSlots {
			q.refuse(follower, q.overlapped(j))
			continue
		}
		run, _ := json.MarshalIndent(&r.Run, "", "  ") // It was just stored as JSON.
		follower.Inputs = []job.Input{{Label: "The run of " + r.Job + " that this one follows", Text: string(run) + "\n"}}
		if !q.Serving && q.mine(j, follower) {
			follower.Owner = q.place.Owner
		}
		q.enqueue(follower)
	}
}
