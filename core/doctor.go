package core

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/doctor"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
)

// Doctor looks for what would stop the jobs, in this engine's environment.
// With live it also makes one real request, which the caps and the ledger count.
func (e *Engine) Doctor(ctx context.Context, live bool) (*doctor.Report, error) {
	e.Refresh()
	p := doctor.Patient{
		Setup: e.setup, File: e.file(), Daemon: e.serving(), LeastFree: leastFree, Awake: e.awake.Check, Held: map[string]*store.Hold{},
	}
	p.Jobs = slices.DeleteFunc(slices.Clone(p.File.Jobs), func(j *job.Job) bool { return !j.Enabled || !e.place.Takes(j) })
	status, err := e.Report().Status(ctx)
	if err == nil {
		err = e.store.Read(ctx, func(tx *store.Tx) error { p.Standings = tx.Standings(); return nil })
	}
	if err != nil {
		return nil, err
	}
	for _, c := range status.Credentials {
		p.Held[c.Name] = c.Hold
	}
	report := doctor.Examine(ctx, p)
	if live {
		v := e.tryLive(ctx, p)
		level := doctor.Problem
		if v.Status == job.Succeeded {
			level = doctor.OK
		}
		report.Add(doctor.Finding{Level: level, Subject: "live", Message: v.Message, Fix: v.Remedy})
	}
	return report, nil
}

const (
	liveBudget  = 5 * job.Cent
	liveTimeout = 2 * time.Minute
)

// tryLive asks the cheapest model for a word, with the first agent job's
// credential. It is recorded as a run of no job, and no notifier hears of it.
func (e *Engine) tryLive(ctx context.Context, p doctor.Patient) job.Verdict {
	ctx, cancel := context.WithTimeoutCause(ctx, liveTimeout,
		job.Fail(job.ReasonTimeout, "No answer came in %s.", text.Duration(liveTimeout)).Fix("Check the network, and any proxy in orchestrator's environment.").Err())
	defer cancel()
	payer := &job.Job{Name: queue.Trial, Agent: &job.Agent{}}
	if i := slices.IndexFunc(p.Jobs, func(j *job.Job) bool { return j.Agent != nil }); i >= 0 {
		payer = p.Jobs[i]
	}
	unsent := func(why string) job.Verdict {
		return job.Fail(job.ReasonStartFailed, "No request was made. %s", why).Fix("Mend that, then: orchestrator doctor --live")
	}
	if len(p.File.Jobs) == 0 && e.loaded.Load().broken != nil {
		return unsent("The file is broken, so its caps are not known.")
	}
	resolver := e.setup.Environ.Resolver(p.File.Dir)
	request := claude.Request{
		Job: payer.Name, Prompt: "Answer with the one word: ok", Session: claude.NewSession(),
		Agent:  &job.Agent{Model: "haiku", Access: job.AccessRead, Tools: []string{}, MaxTurns: 1, Budget: liveBudget},
		Budget: liveBudget, AllowOverage: p.File.Budget.AllowOverage, Grace: 5 * time.Second,
	}
	env, err := resolver.Env(ctx, payer.Env)
	if err == nil {
		request.Credential, err = e.setup.Environ.Credential(payer, p.Standings[payer.Name].Billing, env)
	}
	if err == nil {
		request.CLI, err = claude.Find(ctx, e.setup.Pool, p.File.Claude, e.setup.Environ.Allowed)
	}
	if err == nil {
		request.Dir, err = os.MkdirTemp("", "orchestrator-doctor")
		defer os.RemoveAll(request.Dir) //nolint:errcheck // It is a temporary folder.
	}
	var trial *store.Record
	if err == nil {
		_, err = e.apply(true, func(q *queue.Queue) (err error) {
			trial, err = q.BeginTrial(liveBudget, queue.Needs{Billing: request.Credential.Billing, StoredLogin: request.Credential.StoredLogin})
			return err
		})
	}
	if err != nil {
		return unsent(resolver.Mask.String(text.Sentence(err)))
	}
	request.Scratch, request.Env = request.Dir, process.Merge(e.setup.Environ.Allowed, env...)
	resolver.Mask.Add(request.Credential.Secrets...)

	outcome := claude.Run(ctx, e.setup.Pool, request)
	v := &outcome.Verdict
	if v.Status == job.Succeeded {
		v.Message = fmt.Sprintf("%s answered, for %s, with %s", outcome.Model, outcome.Cost, request.Credential.Source)
	}
	v.Message, v.Remedy = resolver.Mask.String(v.Message), resolver.Mask.String(v.Remedy)
	if _, err := e.apply(true, func(q *queue.Queue) error { q.EndTrial(trial, outcome.Attempt); return nil }); err != nil {
		return job.Fail(job.ReasonStartFailed, "The request cost %s, which could not be recorded: %v.", outcome.Cost, err).Fix("Check the disk of %s.", e.StateDir())
	}
	return *v
}
