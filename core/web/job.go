package web

import (
	"cmp"
	"html/template"
	"slices"
	"time"

	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/schedule"
)

const (
	runsPerPage = 25
	chartedRuns = 50
	shownSlots  = 5
)

type jobView struct {
	report.JobStatus
	Trigger   string
	AllPaused bool
	// Runnable is false for a job whose prompt comes with each task.
	Runnable       bool
	Slots          []slot
	Settings       []config.Setting
	Duration, Cost template.HTML
	History        *historyView
}

// slot is one that is to come. Unless is what would keep it from starting then.
type slot struct {
	At     time.Time
	Unless string
}

func jobPage(r *request) (*jobView, error) {
	status, err := r.reader.Job(r.Context(), r.PathValue("job"))
	if err != nil {
		return nil, err
	}
	file := r.reader.File
	j := file.Lookup(status.Name)
	v := &jobView{JobStatus: status, Trigger: r.trigger(j), Settings: file.Settings(j), Runnable: j.Agent == nil || j.Agent.Prompt != ""}
	// What has a value comes before what is left to something else.
	slices.SortStableFunc(v.Settings, func(a, b config.Setting) int { return cmp.Compare(truth(a.Value == ""), truth(b.Value == "")) })
	if r.title = j.Name; status.Running+status.Queued > 0 {
		r.refresh = 2
	}
	if status.Next != nil {
		for next := *status.Next; !next.IsZero() && len(v.Slots) < shownSlots; next = file.Schedule(j).Next(next, status.Anchor) {
			s := slot{At: next}
			if status.Paused != "" {
				s.Unless = "paused"
			} else if !schedule.InWindow(j.Window, next.Location(), next) {
				s.Unless = "outside window"
			}
			v.Slots = append(v.Slots, s)
		}
	}
	if v.AllPaused, err = r.reader.AllPaused(r.Context()); err != nil {
		return nil, err
	}
	if v.History, err = readHistory(r, j.Name); err != nil {
		return nil, err
	}
	return v, v.charts(r, j)
}

func (v *jobView) charts(r *request, j *job.Job) error {
	points, err := r.reader.Points(r.Context(), j.Name, chartedRuns)
	took := chart{Name: "Duration by run", Places: 20, Limit: j.Timeout.Seconds(), LimitName: "timeout", Format: seconds, Round: roundSeconds}
	spent := chart{Name: "Cost by run", Places: 20, LimitName: "budget", Format: dollars, Round: roundNumber}
	for i, p := range slices.Backward(points) {
		verdict := sign(p.Status, p.Reason)
		b, about := bar{Letter: verdict.Letter, Run: p.ID}, r.When(p.At)+", "+verdict.Label+": "
		if i == 0 || i == len(points)-1 && i >= 15 {
			b.Label = r.When(p.At)
		}
		if p.Status == job.Running {
			b.Value = r.Now.Sub(p.At).Seconds()
		} else if p.Ended != nil && p.Status != job.Skipped {
			b.Value = p.Ended.Sub(p.At).Seconds()
		}
		b.Value = max(b.Value, 0)
		b.Title = about + seconds(b.Value)
		took.Bars = append(took.Bars, b)
		b.Value, b.Title = p.Cost.Dollars(), about+p.Cost.String()
		spent.Bars = append(spent.Bars, b)
	}
	if v.Duration = took.draw(); j.Agent != nil {
		spent.Limit = j.Agent.Budget.Dollars()
		v.Cost = spent.draw()
	}
	return err
}

type historyView struct {
	clock
	Runs          []*job.Run
	Job           string
	Status        job.Status
	Filters       []filter
	Newest, Older string
}

type filter struct {
	Name, Link string
	On         bool
}

func runsPage(r *request) (*historyView, error) {
	r.title = "Runs"
	return readHistory(r, r.query("job"))
}

func readHistory(r *request, jobName string) (v *historyView, err error) {
	v = &historyView{clock: r.clock, Job: jobName}
	if v.Status, err = api.ParseStatus(r.query("status")); err != nil {
		return nil, err
	}
	v.Filters = []filter{{"all", r.link("status", "", "before", ""), v.Status == ""}}
	for _, status := range []job.Status{job.Failed, job.Succeeded, job.Skipped, job.Canceled, job.Running, job.Queued} {
		v.Filters = append(v.Filters, filter{string(status), r.link("status", string(status), "before", ""), v.Status == status})
	}
	v.Runs, err = r.reader.History(r.Context(), report.Query{Job: jobName, Status: v.Status, Before: r.query("before"), Limit: runsPerPage + 1})
	if len(v.Runs) > runsPerPage {
		v.Runs = v.Runs[:runsPerPage]
		v.Older = r.link("before", v.Runs[runsPerPage-1].ID)
	}
	if r.query("before") != "" {
		v.Newest = r.link("before", "")
	}
	return v, err
}
