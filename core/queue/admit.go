package queue

import (
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/schedule"
	"example.com/orchestrator/core/store"
)

// obstacle is why a run cannot start now.
type obstacle struct {
	// Verdict is what the run gets if it does not wait.
	job.Verdict
	wait bool
	// brief means that it passes when some running job ends.
	brief bool
	// until is when it passes, if that is known.
	until time.Time
}

func turn(format string, args ...any) *obstacle {
	return &obstacle{Verdict: job.Skip(job.ReasonOverlap, format, args...), wait: true, brief: true}
}

// Admit starts the queued runs that may start here, in order, and skips those
// that never will. It starts at most limit, so that the first of a large burst
// need not wait for the last to be written; it reports whether more could start.
func (q *Queue) Admit(limit int) (more bool) {
	agents := q.newAgentGate()
	q.scan(job.KindAgent, q.file.MaxAgents, limit, agents)
	q.scan(job.KindCommand, q.file.MaxCommands, limit, nil)
	return len(q.Started) >= limit
}

func (q *Queue) scan(kind job.Kind, places, limit int, agents *agentGate) {
	free := places - q.tx.CountRunning(kind, q.place.Machine)
	// Agents are few, and are judged even when the machine is full, so that
	// one which can never start is told so at once.
	open := func() bool { return (free > 0 || agents != nil) && len(q.Started) < limit }
	for after := int64(0); open(); {
		size := min(max(free, 16), limit)
		page := q.tx.Queued(kind, after, size)
		for _, r := range page {
			if after = r.Seq; open() && q.consider(r, free > 0, agents) {
				free--
			}
		}
		if len(page) < size {
			return
		}
	}
}

func (q *Queue) mine(j *job.Job, r *store.Record) bool {
	return !q.place.Fleet || q.place.Takes(j) && (!r.Bound || r.Machine == q.place.Machine)
}

func (q *Queue) consider(r *store.Record, place bool, agents *agentGate) (started bool) {
	if r.Owner != q.place.Owner && (r.Owner != "" || !q.Serving) {
		return false
	}
	j := q.file.Lookup(r.Job)
	if j == nil || j.Kind() != r.Kind {
		if !q.place.Fleet {
			q.Cancel(r, "Its job was removed from the file before it started.")
		}
		return false
	}
	if !q.mine(j, r) {
		return false
	}
	if r.NotBefore.After(q.tx.Now) {
		q.wakeAt(r.NotBefore)
		return false
	}

	o := q.obstacle(j, r)
	if o == nil && agents != nil {
		o = agents.obstacle(j, r, place)
	}
	switch {
	case o == nil:
		q.start(j, r, agents)
		return true
	case !o.wait:
		q.refuse(r, o.Verdict)
	case !o.brief && !q.Serving:
		r.Message = o.Message
		q.disown(r)
	default:
		q.wakeAt(o.until)
		if r.Message != o.Message {
			r.Message, r.Remedy = o.Message, o.Remedy
			q.tx.Update(r, job.Queued)
		}
	}
	return false
}

// obstacle applies the rules that hold for every kind of job.
func (q *Queue) obstacle(j *job.Job, r *store.Record) *obstacle {
	temper := temperOf(r.Trigger)
	if !q.place.Takes(j) {
		return &obstacle{Verdict: job.Fail(job.ReasonStartFailed, "The job runs on %q, and this machine has no such label.", j.RunsOn).
			Fix("Remove runs_on, or start the daemon with --label %s.", j.RunsOn)}
	}
	if temper != attended {
		if !j.Enabled {
			return &obstacle{Verdict: job.Skip(job.ReasonPaused, "The job has enabled = false."), wait: temper == patient}
		}
		if v, paused := q.paused(j); paused {
			return &obstacle{Verdict: v, wait: temper == patient}
		}
		if zone := Zone(q.file, j); !j.Window.IsZero() && !schedule.InWindow(j.Window, zone, q.tx.Now) {
			return &obstacle{
				Verdict: job.Skip(job.ReasonWindow, "It is outside the job's window, %s.", j.Window).Fix("Widen window, or start it yourself: orchestrator run %s", j.Name),
				wait:    temper == patient, until: schedule.WindowOpens(j.Window, zone, q.tx.Now),
			}
		}
	}
	if j.Overlap == job.OverlapAllow {
		return nil
	}
	if _, running := q.tx.CountLive(j.Name); running == 0 {
		return nil
	}
	if j.Overlap == job.OverlapSkip && temper != patient {
		return &obstacle{Verdict: q.overlapped(j)}
	}
	return turn("It is waiting for an earlier run of the job to end.")
}

func (q *Queue) start(j *job.Job, r *store.Record, agents *agentGate) {
	r.Verdict = job.Verdict{Status: job.Running}
	r.StartedAt, r.Owner, r.Machine, r.Dir = new(q.tx.Now), q.place.Owner, q.place.Machine, j.Dir
	r.Definition = q.place.Definition(q.tx, j)
	start := Start{Record: r, Job: j}
	if agents != nil {
		agents.admit(j, r)
	}
	if len(j.Before)+len(j.After) > 0 {
		start.States = q.tx.StepStates(j.Name)
	}
	if r.Trigger == job.TriggerResume || r.Trigger == job.TriggerContinue {
		if parent := q.tx.Run(r.Parent); parent != nil {
			start.Resumes = &parent.Run
		}
	}
	q.tx.Update(r, job.Queued)
	q.Started = append(q.Started, start)
}
