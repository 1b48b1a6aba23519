// Package history writes a large, made-up history, to measure what reads it.
package history

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/store"
)

// batch is how many runs share a commit.
const batch = 50_000

// Fill writes runs into a new state folder, the newest just now, and returns
// the text of the schedules.toml that they are the history of. That file names
// the folder, keeps history for ever, and names a claude that does not exist,
// so that serving it spends nothing.
func Fill(stateDir string, jobs, runs int) (config string, err error) {
	if jobs < 1 || runs < 0 {
		return "", errors.New("a history needs at least one job")
	}
	if stateDir, err = filepath.Abs(stateDir); err != nil {
		return "", err
	}
	if err := disk.Private(stateDir); err != nil {
		return "", err
	}
	db, err := store.OpenSQLite(context.Background(), filepath.Join(stateDir, setup.Database))
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	f := &filler{random: rand.New(rand.NewPCG(1, 2)), total: runs, now: time.Now(), jobs: newJobs(jobs)}
	for slots := range slices.Chunk(f.slots(), batch) {
		if err := db.Write(func(tx *store.Tx) error { return f.record(tx, slots) }); err != nil {
			return "", err
		}
	}
	if err := db.Write(f.conclude); err != nil {
		return "", err
	}
	return f.config(stateDir), f.writeLogs(runlog.Dir(filepath.Join(stateDir, "runs")))
}

type filler struct {
	random      *rand.Rand
	jobs        []*madeJob
	now         time.Time
	done, total int
}

type slot struct {
	job    *madeJob
	minute int64
}

// slots returns the latest slots of all jobs, oldest first.
func (f *filler) slots() []slot {
	const day = 24 * 60
	var due [day][]*madeJob
	for _, j := range f.jobs {
		for minute := j.offset; minute < day; minute += j.every {
			due[minute] = append(due[minute], j)
		}
	}
	slots := make([]slot, 0, f.total)
	for minute := f.now.Unix()/60 - 1; len(slots) < f.total; minute-- {
		for _, j := range due[(minute%day+day)%day] {
			slots = append(slots, slot{j, minute})
		}
	}
	slots = slots[:f.total]
	slices.Reverse(slots)
	return slots
}

// id looks random, but rises, which keeps the index of ids cheap to build.
func (f *filler) id() string {
	const alphabet = "234567abcdefghijklmnopqrstuvwxyz"
	step := uint64(1) << 60 / uint64(f.total)
	id := make([]byte, 12)
	for i, n := 11, uint64(f.done)*step+f.random.Uint64N(step); i >= 0; i, n = i-1, n>>5 {
		id[i] = alphabet[n&31]
	}
	return string(id)
}

func (f *filler) record(tx *store.Tx, slots []slot) error {
	for _, s := range slots {
		j, r := s.job, f.run(s)
		if f.done++; !tx.Insert(r) {
			return errors.New("the state folder has a history already")
		}
		// Only pages of new runs, and agents, are read with their attempts.
		if r.StartedAt != nil && (r.Kind == job.KindAgent || f.total-f.done < batch) {
			r.Attempts = []job.Attempt{{Cause: job.CauseFirst, Verdict: r.Verdict, StartedAt: *r.StartedAt, EndedAt: r.EndedAt, ExitCode: r.ExitCode, Cost: r.Cost}}
			tx.Update(r, r.Status)
		}
		if r.Cost > 0 {
			tx.Now = *r.StartedAt
			tx.Charge(r.Job, r.Cost)
			tx.AddSpend(store.Spend{Day: tx.Now.UTC().Format(time.DateOnly), Job: r.Job, Model: j.model, Billing: r.Billing, Amount: r.Cost})
		}
		st := &j.standing
		st.LastRun, st.LastStatus, st.LastReason, st.LastEnded = r.ID, r.Status, r.Reason, *r.EndedAt
		st.Recent = st.Recent[max(len(st.Recent)-19, 0):] + queue.Letter(r.Verdict)
		if j.last = r; r.OK() {
			st.LastSuccess, st.Failure = *r.EndedAt, ""
		} else if r.Status == job.Failed {
			st.Failure = r.ID
		}
	}
	return nil
}

