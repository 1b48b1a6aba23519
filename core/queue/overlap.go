package queue

import (
	"fmt"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/schedule"
	"example.com/orchestrator/core/store"
)

// maxWaitingSlots bounds the queue of a job that is slower than its schedule.
const maxWaitingSlots = 100

// offer queues a slot, or records why not. What holds at the slot's instant is
// judged here, because a full machine may not look at the run for a long time.
func (q *Queue) offer(j *job.Job, r *store.Record) {
	if v, paused := q.paused(j); paused {
		q.refuse(r, v)
		return
	}
	queued, running := q.tx.CountLive(j.Name)
	switch {
	case j.Overlap == job.OverlapSkip && (queued > 0 || running > 0 && j.Jitter == 0):
		q.refuse(r, q.overlapped(j))
		return
	case queued >= maxWaitingSlots:
		q.refuse(r, job.Skip(job.ReasonOverlap, "%d runs of the job were already waiting.", queued).
			Fix("The job takes longer than its schedule allows: schedule it less often."))
		return
	}
	if j.Jitter > 0 {
		r.NotBefore = r.Slot.Add(schedule.Jitter(j.Name, r.Slot, j.Jitter))
	}
	if q.enqueue(r) && j.Overlap == job.OverlapReplace && queued+running > 0 {
		q.replace(r)
	}
}

func (q *Queue) overlapped(j *job.Job) job.Verdict {
	v := job.Skip(job.ReasonOverlap, "An earlier run of the job had not ended.").
		Fix(`To wait for it instead, add to [jobs.%s]:  overlap = "queue"`, j.Name)
	if live := q.tx.LiveOf(j.Name); len(live) > 0 {
		v.Message = fmt.Sprintf("Run %s was still %s.", live[0].ID, live[0].Status)
		if live[0].Status == job.Queued && live[0].Message != "" {
			v.Message += " " + live[0].Message
		}
	}
	return v
}

// replace makes way for r. Tasks are never replaced: their work would be lost.
func (q *Queue) replace(r *store.Record) {
	for _, older := range q.tx.LiveOf(r.Job) {
		switch {
		case older.Seq >= r.Seq || temperOf(older.Trigger) == patient:
		case older.Status == job.Queued:
			q.refuse(older, job.Skip(job.ReasonOverlap, "Run %s replaced it before it started.", r.ID))
		default:
			q.Cancel(older, fmt.Sprintf("Run %s replaced it.", r.ID))
		}
	}
}
