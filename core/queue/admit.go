package queue

import (
	"math"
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
	// brief means that it passes when a run under way ends.
	brief bool
	// until is when it passes, if that is known.
	until time.Time
}

// waitsTurn is an obstacle that passes when a run under way ends.
func waitsTurn(format string, args ...any) *obstacle {
	return &obstacle{Verdict: job.Skip(job.ReasonOverlap, format, args...), wait: true, brief: true}
}

// Admit starts the queued runs that may start here, in order, and skips those
// that never will. It starts at most limit, so that the first of a large burst
// need not wait for the last to be written; it reports whether more could start.
func (q *Queue) Admit(limit int) (more bool) {
	q.blocked = map[lane]bool{}
	q.admitAgents(limit)
	q.admitCommands(limit)
	return len(q.Started) >= limit
}

// lane is the runs of one job that have one trigger.
type lane struct {
	job     string
	trigger job.Trigger
}

func (q *Queue) admitCommands(limit int) {
	free := q.file.MaxCommands - q.tx.CountRunning(job.KindCommand, q.place.Machine)
	open := func() bool { return free > 0 && len(q.Started) < limit }
	for after, size := int64(0), min(free, limit); open(); size *= 4 {
		page := q.tx.Line(job.KindCommand, after, size)
		for _, w := range page {
			if after = w.Seq; open() && q.consider(w, nil) {
				free--
			}
		}
		if len(page) < size {
			return
		}
	}
}

// judgedWhenFull is how many waiting agents are judged while the machine has no
// place for one, so that those which can never start are told so at once.
const judgedWhenFull = 16

func (q *Queue) admitAgents(limit int) {
	line := q.tx.Line(job.KindAgent, 0, math.MaxInt32)
	if len(line) == 0 {
		return
	}
	agents := q.newAgentGate()
	// Work that was cut keeps its turn, so that tasks are done in their order.
	for _, cut := range []bool{true, false} {
		for _, w := range line {
			due := agents.free > 0 || agents.judged < judgedWhenFull || Attended(w.Trigger)
			if due && cut == (w.Trigger == job.TriggerContinue) && len(q.Started) < limit {
				q.consider(w, agents)
			}
		}
	}
}

func (q *Queue) mine(j *job.Job, r *store.Record) bool {
	return !q.place.Fleet || q.place.Takes(j) && q.atHome(j, r)
}

func (q *Queue) consider(w store.Waiter, agents *agentGate) (started bool) {
	if w.Owner != q.place.Owner && (w.Owner != "" || !q.Serving) {
		return false
	}
	// What keeps a task or a command's slot waiting keeps those behind it, so a long queue costs little.
	own, temper := lane{w.Job, w.Trigger}, temperOf(w.Trigger)
	if q.blocked[own] && (temper == patient && w.Trigger != job.TriggerContinue || temper == punctual && agents == nil) {
		return false
	}
	j := q.file.Lookup(w.Job)
	if q.place.Fleet && (j == nil || !q.place.Takes(j)) {
		return false // It is another machine's.
	}
	r := q.tx.Waiting(w)
	if r == nil || r.Status != job.Queued {
		return false
	}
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
		o = agents.obstacle(j, r)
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
		q.blocked[own] = true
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
		if zone := Zone(q.file, j); !schedule.InWindow(j.Window, zone, q.tx.Now) {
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
	return waitsTurn("It is waiting for an earlier run of the job to end.")
}

func (q *Queue) start(j *job.Job, r *store.Record, agents *agentGate) {
	r.Verdict = job.Verdict{Status: job.Running}
	r.StartedAt, r.Owner, r.Machine, r.Dir = new(q.tx.Now), q.place.Owner, q.place.Machine, j.Dir
	r.Definition = q.place.Definition(q.tx, j)
	start := Start{Record: r, Job: j}
	if agents != nil {
		agents.admit(j, r)
		if !Attended(r.Trigger) {
			start.Closes = schedule.WindowCloses(j.Window, Zone(q.file, j), q.tx.Now)
		}
	}
	if len(j.Before)+len(j.After) > 0 {
		start.States = q.tx.StepStates(j.Name)
	}
	if r.Midway {
		// Until it has forked the conversation, that is still the one to resume.
		r.SessionID = r.Session
		q.trace(&start)
	}
	if r.Trigger == job.TriggerResume {
		q.takeOver(r)
	}
	q.tx.Update(r, job.Queued)
	q.Started = append(q.Started, start)
}
