package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/schedule"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
)

// whyNot says what starts a job and what holds it back. j is nil if the file lacks it.
func (r *Reader) whyNot(tx *store.Tx, w *Why, j *job.Job) {
	if r.Broken != nil {
		f := Finding{Title: "The file is broken", Message: r.Broken.Error() + "\nNo job can start until it is mended.", Remedy: "Mend it, then: orchestrator check"}
		if r.Daemon != nil {
			f.Message = r.Broken.Error() + "\nThe daemon goes on with the last good version, so no edit since then is in force."
		}
		w.Obstacles = append(w.Obstacles, f)
	}
	if j == nil {
		if r.Broken == nil {
			w.Obstacles = append(w.Obstacles, Finding{Title: "The job is no longer in the file", Message: "Only its history is left.",
				Remedy: fmt.Sprintf("To run it again, put %s back in %s.", table(w.Job), r.File.Path)})
		}
		return
	}

	standing, live := tx.Standing(j.Name), tx.LiveOf(j.Name)
	status := r.jobStatus(tx, j, tx.Cursor(j.Name), standing, live)
	automatic := len(j.Schedules) > 0 || j.Inbox != "" || j.Follows.Job != ""
	w.Next, w.Starts = status.Next, r.starts(tx, j, status.Next)
	add := func(found ...Finding) { w.Obstacles = append(w.Obstacles, found...) }
	if !automatic {
		add(Finding{Title: "Nothing starts it by itself", Message: "It has no schedule, inbox or follows.",
			Remedy: fmt.Sprintf("Start it yourself: orchestrator run %s\nOr add to %s, for example:  schedule = \"0 2 * * *\"", j.Name, table(j.Name))})
	}
	if !j.Enabled {
		add(Finding{Title: "The job is disabled", Message: "It has enabled = false, so it starts only by hand.", Remedy: "Set enabled = true in " + table(j.Name) + "."})
	}
	add(r.daemonObstacles(len(j.Schedules) > 0 || j.Inbox != "" || status.Queued > 0)...)
	if why := tx.Paused(store.All); why != "" {
		add(everyJobPaused(why))
	}
	if why := tx.Paused(j.Name); why != "" {
		add(Finding{Title: "The job is paused", Message: why, Remedy: "Let it run again: orchestrator unpause " + j.Name})
	}
	if r.Daemon != nil && !r.Place.Fleet && !r.Place.Takes(j) {
		add(Finding{Title: "This machine does not take the job", Message: fmt.Sprintf("It runs on %q, and the daemon has no such label.", j.RunsOn),
			Remedy: fmt.Sprintf("Remove runs_on from %s, or start the daemon with --label %s.", table(j.Name), j.RunsOn)})
	}
	if len(j.Schedules) > 0 {
		add(r.unscheduled(tx)...)
	}
	add(r.stranded(tx, j)...)
	if j.Agent != nil {
		add(r.holds(tx, j, standing)...)
		add(r.caps(tx, j)...)
	}
	add(r.window(tx, j, status.Next)...)
	add(r.ahead(tx, j, status, live)...)
	add(r.leader(tx, j)...)
	if id := standing.Failure; id != "" && w.Run != nil && id != w.Run.ID && w.Run.Status != job.Failed {
		if failed := tx.Run(id); failed != nil {
			add(Finding{Title: "An earlier run " + failed.Label() + ", and none has succeeded since", Message: failed.Message,
				Remedy: "See why: orchestrator why " + id, Job: j.Name, Run: id})
		}
	}
}

func (r *Reader) starts(tx *store.Tx, j *job.Job, next *time.Time) (ways []string) {
	if len(j.Schedules) > 0 {
		way := "Its schedule is: " + r.File.Schedule(j).Describe() + "."
		if next != nil {
			way += fmt.Sprintf(" The next slot is %s, in %s.", text.Instant(*next, queue.Zone(r.File, j)),
				text.Duration(max(next.Sub(tx.Now).Round(time.Second), time.Second)))
		}
		ways = append(ways, way)
	}
	if j.Inbox != "" {
		ways = append(ways, fmt.Sprintf("It runs once for each task file put in %s.", j.Inbox))
	}
	switch {
	case j.Follows.Job == "":
	case j.Follows.On == job.OnFailure:
		ways = append(ways, fmt.Sprintf("It runs after %s fails, once for each streak of failures.", j.Follows.Job))
	default:
		ways = append(ways, fmt.Sprintf("It runs after each success of %s.", j.Follows.Job))
	}
	return ways
}

func (r *Reader) daemonObstacles(needed bool) []Finding {
	switch {
	case !needed:
	case r.Daemon == nil && !r.Place.Fleet:
		return []Finding{{Title: "The daemon is not running", Message: "Without it no slot comes and no inbox is watched.",
			Remedy: "Start it with `orchestrator serve`, or for good with: orchestrator service install"}}
	case r.Daemon != nil && r.Daemon.Stopping:
		return []Finding{{Title: "The daemon is stopping", Message: "It lets its runs finish and starts no more.", Remedy: "When it has stopped, start it again: orchestrator serve"}}
	}
	return nil
}

