package web

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
)

// latenessBounds are the histogram's buckets, in seconds.
var latenessBounds = [...]float64{0.01, 0.05, 0.25, 1, 5, 30, 300, 3600}

// Tally counts verdicts for the metrics. The zero value is ready.
type Tally struct {
	mu       sync.Mutex
	verdicts map[outcome]int
	spend    map[string]job.Money
	within   [len(latenessBounds)]int
	timed    int
	lateness time.Duration
}

type outcome struct {
	job    string
	status job.Status
	reason job.Reason
}

// Count is for core.Options.Ended.
func (t *Tally) Count(r *job.Run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.verdicts == nil {
		t.verdicts, t.spend = map[outcome]int{}, map[string]job.Money{}
	}
	t.verdicts[outcome{r.Job, r.Status, r.Reason}]++
	if r.Kind == job.KindAgent {
		t.spend[r.Job] += r.Cost
	}
	if r.Trigger == job.TriggerSchedule && r.StartedAt != nil {
		late := max(r.StartedAt.Sub(r.Slot), 0)
		t.timed, t.lateness = t.timed+1, t.lateness+late
		for i, bound := range latenessBounds {
			if late.Seconds() <= bound {
				t.within[i]++
			}
		}
	}
}

// exposition is Prometheus's text format. Its client library would add its
// start-up to every command, for these few lines.
type exposition struct {
	bytes.Buffer
	name   string
	escape *strings.Replacer
}

func (e *exposition) family(name, kind, help string) {
	e.name = "orchestrator_" + name
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", e.name, help, kind)
}

// sample takes labels as name and value in turn.
func (e *exposition) sample(value float64, labels ...string) { e.part("", value, labels...) }

func (e *exposition) part(suffix string, value float64, labels ...string) {
	e.WriteString(e.name + suffix)
	for i, open := 0, "{"; i < len(labels); i, open = i+2, "," {
		e.WriteString(open + labels[i] + `="` + e.escape.Replace(labels[i+1]) + `"`)
	}
	if len(labels) > 0 {
		e.WriteByte('}')
	}
	e.WriteString(" " + strconv.FormatFloat(value, 'f', -1, 64) + "\n")
}

func (s *Server) metrics(w http.ResponseWriter, r *http.Request) {
	status, err := s.engine.Report().Status(r.Context())
	if err != nil {
		api.WriteError(w, err)
		return
	}
	s.amend(status)
	e := &exposition{escape: strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)}
	s.options.Tally.expose(e, status.Jobs)
	exposeJobs(e, status)
	exposeLimits(e, status)
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = e.WriteTo(w) // The client has gone.
}

func (t *Tally) expose(e *exposition, jobs []report.JobStatus) {
	// Writing is done on a copy, because the engine must not wait for it.
	t.mu.Lock()
	verdicts, spend, within, timed, lateness := maps.Clone(t.verdicts), maps.Clone(t.spend), t.within, t.timed, t.lateness
	t.mu.Unlock()
	// A counter that is first seen at 1 has not increased, so these begin at 0.
	totals := map[outcome]int{}
	for o, n := range verdicts {
		totals[outcome{job: o.job, status: o.status}] += n
	}
	e.family("runs_total", "counter", "Verdicts since the daemon started.")
	for _, j := range jobs {
		for _, status := range [...]job.Status{job.Succeeded, job.Failed, job.Skipped, job.Canceled} {
			e.sample(float64(totals[outcome{job: j.Name, status: status}]), "name", j.Name, "status", string(status))
		}
	}
	e.family("run_reasons_total", "counter", "Failed and skipped runs since the daemon started, by reason.")
	for _, o := range slices.SortedFunc(maps.Keys(verdicts), func(a, b outcome) int {
		return cmp.Or(cmp.Compare(a.job, b.job), cmp.Compare(a.status, b.status), cmp.Compare(a.reason, b.reason))
	}) {
		if o.reason != "" {
			e.sample(float64(verdicts[o]), "name", o.job, "status", string(o.status), "reason", string(o.reason))
		}
	}
	e.family("spend_dollars_total", "counter", "Spend of the runs that ended since the daemon started.")
	for _, j := range jobs {
		if j.Kind == job.KindAgent {
			e.sample(spend[j.Name].Dollars(), "name", j.Name)
		}
	}
	e.family("lateness_seconds", "histogram", "Time from a slot to the start of its run, with any jitter and wait.")
	for i, bound := range latenessBounds {
		e.part("_bucket", float64(within[i]), "le", fmt.Sprint(bound))
	}
	e.part("_bucket", float64(timed), "le", "+Inf")
	e.part("_sum", lateness.Seconds())
	e.part("_count", float64(timed))
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// The label is "name" because Prometheus keeps "job" for the scrape's own.
func exposeJobs(e *exposition, s *report.Status) {
	each := func(name, help string, value func(*report.JobStatus) float64) {
		e.family(name, "gauge", help)
		for i := range s.Jobs {
			e.sample(value(&s.Jobs[i]), "name", s.Jobs[i].Name)
		}
	}
	each("job_running", "Runs under way.", func(j *report.JobStatus) float64 { return float64(j.Running) })
	each("job_queued", "Runs that wait.", func(j *report.JobStatus) float64 { return float64(j.Queued) })
	each("job_paused", "Whether the job is paused.", func(j *report.JobStatus) float64 { return truth(j.Paused != "") })
	each("job_failing", "Whether a run has failed with no success since.", func(j *report.JobStatus) float64 { return truth(j.Failing) })
	e.family("job_last_success_age_seconds", "gauge", "Time since the job last succeeded or found nothing to do.")
	for _, j := range s.Jobs {
		if j.LastSuccess != nil {
			e.sample(s.At.Sub(*j.LastSuccess).Seconds(), "name", j.Name)
		}
	}
}

func exposeLimits(e *exposition, s *report.Status) {
	e.family("budget_spent_dollars", "gauge", "Spend in the present day or month.")
	for _, a := range s.Budget {
		e.sample(a.Spent.Dollars(), "name", a.Job, "period", string(a.Period))
	}
	e.family("budget_cap_dollars", "gauge", "The cap on that spend.")
	for _, a := range s.Budget {
		if a.Cap > 0 {
			e.sample(a.Cap.Dollars(), "name", a.Job, "period", string(a.Period))
		}
	}
	e.family("allowance_used_ratio", "gauge", "The share of a subscription's allowance that was used at the last reading, or 0 if it has reset since.")
	used := func(q job.Quota) float64 { return truth(!hasReset(q, s.At)) * q.Percent / 100 }
	for _, c := range s.Credentials {
		if a := c.Allowance; a != nil {
			e.sample(used(a.FiveHour), "credential", c.Name, "window", "5h")
			e.sample(used(a.SevenDay), "credential", c.Name, "window", "7d")
		}
	}
	e.family("notifications_undelivered", "gauge", "Notifications that wait or were given up.")
	for _, b := range s.Notifications {
		e.sample(float64(b.Waiting+b.GivenUp), "notifier", b.Notifier)
	}
	e.family("attention", "gauge", "Things that need a person.")
	e.sample(float64(len(s.Attention)))
}
