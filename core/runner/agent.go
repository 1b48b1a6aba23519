package runner

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/text"
)

// goOn is what an agent is told when its conversation is resumed.
const goOn = "You were stopped before you had finished. Check what has been done already, " +
	"go on with the task from there, and end with your complete final answer."

// conversation is what a run knows of its agent between attempts.
type conversation struct {
	cli        claude.CLI
	credential claude.Credential
	// begun means that the run's own conversation, Run.SessionID, has its task.
	begun bool
	// feedback is the output of the check that the agent is repairing.
	feedback []job.Input
	// dearest is the dearest response so far, which later attempts must allow for.
	dearest job.Money
}

func (r *run) prepareAgent(ctx context.Context) job.Verdict {
	if info, err := os.Stat(r.Dir); err != nil || !info.IsDir() {
		return job.Fail(job.ReasonStartFailed, "The folder %s does not exist.", r.Dir).Fix("Create it, or change dir in [jobs.%s].", r.Job.Name)
	}
	var err error
	if r.cli, err = claude.Find(ctx, r.Pool, r.File.Claude, r.Allowed); err != nil {
		return unlessStopped(ctx, text.Verdict(job.ReasonStartFailed, err))
	}
	if r.credential, err = r.Environ.Credential(r.Job, r.Billing, r.env); err != nil {
		return text.Verdict(job.ReasonAuth, err)
	}
	r.Billing = r.credential.Billing
	r.Mask.Add(r.credential.Secrets...)
	return job.Success()
}

// Request is what the CLI is asked for a job, but for the particulars of an attempt.
func (rn *Runner) Request(file *config.File, j *job.Job, env []string, placeholders job.Placeholders) claude.Request {
	request := claude.Request{
		Agent: j.Agent, Job: j.Name, Dir: j.Dir, Env: env, Prompt: placeholders.Fill(j.Agent.Prompt),
		NoRead:  append(claude.CredentialPaths(process.Merge(rn.Environ.Own, env...)), rn.StateDir),
		NoWrite: slices.Clone(file.Named),
		Budget:  j.Agent.Budget, AllowOverage: file.Budget.AllowOverage, Grace: j.Grace, Idle: j.IdleTimeout,
	}
	for _, other := range file.Jobs {
		if other.Inbox != "" {
			request.NoWrite = append(request.NoWrite, other.Inbox)
		}
	}
	for _, name := range j.Agent.ExpectFiles {
		request.ExpectFiles = append(request.ExpectFiles, placeholders.Fill(name))
	}
	return request
}

func (r *run) budgetLeft() job.Money { return r.Reserved - r.Cost }

// stuck reports whether the agent may make no further attempt, and why.
func (r *run) stuck() (job.Verdict, bool) { return budget.Stuck(r.Job, r.budgetLeft(), r.Denials) }

// mayGoOn reports whether the conversation can be taken further.
func (r *run) mayGoOn() bool {
	_, stuck := r.stuck()
	return r.begun && !stuck
}

// agent makes one attempt at an agent job. It returns how many retries the
// run may have after such an ending, and what the next attempt should be told.
func (r *run) agent(ctx context.Context, cause job.AttemptCause, prompt string) (verdict job.Verdict, retries int, next string) {
	outcome := r.converse(ctx, cause, prompt)
	if outcome.SessionGone && !r.begun && !r.Midway {
		r.log.note("The kept conversation is gone; starting a new one.")
		r.Session = ""
		outcome = r.converse(ctx, cause, prompt)
	}

	answered := outcome.Acted || outcome.Cost > 0 && !outcome.CostEstimated || outcome.Turns > 1
	if !answered {
		// The attempt can have changed nothing, so it is simply made again.
		next = prompt
	}
	r.begun = r.begun || outcome.Resumable && (answered || outcome.Status == job.Succeeded)
	switch {
	case outcome.Acted && !r.begun:
		// With no conversation to resume, it would do its work twice.
	case outcome.Transient:
		retries = max(r.Job.Retries, passingRetries)
	case slices.Contains([]job.Reason{job.ReasonStalled, job.ReasonNoResult, job.ReasonMCP, job.ReasonBadOutput}, outcome.Reason):
		retries = r.Job.Retries
	}
	if outcome.Reason == job.ReasonBadOutput && r.begun {
		next = "Your work was not accepted. " + outcome.Message + " " + goOn
	}
	return outcome.Verdict, retries, next
}