func (f *filler) run(s slot) *store.Record {
	j, at := s.job, time.Unix(s.minute*60, 0)
	started := at.Add(time.Duration(2+f.random.IntN(20)) * time.Millisecond)
	size := 0.5 + f.random.Float64()
	ended := started.Add(min(time.Duration(size*float64(j.takes)), f.now.Sub(started)))
	r := &store.Record{Claim: "slot:" + strconv.FormatInt(at.UnixMilli(), 10), Run: job.Run{
		ID: f.id(), Job: j.name, Kind: job.KindCommand, Trigger: job.TriggerSchedule, Slot: at, Verdict: job.Success(),
		StartedAt: &started, EndedAt: &ended, ExitCode: new(0), Machine: "bench", Result: j.says,
	}}
	if j.model != "" {
		r.Kind, r.Billing, r.Turns = job.KindAgent, job.BillingSubscription, int(size*12)
		r.Cost, r.SessionID = job.Dollars(size*j.dollars), fmt.Sprintf("00000000-0000-4000-8000-%012x", f.done)
	}
	luck := f.random.IntN(100)
	switch broken := j.breaks && f.now.Sub(at) < 2*time.Duration(j.every)*time.Minute; {
	case (luck < 3 || broken) && j.model != "":
		r.Verdict = job.Fail(job.ReasonPermissionDenied, "The agent was refused Bash(npm audit fix).").
			Fix("To let it, add to [jobs.%s]:  allow = [\"Bash(npm audit fix)\"]\nThen continue where it stopped: orchestrator resume %s", j.name, r.ID)
		r.Denials = []job.Denial{{Tool: "Bash", Input: []byte(`{"command":"npm audit fix"}`), Rule: "Bash(npm audit fix)"}}
	case luck < 3:
		r.Verdict, r.ExitCode = job.Fail(job.ReasonExitCode, "The command exited with code 1.").Fix("See its output: orchestrator logs %s", r.ID), new(1)
	case luck < 5:
		r.Verdict = job.Skip(job.ReasonOverlap, "The previous run was still under way.")
		r.StartedAt, r.EndedAt, r.ExitCode, r.Result, r.Cost, r.Turns, r.SessionID = nil, &started, nil, "", 0, 0, ""
	case luck < 6:
		r.Verdict = job.Verdict{Status: job.Canceled, Message: "It was canceled by hand."}
	case luck < 20 && j.model != "":
		r.Verdict = job.Skip(job.ReasonNothingToDo, "There are no new commits.")
		r.EndedAt, r.Result, r.Cost, r.Turns, r.SessionID = &started, "", 0, 0, ""
	}
	return r
}

func (f *filler) conclude(tx *store.Tx) error {
	for _, j := range f.jobs {
		tx.SetStanding(j.name, j.standing)
	}
	tx.SetCredential(&store.Credential{Name: string(job.BillingSubscription), Allowance: &job.Allowance{
		At:       f.now,
		FiveHour: job.Quota{Percent: 34, ResetsAt: f.now.Add(3 * time.Hour).Truncate(time.Hour)},
		SevenDay: job.Quota{Percent: 61, ResetsAt: f.now.Add(80 * time.Hour).Truncate(time.Hour)},
	}})
	return nil
}

func (f *filler) config(stateDir string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "timezone = \"UTC\"\nstate_dir = %q\nclaude = %q\nretain = \"none\"\nretain_size = \"none\"\n\n[budget]\ndaily_usd = %d\nmonthly_usd = %d\n",
		stateDir, filepath.Join(stateDir, "no-claude"), len(f.jobs)+2, 25*len(f.jobs))
	for _, j := range f.jobs {
		fmt.Fprintf(&b, "\n[jobs.%s]\nschedule = %q\n", j.name, j.schedule())
		if j.model == "" {
			fmt.Fprintf(&b, "command = %q\n", "echo "+j.says)
		} else {
			fmt.Fprintf(&b, "dir = \".\"\nprompt = %q\nmodel = %q\nbudget_usd = 2\n%s", prompt, j.model, j.extra)
		}
	}
	return b.String()
}