// holds is what the job's credential has against it.
func (r *Reader) holds(tx *store.Tx, j *job.Job, standing store.Standing) (found []Finding) {
	known, rules := tx.Credentials(), queue.In(tx, r.File, r.Place)
	if len(known) == 0 {
		return nil
	}
	needs := r.Place.Needs(r.File, j, standing.Billing)
	for _, c := range known {
		if c.Name != needs.Credential || c.Hold != nil && rules.Lifted(c) {
			continue
		}
		// A reading that was taken with another token may be of another account.
		read := c.ReadWith == needs.Fingerprint || needs.StoredLogin || r.Place.Fleet
		if hold := c.Hold; hold != nil && (hold.Reason != job.ReasonUsageLimit || tx.Now.Before(hold.Until)) {
			again := "The next run will try it again."
			if tx.Now.Before(hold.Until) {
				again = "No slot uses it before " + r.when(hold.Until) + "."
			}
			found = append(found, Finding{Title: fmt.Sprintf("Its credential is on hold (%s)", hold.Reason), Message: hold.Message + " " + again, Remedy: hold.Remedy, Job: hold.Job})
		} else if until, why := budget.Quota(c.Allowance, r.File.Budget, tx.Now); read && !until.IsZero() {
			found = append(found, Finding{Title: "The subscription's allowance is held back", Message: fmt.Sprintf("%s Agents wait until %s.", why, r.when(until)),
				Remedy: "Wait for the reset, or change quota_percent or allow_overage in [budget]."})
		}
	}
	return found
}

// caps is what would keep a run from reserving its budget now.
func (r *Reader) caps(tx *store.Tx, j *job.Job) (found []Finding) {
	if fit, a := budget.Check(j.Agent.Budget, queue.Accounts(tx, r.File, j, nil)); fit == budget.Spent {
		found = append(found, Finding{Title: "Its budget does not fit " + a.Name(), Remedy: a.Remedy(),
			Message: fmt.Sprintf("A run needs room for all of its %s, and %s is spent. The cap resets on %s.", j.Agent.Budget, a.Spent, r.when(a.ResetsAt))})
	}
	if why := r.Place.Unfit(); why != "" {
		found = append(found, Finding{Title: "The disk is nearly full", Message: why, Remedy: "Free some space, or lower retain_size."})
	}
	return found
}

// window judges the next slot, or the present for a job that has no slots.
func (r *Reader) window(tx *store.Tx, j *job.Job, next *time.Time) []Finding {
	zone, at := queue.Zone(r.File, j), *cmp.Or(next, &tx.Now)
	if schedule.InWindow(j.Window, zone, at) {
		return nil
	}
	f := Finding{Title: "Its window is closed", Remedy: fmt.Sprintf("Change window in %s, or start it yourself: orchestrator run %s", table(j.Name), j.Name),
		Message: fmt.Sprintf("It works by itself only in %s, which next opens on %s.", j.Window, r.when(schedule.WindowOpens(j.Window, zone, at)))}
	if next != nil {
		f.Title, f.Message = "Its next slot is outside its window", "That slot will be skipped. "+f.Message
	}
	return []Finding{f}
}

// maxAhead bounds the running jobs that are named.
const maxAhead = 5

// ahead says what the job's runs wait behind.
func (r *Reader) ahead(tx *store.Tx, j *job.Job, status JobStatus, live []*store.Record) (found []Finding) {
	for _, record := range live {
		if record.Status == job.Running && j.Overlap == job.OverlapSkip && len(j.Schedules) > 0 {
			found = append(found, Finding{Title: "Slots are skipped while it runs", Job: j.Name, Run: record.ID,
				Message: fmt.Sprintf("Run %s has been running since %s.", record.ID, r.when(*record.StartedAt)),
				Remedy:  "If it is stuck: orchestrator cancel " + record.ID})
		}
	}
	for _, record := range live {
		if record.Status != job.Queued {
			continue
		}
		f := Finding{Title: text.Count(status.Queued, "run") + " waiting", Message: record.Message, Remedy: record.Remedy, Job: j.Name, Run: record.ID}
		key, places := "max_commands", r.File.MaxCommands
		if j.Agent != nil {
			key, places = "max_agents", r.File.MaxAgents
		}
		if record.NotBefore.After(tx.Now) {
			f.Message = "Its jitter puts the start at " + r.when(record.NotBefore) + "."
		} else if running := tx.Running(j.Kind()); len(running) >= places && !r.Place.Fleet {
			var names []string
			for _, other := range running[:min(len(running), maxAhead)] {
				names = append(names, fmt.Sprintf("%s (run %s)", other.Job, other.ID))
			}
			f.Message = strings.TrimSpace(fmt.Sprintf("%s Every place that %s = %d gives is taken, by %s.", f.Message, key, places, strings.Join(names, ", ")))
			f.Remedy = cmp.Or(f.Remedy, "Wait for one to end, or raise "+key+" at the top of the file.")
		}
		f.Message, f.Remedy = cmp.Or(f.Message, "It has not been looked at yet."), cmp.Or(f.Remedy, "See what is running: orchestrator status")
		return append(found, f)
	}
	return found
}

// leader says why the job that this one follows has not set it off.
func (r *Reader) leader(tx *store.Tx, j *job.Job) []Finding {
	name, _ := r.jobName(j.Follows.Job)
	if name == "" {
		return nil
	}
	s := tx.Standing(name)
	f := Finding{Title: "It waits for " + name, Remedy: "See how that job stands: orchestrator why " + name, Job: name, Run: s.LastRun}
	switch last := (job.Verdict{Status: s.LastStatus, Reason: s.LastReason}); {
	case s.LastRun == "":
		f.Message = name + " has not run yet."
	case j.Follows.On == job.OnFailure && s.Failure != "":
		f.Message = name + " is still failing. Only the first failure after a success starts this job."
	case j.Follows.On == job.OnFailure:
		f.Message = name + " is not failing, so there is nothing to do."
	case last.Status != job.Succeeded:
		f.Message = fmt.Sprintf("The last run of %s ended as %s, and only a success starts this job.", name, last.Label())
	default:
		return nil
	}
	return []Finding{f}
}
