package web

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
)

const (
	jobsPerPage = 20
	// shownFindings are open; the rest are folded.
	shownFindings = 4
	shownCaps     = 5
)

type overviewView struct {
	Attention, Folded []report.Finding
	Findings, AllJobs int
	AllPaused         bool

	Ended, Succeeded, Failed, Others int
	Partial                          bool
	Running, Queued                  int
	Next                             *report.JobStatus

	Today, Month meter
	Spend        template.HTML
	Spent        job.Money
	Meters       []meter
	MoreCaps     int
	// Stop is quota_percent, if an allowance is shown.
	Stop float64

	Jobs                []jobRow
	Search              string
	First, Last, Found  int
	Previous, Following string
}

type jobRow struct {
	*report.JobStatus
	Trigger string
	Lane    template.HTML
}

// urgency puts the jobs that a person came to see first.
func urgency(j *report.JobStatus) int {
	return slices.Index([]bool{j.Enabled && j.Failing, j.Running > 0, j.Enabled, true}, true)
}

func (s *Server) overview(r *request) (*overviewView, error) {
	status, err := r.reader.Status(r.Context())
	if err != nil {
		return nil, err
	}
	s.amend(status)
	open := min(len(status.Attention), shownFindings)
	v := &overviewView{
		Attention: status.Attention[:open], Folded: status.Attention[open:], Findings: len(status.Attention),
		AllJobs: len(status.Jobs), Search: strings.TrimSpace(r.query("q")), AllPaused: len(status.Jobs) > 0,
	}
	if r.title = "Overview"; v.Findings > 0 {
		r.title = fmt.Sprintf("(%d) Overview", v.Findings)
	}
	shown := v.choose(r, status.Jobs)
	var names []string
	for _, j := range shown {
		names = append(names, j.Name)
	}
	activity, err := r.reader.Timeline(r.Context(), names)
	if err != nil {
		return nil, err
	}
	for _, standing := range shown {
		j := r.reader.File.Lookup(standing.Name)
		v.Jobs = append(v.Jobs, jobRow{standing, r.trigger(j), r.lane(activity.Lanes[j.Name], j, standing, r.reader.File.Schedule(j))})
	}
	counts := activity.Verdicts
	v.Succeeded, v.Failed, v.Others, v.Partial = counts[job.Succeeded], counts[job.Failed], counts[job.Skipped]+counts[job.Canceled], activity.Partial
	v.Ended = v.Succeeded + v.Failed + v.Others
	v.spend(r, status, activity.Days)
	if v.Running > 0 {
		r.refresh = 2
	}
	return v, nil
}

// choose adds up all jobs, and returns those of this page.
func (v *overviewView) choose(r *request, jobs []report.JobStatus) []*report.JobStatus {
	var ranks [4][]*report.JobStatus
	for i := range jobs {
		j := &jobs[i]
		v.Running, v.Queued, v.AllPaused = v.Running+j.Running, v.Queued+j.Queued, v.AllPaused && j.Paused != ""
		if j.Next != nil && j.Paused == "" && (v.Next == nil || j.Next.Before(*v.Next.Next)) {
			v.Next = j
		}
		if strings.Contains(strings.ToLower(j.Name), strings.ToLower(v.Search)) {
			ranks[urgency(j)] = append(ranks[urgency(j)], j)
		}
	}
	found := slices.Concat(ranks[:]...)
	number, _ := strconv.Atoi(r.query("page")) // Anything else is the first.
	number = max(min(number, (len(found)+jobsPerPage-1)/jobsPerPage), 1)
	v.Found, v.First, v.Last = len(found), (number-1)*jobsPerPage+1, min(number*jobsPerPage, len(found))
	if number > 1 {
		v.Previous = r.link("page", strconv.Itoa(number-1))
	}
	if v.Last < v.Found {
		v.Following = r.link("page", strconv.Itoa(number+1))
	}
	return found[v.First-1 : v.Last]
}

// trigger says what starts a job.
func (r *request) trigger(j *job.Job) string {
	var ways []string
	if s := r.reader.File.Schedule(j); s != nil {
		ways = append(ways, s.Describe())
	}
	if j.Inbox != "" {
		ways = append(ways, "from its inbox")
	}
	if j.Follows.Job != "" {
		ways = append(ways, "after "+j.Follows.Job)
	}
	return cmp.Or(strings.Join(ways, "; "), "by hand")
}

func (c clock) account(a budget.Account) meter {
	m := meter{Name: a.Job + ", " + string(a.Period), Value: a.Spent.String(), Capped: a.Cap > 0, Near: a.Near()}
	if a.Cap > 0 {
		m.Note, m.Used, m.Held = "of "+a.Cap.String(), 100*a.Spent.Dollars()/a.Cap.Dollars(), 100*a.Reserved.Dollars()/a.Cap.Dollars()
	}
	if a.Reserved > 0 {
		m.Note += " · " + a.Reserved.String() + " reserved"
	}
	return m
}

func (v *overviewView) spend(r *request, status *report.Status, days []report.Day) {
	v.Today, v.Month = r.account(status.Budget[0]), r.account(status.Budget[1])
	v.Today.Name, v.Month.Name = "Resets "+r.Relative(status.Budget[0].ResetsAt), "Nothing spent yet"
	if month := status.Budget[1]; month.Spent > 0 {
		v.Month.Name = "On course for " + month.Projected.String()
	}
	c := chart{Name: "Spend by day", Limit: status.Budget[0].Cap.Dollars(), LimitName: "daily cap", Format: dollars, Round: roundNumber}
	for i, day := range days {
		b := bar{Value: day.Spent.Dollars(), Title: day.Date.Format("Mon 2 Jan: ") + day.Spent.String()}
		if back := len(days) - 1 - i; back == 0 {
			b.Label, b.Class = "today", "today"
		} else if back%7 == 0 {
			b.Label = day.Date.Format("2 Jan")
		}
		c.Bars, v.Spent = append(c.Bars, b), v.Spent+day.Spent
	}
	v.Spend = c.draw()

	for _, credential := range status.Credentials {
		if a := credential.Allowance; a != nil {
			v.Stop = float64(r.reader.File.Budget.QuotaPercent)
			v.Meters = append(v.Meters, r.quota("5-hour", a.FiveHour, a.At, v.Stop), r.quota("7-day", a.SevenDay, a.At, v.Stop))
		}
	}
	var caps []meter
	for _, a := range status.Budget[2:] {
		caps = append(caps, r.account(a))
	}
	slices.SortStableFunc(caps, func(a, b meter) int { return cmp.Compare(b.Used, a.Used) })
	v.MoreCaps = max(len(caps)-shownCaps, 0)
	v.Meters = append(v.Meters, caps[:len(caps)-v.MoreCaps]...)
}

func hasReset(q job.Quota, now time.Time) bool { return !q.ResetsAt.IsZero() && q.ResetsAt.Before(now) }

func (c clock) quota(name string, q job.Quota, read time.Time, stop float64) meter {
	m := meter{Name: "Subscription, " + name, Value: fmt.Sprintf("%.0f%%", q.Percent), Note: "as of " + c.When(read), Used: q.Percent, Line: stop, Near: q.Percent > stop}
	switch {
	case hasReset(q, c.Now):
		m.Value, m.Note, m.Used, m.Near = "", "has reset since the last reading", 0, false
	case !q.ResetsAt.IsZero():
		m.Note = "· resets " + c.When(q.ResetsAt)
	}
	return m
}