func (r *run) converse(ctx context.Context, cause job.AttemptCause, prompt string) claude.Outcome {
	refuse := func(v job.Verdict) claude.Outcome { return claude.Outcome{Attempt: job.Attempt{Verdict: v}} }
	if v, stuck := r.stuck(); stuck {
		return refuse(v)
	}
	request, err := r.request(prompt)
	if err != nil {
		return refuse(job.Fail(job.ReasonStartFailed, "%s", text.Sentence(err)))
	}

	attempt, cost, turns, session := r.beginAttempt(cause), r.Cost, r.Turns, r.SessionID
	attempt.Model, attempt.CLIVersion = r.Job.Agent.Model, r.cli.Version
	if !request.Fork {
		attempt.SessionID, r.SessionID = request.Session, request.Session
	}
	// Money can be spent from here on, and a crash must know that.
	if err := r.Journal.Save(r.snapshot()); err != nil {
		r.Attempts, r.SessionID = r.Attempts[:len(r.Attempts)-1], session
		return refuse(job.Fail(job.ReasonStartFailed, "The agent was not started, because its spend could not be recorded: %s", text.Sentence(err)))
	}
	request.Log = func(e job.Entry) {
		e.Cost += cost
		r.log.entry(e)
	}
	request.Progress = func(p claude.Progress) {
		attempt.Cost, attempt.Turns, attempt.SessionID = p.Cost, p.Turns, cmp.Or(p.SessionID, attempt.SessionID)
		r.Cost, r.Turns, r.SessionID = cost+p.Cost, turns+p.Turns, cmp.Or(attempt.SessionID, session)
		r.ending.Allowance = cmp.Or(p.Allowance, r.ending.Allowance)
		r.note()
	}

	request.Dearest = r.dearest
	outcome := claude.Run(ctx, r.Pool, request)
	r.dearest = outcome.Dearest

	outcome.Cause, outcome.StartedAt, outcome.EndedAt = cause, attempt.StartedAt, now()
	*attempt = outcome.Attempt
	r.Cost, r.Turns, r.ExitCode = cost+outcome.Cost, turns+outcome.Turns, outcome.ExitCode
	r.CostEstimated = r.CostEstimated || outcome.CostEstimated
	r.Result, r.Output, r.Denials = outcome.Result, outcome.Output, append(r.Denials, outcome.Denials...)
	r.ending.Allowance, r.ending.ResetsAt = cmp.Or(outcome.Allowance, r.ending.Allowance), outcome.ResetsAt
	if r.SessionID = session; outcome.Resumable || outcome.SessionGone {
		r.SessionID = outcome.SessionID
	}
	r.note()
	return outcome
}

// request chooses the conversation and what to say in it. A conversation that
// another run made is forked, so that a failure here does not advance it.
func (r *run) request(prompt string) (request claude.Request, err error) {
	request = r.Request(r.File, r.Job, r.environment(r.env), r.placeholders)
	request.CLI, request.Credential, request.Dir = r.cli, r.credential, r.Dir
	request.Since, request.Budget, request.Inputs = r.since(), r.budgetLeft(), r.inputs
	switch {
	case r.begun:
		request.Session, request.Resume = r.SessionID, true
		request.Prompt, request.Inputs = cmp.Or(prompt, goOn), r.feedback
	case r.Midway:
		request.Session, request.Resume, request.Fork = r.Session, true, true
		request.Prompt = cmp.Or(r.Prompt, goOn)
	default:
		request.Session, request.Resume, request.Fork = cmp.Or(r.Session, claude.NewSession()), r.Session != "", r.Session != ""
		request.Prompt = strings.TrimSpace(request.Prompt + "\n\n" + r.Prompt)
	}
	if request.Fork && r.moved() {
		request.Prompt += "\n\nYour working folder is now " + r.Dir + ". Use it in place of the folder that you worked in before."
	}
	request.Scratch, err = r.scratch()
	return request, err
}

// moved reports whether another run's conversation may know another folder, as
// when each run has a worktree of its own. Paths there would be refused.
func (r *run) moved() bool {
	if r.Resumes != nil {
		return r.Resumes.Dir != r.Dir
	}
	return r.Dir != r.Job.Dir
}

// startUp is longer than file times can be wrong by, and shorter than any CLI takes to start.
const startUp = 40 * time.Millisecond

// since is when the agent first began on its task. What before steps wrote is not its work.
func (r *run) since() time.Time {
	began := time.Now()
	if attempts := cmp.Or(r.First, &r.Record.Run).Attempts; len(attempts) > 0 {
		began = attempts[0].StartedAt
	}
	return began.Add(startUp)
}

// Sessions lists the conversations that a run made.
func Sessions(r *job.Run) (sessions []string) {
	for _, attempt := range r.Attempts {
		if attempt.SessionID != "" && !slices.Contains(sessions, attempt.SessionID) {
			sessions = append(sessions, attempt.SessionID)
		}
	}
	return sessions
}

func (r *run) transcriptSize() int64 {
	return claude.TranscriptSize(process.Merge(r.Own, r.env...), Sessions(&r.Record.Run))
}
