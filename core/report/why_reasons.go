package report

import (
	"cmp"
	"slices"
	"strings"

	"example.com/orchestrator/core/job"
)

// guide is what a verdict means to someone who has never seen it. In the
// remedy, JOB, RUN and TABLE stand for the job, the run and the job's table,
// and ONWARD for the way to resume the run or, if there is none, to repeat it.
type guide struct {
	status          job.Status
	reason          job.Reason
	message, remedy string
}

var guides = []guide{
	{job.Failed, job.ReasonExitCode, "The command ran and ended with a code other than 0. It has the daemon's environment, which may lack what your terminal has, such as a folder on PATH.",
		"Read its output: orchestrator logs RUN\nSee its folder, shell and variables: orchestrator explain JOB"},
	{job.Failed, job.ReasonStartFailed, "No work began: a program, a folder or a secret that the job needs was missing or unusable.",
		"Find what this machine lacks: orchestrator doctor\nThen try again: orchestrator run JOB"},
	{job.Failed, job.ReasonTimeout, "The run was stopped at its timeout, which covers its steps and every attempt together.",
		"See where the time went: orchestrator show RUN\nIf the work needs that long, raise timeout in TABLE."},
	{job.Failed, job.ReasonStalled, "The run printed nothing for idle_timeout, and was stopped. It may have been waiting for input or for the network.",
		"See what it did last: orchestrator logs RUN\nIf that work is just quiet, raise idle_timeout in TABLE."},
	{job.Failed, job.ReasonInterrupted, "The run was cut short from outside: orchestrator was stopped or died, or the machine went down. Part of its work may be done.",
		"See how far it got: orchestrator logs RUN\nIf it is safe to repeat: orchestrator run JOB"},
	{job.Failed, job.ReasonStepFailed, "One of the job's before or after steps failed. A failed before step keeps the job from starting; a failed after step rejects its work.",
		"See which step: orchestrator show RUN\nRead its output: orchestrator logs RUN"},
	{job.Failed, job.ReasonPermissionDenied, "The agent tried something that its job does not allow. Nobody was there to ask, so it was refused, and its answer may rest on work that it could not do.",
		"Allow the call only if you want it made every time; otherwise say in the prompt to do without it.\nTest the rules for free: orchestrator rehearse JOB\nONWARD"},
	{job.Failed, job.ReasonMaxTurns, "Each response of the model is a turn, and the agent used all of max_turns without giving its answer.",
		"See what it did: orchestrator logs RUN\nONWARD"},
	{job.Failed, job.ReasonBudget, "The run was stopped because its next response might have taken it past budget_usd.",
		"See what it did: orchestrator logs RUN\nONWARD"},
	{job.Failed, job.ReasonAuth, "There was no Claude login or API key, or it was not accepted. Agents that use it are held until it changes.",
		"See which credential is used and how to renew it: orchestrator doctor\nThen try again: orchestrator run JOB"},
	{job.Failed, job.ReasonNoCredit, "The account has no credit left, or has reached its own spending limit. Agents that use it are held.",
		"Add credit in the account's billing settings, then lift the hold: orchestrator unpause JOB"},
	{job.Failed, job.ReasonUsageLimit, "The subscription's 5-hour or 7-day allowance is used up, by jobs or by your own use. Agents wait for its reset.",
		"See when it resets: orchestrator status\nTo use less, set a smaller model in TABLE or schedule the job less often."},
	{job.Failed, job.ReasonAPIError, "The API could not be reached, was overloaded or refused the request. Failures that tend to pass were retried first.",
		"Try again: orchestrator run JOB\nIf it fails the same way, check the network and any proxy: orchestrator doctor"},
	{job.Failed, job.ReasonBadModel, "The API does not know the job's model, or this account may not use it. Dated model names are retired in time.",
		`Set model in TABLE to "haiku", "sonnet" or "opus", then: orchestrator run JOB`},
	{job.Failed, job.ReasonMCP, "A server in the job's mcp_config did not start or connect, so the agent would have worked without its tools.",
		"Start the server's command by hand to see its error. It gets only the variables listed by: orchestrator explain JOB"},
	{job.Failed, job.ReasonNoResult, "Claude Code ended without an answer, so nothing shows that the work was done.",
		"See how it ended: orchestrator logs RUN\nThen try again: orchestrator run JOB"},
	{job.Failed, job.ReasonBadOutput, "The agent ended without the proof that its job asks for: a whole answer, one that matches schema, or the files in expect_files.",
		"Read what it gave: orchestrator show RUN\nSay in the prompt exactly what to produce, or set retries in TABLE so that it is told and tries again."},

	{job.Skipped, job.ReasonNothingToDo, "A before step found no work, such as no new commits, so the job did not start and nothing was spent. This counts as a good ending.",
		"If there should have been work, see what the step said: orchestrator show RUN"},
	{job.Skipped, job.ReasonOverlap, "An earlier run of the job was still waiting or running when this one was due.",
		"See how long its runs take: orchestrator history JOB\nSchedule it less often, or change overlap in TABLE."},
	{job.Skipped, job.ReasonMissed, "The slot came while no daemon was running or the machine slept. Only the newest such slot is made up for, and only within catch_up.",
		"Keep the daemon up: orchestrator service install\nTo run it now: orchestrator run JOB"},
	{job.Skipped, job.ReasonPaused, "The slot came while the job was paused or disabled, or its credential was on hold. A job also pauses itself after pause_after like failures in a row.",
		"Mend the cause, then let it run again: orchestrator unpause JOB"},
	{job.Skipped, job.ReasonWindow, "The job works by itself only inside its window. Outside it a slot is skipped; an agent that is under way at the close goes on when it opens.",
		"Compare its slots with window in TABLE: orchestrator next JOB"},
	{job.Skipped, job.ReasonBudget, "An agent starts only if all of its budget_usd fits under every daily and monthly cap, and it did not. Nothing was spent.",
		"See where the money went: orchestrator cost\nRaise the cap, or lower budget_usd in TABLE."},
	{job.Skipped, job.ReasonQuota, "The subscription was at its limit, or past the share of it that quota_percent lets agents use. Nothing was spent.",
		"See when it resets: orchestrator status"},

	{job.Canceled, "", "A person canceled the run, a newer run replaced it, or its job left the file.", "To run it again: orchestrator run JOB"},
	{job.Queued, "", "The run is recorded and has not started. Runs start in order, as soon as nothing holds them back.",
		"See what is running: orchestrator status\nTo drop it: orchestrator cancel RUN"},
	{job.Running, "", "The run has no verdict yet.", "Watch it: orchestrator logs RUN -f"},
}

// meaning explains a run's verdict in general. A success needs no explaining.
func meaning(run *job.Run) []Finding {
	var best *guide
	for i := range guides {
		// One reason can end runs in two statuses; the guide for the very status is preferred.
		if g := &guides[i]; g.reason == run.Reason && (g.status == run.Status || best == nil && g.reason != "") {
			best = g
		}
	}
	if best == nil {
		return nil
	}
	onward := "Then try again: orchestrator run " + run.Job
	if run.SessionID != "" {
		onward = "Then continue where it stopped, with a new budget: orchestrator resume " + run.ID
	}
	remedy := strings.NewReplacer("JOB", run.Job, "RUN", run.ID, "TABLE", table(run.Job), "ONWARD", onward).Replace(best.remedy)
	unsaid := slices.DeleteFunc(strings.Split(remedy, "\n"), func(line string) bool {
		return strings.Contains(run.Remedy, line) || line == onward && strings.Contains(run.Remedy, "orchestrator resume "+run.ID)
	})
	return []Finding{{Title: "What " + cmp.Or(string(run.Reason), string(run.Status)) + " means", Message: best.message, Remedy: strings.Join(unsaid, "\n")}}
}
