package queue

import (
	"encoding/json"
	"fmt"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/schedule"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
)

// onTime is how late a slot may be found and still not be a catch-up.
const onTime = time.Minute

// Rhythm is what a job's slots are counted by, as its cursor stores it.
func Rhythm(j *job.Job) string {
	if !j.Enabled || len(j.Schedules) == 0 {
		return ""
	}
	data, _ := json.Marshal(append([]string{j.Timezone}, j.Schedules...)) // Strings cannot fail.
	return string(data)
}

func parseRhythm(rhythm string) *schedule.Schedule {
	var parts []string
	if json.Unmarshal([]byte(rhythm), &parts) != nil || len(parts) < 2 {
		return nil
	}
	zone, err := schedule.Zone(parts[0])
	if err != nil {
		return nil
	}
	s, _ := schedule.Parse(parts[1:], zone) // Without it there is nothing to count.
	return s
}

// Adopt makes a job's cursor follow its present schedule, and returns it.
// A new job has missed nothing. Slots that a changed schedule still owed are
// recorded, and the last of them is kept if it is a slot of the new one too.
func (q *Queue) Adopt(j *job.Job) store.Cursor {
	old, now := q.tx.Cursor(j.Name), q.tx.Now
	cursor := store.Cursor{Schedule: Rhythm(j), Anchor: now.Truncate(time.Second), Handled: now}
	if old.Schedule == cursor.Schedule {
		return old
	}
	if before := parseRhythm(old.Schedule); before != nil && cursor.Schedule != "" {
		due := before.Due(old.Handled, now, old.Anchor)
		justBefore := due.Latest.Add(-time.Millisecond)
		if due.Count > 0 && q.file.Schedule(j).Next(justBefore, old.Anchor).Equal(due.Latest) {
			cursor.Handled, cursor.Anchor = justBefore, old.Anchor
			due.Count, due.Latest = due.Count-1, due.Previous
		}
		q.miss(j, due, "the schedule has changed since")
	}
	q.tx.SetCursor(j.Name, cursor)
	return cursor
}

// Claim gives every slot that has come since the job's cursor a record, and
// returns the next slot. It is the same at start-up, after sleep and on time.
func (q *Queue) Claim(j *job.Job) (next time.Time) {
	slots, cursor, now := q.file.Schedule(j), q.tx.Cursor(j.Name), q.tx.Now
	if cursor.Schedule != Rhythm(j) {
		// Another copy of the file rules this job; look again at the next slot.
		return slots.Next(now, cursor.Anchor)
	}
	if cursor.Handled.After(now.Add(onTime)) {
		// The clock was set back. Slots that come round again are stopped by
		// their claims, and a clock that was years ahead silences nothing.
		cursor.Handled = now
		q.tx.SetCursor(j.Name, cursor)
	}
	due := slots.Due(cursor.Handled, now, cursor.Anchor)
	if due.Count == 0 {
		return slots.Next(cursor.Handled, cursor.Anchor)
	}
	cursor.Handled = due.Latest
	q.tx.SetCursor(j.Name, cursor)

	if late := now.Sub(due.Latest); late > max(onTime, j.CatchUp) {
		q.miss(j, due, "catch_up does not reach that far back")
	} else {
		q.miss(j, schedule.Due{Count: due.Count - 1, First: due.First, Latest: due.Previous}, "only the newest is caught up")
		r := newRecord(j, job.TriggerSchedule, due.Latest)
		if late > onTime {
			r.Trigger = job.TriggerCatchUp
		}
		r.Claim = slotClaim(due.Latest)
		q.offer(j, r)
	}
	return slots.Next(now, cursor.Anchor)
}

func slotClaim(slot time.Time) string { return fmt.Sprintf("slot:%d", slot.UnixMilli()) }

// Reboot queues a job's @reboot slot, once for each boot of this machine.
func (q *Queue) Reboot(j *job.Job, boot string) {
	r := newRecord(j, job.TriggerReboot, q.tx.Now)
	r.Claim, r.Machine, r.Bound = "boot:"+boot, q.place.Machine, true
	if q.place.Fleet {
		r.Claim += " " + r.Machine // Containers share their host's boot.
	}
	q.offer(j, r)
}

// miss records a gap of any length as one run.
func (q *Queue) miss(j *job.Job, due schedule.Due, why string) {
	if due.Count == 0 {
		return
	}
	span := "at " + q.when(due.Latest)
	if due.Count > 1 {
		span = "from " + q.when(due.First) + " to " + q.when(due.Latest)
	}
	r := newRecord(j, job.TriggerSchedule, due.Latest)
	r.Claim, r.Missed = "missed-"+slotClaim(due.Latest), due.Count
	v := missed("%s %s passed while orchestrator was not running or the machine slept; %s.", text.Count(due.Count, "slot"), span, why)
	if q.place.Fleet {
		v = job.Skip(job.ReasonMissed, "%s %s passed while no serving machine could use the fleet's database; %s.", text.Count(due.Count, "slot"), span, why).
			Fix("Keep the database up and `orchestrator serve` running on more than one machine, or raise catch_up.")
	}
	q.refuse(r, v)
}

func missed(format string, args ...any) job.Verdict {
	return job.Skip(job.ReasonMissed, format, args...).
		Fix("Keep the daemon up (orchestrator service install) and the machine awake (keep_awake), or raise catch_up.")
}

// Expire skips the slots that a stopped daemon left queued and that are by now
// too old to catch up.
func (q *Queue) Expire() {
	for _, r := range q.tx.Live() {
		j := q.file.Lookup(r.Job)
		if j != nil && r.Status == job.Queued && temperOf(r.Trigger) == punctual && q.tx.Now.Sub(r.Slot) > max(onTime, j.CatchUp)+j.Jitter {
			r.Missed = 1
			q.refuse(r, missed("The slot at %s was still waiting when orchestrator stopped, and catch_up does not reach that far back.", q.when(r.Slot)))
		}
	}
}
