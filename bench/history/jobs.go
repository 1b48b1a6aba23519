package history

import (
	"encoding/json"
	"fmt"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/store"
)

const (
	prompt = "Review these commits for bugs. Give file:line and one sentence for each."
	answer = "## Two findings\n\n1. `cart/total.go:41` rounds each line **before** the discount, so a total can be a cent off.\n" +
		"2. `api/orders.go:118` returns early without closing `rows`.\n\n| File | Risk |\n|---|---|\n| `cart/total.go` | high |\n| `api/orders.go` | low |\n"
)

// madeJob is a job that runs every so many minutes, at an offset into the day. One with a model is an agent.
type madeJob struct {
	name          string
	every, offset int
	takes         time.Duration
	says          string
	model, extra  string
	dollars       float64
	// breaks makes its last runs fail.
	breaks bool

	standing store.Standing
	last     *store.Record
}

// newJobs repeats eight jobs, three of them agents, which together run 161 times a day.
func newJobs(n int) (jobs []*madeJob) {
	kinds := []madeJob{
		{name: "review", every: 360, offset: 120, takes: 3 * time.Minute, says: answer, model: "sonnet", dollars: 0.6, extra: "daily_usd = 5\n"},
		{name: "backup", every: 60, takes: 40 * time.Second, says: "snapshot saved"},
		{name: "bump-deps", every: 1440, offset: 240, takes: 8 * time.Minute, says: answer, model: "sonnet", dollars: 1.1, breaks: true},
		{name: "triage", every: 180, offset: 30, takes: time.Minute, says: answer, model: "haiku", dollars: 0.15},
		{name: "sync-mirrors", every: 15, takes: 4 * time.Second, says: "up to date"},
		{name: "nightly-tests", every: 1440, offset: 60, takes: 35 * time.Minute, says: "all tests pass"},
		{name: "check-certs", every: 480, offset: 15, takes: time.Second, says: "nothing expires soon"},
		{name: "uptime", every: 60, offset: 30, takes: 300 * time.Millisecond, says: "ok"},
	}
	for i := range n {
		j, round := kinds[i%len(kinds)], i/len(kinds)
		if round > 0 {
			j.name, j.offset = fmt.Sprintf("%s-%d", j.name, round), (j.offset+7*round)%j.every
		}
		jobs = append(jobs, &j)
	}
	return jobs
}

func (j *madeJob) schedule() string {
	switch hours := j.every / 60; hours {
	case 0:
		return fmt.Sprintf("%d-59/%d * * * *", j.offset, j.every)
	case 24:
		return fmt.Sprintf("%d %d * * *", j.offset%60, j.offset/60)
	default:
		return fmt.Sprintf("%d %d-23/%d * * *", j.offset%60, j.offset/60, hours)
	}
}

// writeLogs gives each job's latest run a log.
func (f *filler) writeLogs(logs runlog.Dir) error {
	for _, j := range f.jobs {
		if j.last == nil || j.last.StartedAt == nil {
			continue
		}
		w := logs.Append(j.last.ID)
		if j.model == "" {
			fmt.Fprintln(w, j.says)
		}
		for _, entry := range transcript(&j.last.Run) {
			if err := json.NewEncoder(w).Encode(entry); err != nil {
				return err
			}
		}
		if err := w.Close(); err != nil {
			return err
		}
	}
	return nil
}

func transcript(r *job.Run) []job.Entry {
	if r.Turns == 0 {
		return nil
	}
	entries := []job.Entry{{Kind: job.EntryPrompt, Text: prompt}, {Kind: job.EntryText, Text: "I will read the changed files first."}}
	for turn := range r.Turns {
		call, path := fmt.Sprint("call", turn), fmt.Sprintf("cart/part%d.go", turn)
		entries = append(entries,
			job.Entry{Kind: job.EntryTool, Tool: "Read", Call: call, Text: path, Input: fmt.Sprintf(`{"file_path":%q}`, path)},
			job.Entry{Kind: job.EntryResult, Tool: "Read", Call: call, Text: "package cart\n"})
	}
	for _, d := range r.Denials {
		entries = append(entries, job.Entry{Kind: job.EntryDenial, Tool: d.Tool, Call: "denied", Text: "npm audit fix", Input: string(d.Input)})
	}
	entries = append(entries, job.Entry{Kind: job.EntryText, Text: r.Result})
	for i := range entries {
		entries[i].At = r.StartedAt.Add(r.Duration() * time.Duration(i) / time.Duration(len(entries)))
		entries[i].Cost = r.Cost * job.Money(i) / job.Money(len(entries)-1)
	}
	return entries
}
