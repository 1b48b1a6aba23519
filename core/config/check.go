package config

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/schedule"
)

func (l *loader) checkAgent(j *job.Job) {
	a := j.Agent
	for _, limit := range []struct {
		name string
		cap  job.Money
	}{
		{"the job's daily_usd", a.Caps.Daily}, {"the job's monthly_usd", a.Caps.Monthly},
		{"daily_usd under [budget]", l.out.Budget.Daily}, {"monthly_usd under [budget]", l.out.Budget.Monthly},
	} {
		if limit.cap > 0 && a.Budget > limit.cap {
			l.at(l.place(j, "budget_usd"), "a run reserves its budget_usd of %s, which can never fit %s of %s; write budget_usd = %s or raise the cap",
				a.Budget, limit.name, limit.cap, limit.cap.Decimal())
			break
		}
	}
	if a.KeepSession && j.Overlap == job.OverlapAllow {
		l.at(l.place(j, "session"), `two runs cannot share one conversation, and overlap = "allow" starts them at once; write overlap = "queue" or "skip"`)
	}
	for _, name := range slices.Sorted(maps.Keys(j.Env)) {
		if pays := claude.BilledTo(name, j.Env[name].Text); pays != "" && pays != a.Billing {
			l.at(l.variable(j, name), "in an agent's env this decides who pays; if that is meant, write billing = %q, and otherwise move it to the step or command job that needs it", pays)
		}
	}
}

func (l *loader) checkSchedule(j *job.Job) {
	if len(j.Schedules) == 0 {
		return
	}
	zone, _ := schedule.Zone(j.Timezone)
	key := scheduleOf(j)
	s := l.out.schedules[key]
	if s == nil {
		var err error
		if s, err = schedule.Parse(j.Schedules, zone); err != nil {
			l.blameSchedule(j, zone, err)
			return
		}
		l.out.schedules[key] = s
	}
	if !j.Window.IsZero() && j.Jitter == 0 && !strings.Contains(strings.ToLower(key.expressions), "@every") && !s.Reboot() && !l.meetsWindow(s, j.Window, zone) {
		l.at(l.place(j, "window"), "no slot of the schedule (%s) falls in the window %s, so none would run; move one of the two", s.Describe(), j.Window)
	}
}

// blameSchedule finds which of a list's expressions are at fault.
func (l *loader) blameSchedule(j *job.Job, zone *time.Location, whole error) {
	before := l.count
	for i := range j.Schedules {
		if _, err := schedule.Parse(j.Schedules[i:i+1], zone); err != nil {
			l.at(l.item(j, "schedule", i), "%v", err)
		}
	}
	if l.count == before {
		l.at(l.place(j, "schedule"), "%v", whole)
	}
}

type windowKey struct {
	schedule *schedule.Schedule
	window   job.Window
}

// meetsWindow tries the first slot after each opening of the window. Each try
// moves on by a day or more, so together they cover over a year.
func (l *loader) meetsWindow(s *schedule.Schedule, w job.Window, zone *time.Location) bool {
	meets, known := l.windows[windowKey{s, w}]
	if known {
		return meets
	}
	for t, tries := l.now, 0; tries < 400 && !meets; tries++ {
		if t = s.Next(t, l.now); t.IsZero() {
			break
		}
		meets = schedule.InWindow(w, zone, t)
		t = schedule.WindowOpens(w, zone, t).Add(-time.Second)
	}
	l.windows[windowKey{s, w}] = meets
	return meets
}

func (l *loader) checkAcrossJobs() {
	inboxes := map[string]*job.Job{}
	for _, j := range l.out.Jobs {
		if l.full() {
			return
		}
		if j.Follows.Job != "" {
			j.Follows.Job = l.jobName(l.place(j, "follows"), j.Follows.Job)
		}
		if j.Inbox == "" {
			continue
		}
		folder := sameFolder(j.Inbox)
		// An inbox belongs to its machine, so a fleet may use one path twice.
		if !l.out.Fleet.Database.IsZero() {
			folder += "\x00" + j.RunsOn
		}
		if first := inboxes[folder]; first != nil {
			l.at(l.place(j, "inbox"), "%s and %s share this inbox, and a task could go to either; give each its own folder", first.Name, j.Name)
		} else {
			inboxes[folder] = j
		}
	}
	l.checkCycles()
}

// sameFolder is equal for two spellings of one folder.
func sameFolder(path string) string {
	if _, err := os.Stat(path); err == nil {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
	}
	if runtime.GOOS == "windows" {
		return strings.ToLower(path)
	}
	return path
}

// jobName returns a job's own spelling of its name, or reports that there is none.
func (l *loader) jobName(at *node, name string) string {
	j, err := l.out.Job(name)
	if err == nil {
		return j.Name
	}
	if !l.root.Partial {
		l.at(at, "%v", err)
	}
	return name
}

func (f *File) leader(j *job.Job) *job.Job { return f.Lookup(j.Follows.Job) }

// checkCycles walks each chain once: a job follows at most one other.
func (l *loader) checkCycles() {
	reachedFrom := map[*job.Job]*job.Job{}
	for _, start := range l.out.Jobs {
		j := start
		for ; j != nil && j.Follows.Job != "" && reachedFrom[j] == nil; j = l.out.leader(j) {
			reachedFrom[j] = start
		}
		if j == nil || reachedFrom[j] != start {
			continue
		}
		circle := []string{j.Name}
		for next := l.out.leader(j); next != j; next = l.out.leader(next) {
			if circle = append(circle, next.Name); len(circle) == 8 {
				circle = append(circle, "…")
				break
			}
		}
		l.at(l.place(j, "follows"), "%s follows %s, a circle that would never end; remove one follows", strings.Join(circle, " follows "), j.Name)
	}
}
