package claude

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/text"
)

// unstarted is the outcome of an attempt whose CLI never ran.
func (a *attempt) unstarted(v job.Verdict) Outcome {
	o := Outcome{Attempt: job.Attempt{Verdict: v, CLIVersion: a.version}, Dearest: a.meter.largest}
	if o.Resumable = a.r.Resume && !a.r.Fork; o.Resumable {
		o.SessionID = a.session
	}
	return o
}

// outcome is the account of a process that has ended.
func (a *attempt) outcome(exit process.Exit) Outcome {
	o := a.unstarted(job.Verdict{})
	o.ExitCode, o.Model, o.Turns = &exit.Code, a.model, a.work.turns
	o.Allowance, o.Acted = a.allowance, a.work.changes > 0
	for _, d := range a.work.denials {
		o.Denials = append(o.Denials, d.Denial)
	}
	if a.began {
		o.SessionID, o.Resumable = a.session, a.session != ""
		o.Ungated = !a.gate.hooked || !a.gate.readable
	}
	if a.began || a.result != nil {
		floor := a.r.Budget
		if a.result != nil {
			floor = 0
		}
		o.Cost, o.ByModel, o.CostEstimated = a.meter.charge(floor)
	}
	if o.Cost > a.reported {
		a.reported = o.Cost
		a.progress()
	}
	o.Verdict = a.judgeEnding(exit, &o)
	if o.Reason == job.ReasonUsageLimit {
		o.ResetsAt = a.resetsAt
	}
	return o
}

// judgeEnding gives the verdict, and fills in what goes with it.
func (a *attempt) judgeEnding(exit process.Exit, o *Outcome) job.Verdict {
	e := a.result
	if e != nil && !e.IsError {
		o.Result, o.Output = a.work.carried+e.Result, e.Output
	}
	switch {
	case a.verdict != nil:
		return *a.verdict
	case exit.Stopped != nil && (e == nil || a.cutShort || e.Subtype == "error_during_execution"):
		return *exit.Stopped
	case e == nil:
		return a.silent(exit)
	case e.Subtype == "error_max_budget_usd" && a.work.complete():
		// The CLI's cap withholds an answer that has been paid for.
		o.Result, o.Output = cmp.Or(string(a.work.output), a.work.carried+a.work.text), a.work.output
	case e.IsError || e.Subtype != "success":
		return a.failed(e, o)
	case e.StopReason == "max_tokens":
		return a.r.cutOff()
	}

	var fault *job.Verdict
	if a.schema != nil {
		fault = a.checkOutput(o.Output)
	}
	if a.schema == nil || fault != nil {
		o.Output = nil
	}
	switch {
	case len(a.work.denials) > 0 && !a.r.Agent.AllowDenials:
		return a.r.refused(a.work.denials)
	case fault != nil:
		return *fault
	case a.work.turns == 0 && e.Turns == 0 || strings.TrimSpace(o.Result) == "" && o.Output == nil:
		return job.Fail(job.ReasonNoResult, "The agent ended without an answer.").
			Fix("Say in the prompt of %s what the answer should hold.", a.r.table())
	}
	return *cmp.Or(a.r.checkFiles(), new(job.Success()))
}

// silent is the verdict on a CLI that ended by itself with no result.
func (a *attempt) silent(exit process.Exit) job.Verdict {
	how := fmt.Sprintf("exited with code %d", exit.Code)
	if exit.Signal != "" {
		how = "was ended by " + exit.Signal
	}
	said := ""
	if stderr := strings.TrimSpace(a.stderr.String()); stderr != "" {
		said = " It said: " + sentence(stderr[max(0, len(stderr)-maxQuoted):])
	}
	switch {
	case a.began:
		return job.Fail(job.ReasonNoResult, "Claude Code %s before it gave a result.%s", how, said).
			Fix("Run the job again. If it happens again, check that the machine is not out of memory, and upgrade with: %s", howToUpgrade)
	case exit.Code == 0:
		return job.Fail(job.ReasonNoResult, "%s ended without a result, and may not be Claude Code.%s", a.r.CLI.Path, said).
			Fix("Give the path of Claude Code's command-line program as the claude key, or install it with: %s", howToInstall)
	case strings.Contains(said, "MCP config"):
		return job.Fail(job.ReasonMCP, "Claude Code could not load the MCP servers.%s", said).Fix("Correct %s.", a.r.Agent.MCPConfig)
	}
	v := job.Fail(job.ReasonStartFailed, "Claude Code %s before it began.%s", how, said)
	if strings.Contains(said, "unknown option") {
		return v.Fix("Upgrade it with: %s", howToUpgrade)
	}
	return v.Fix("Correct what it names in %s. To see how it was started: orchestrator explain %s", a.r.table(), a.r.job())
}

// failed is the verdict on a result that is an error.
func (a *attempt) failed(e *event, o *Outcome) job.Verdict {
	r := a.r
	said := sentence(cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype))
	switch {
	case e.Subtype == "error_max_turns":
		return job.Fail(job.ReasonMaxTurns, "The agent had not finished after %s.", text.Count(r.Agent.MaxTurns, "turn")).
			Fix("Narrow the task, or in %s raise max_turns or set continuations.", r.table())
	case e.Subtype == "error_max_budget_usd":
		return job.Fail(job.ReasonBudget, "Claude Code stopped at its spending cap, after %s of the %s that was left.", o.Cost, r.Budget).Fix("%s", r.moreBudget())
	case e.Subtype == "error_max_structured_output_retries":
		return *a.checkOutput(nil)
	case r.Resume && strings.Contains(said, "No conversation found"):
		o.SessionGone, o.Resumable, o.SessionID = true, false, ""
		return job.Fail(job.ReasonStartFailed, "The conversation %s no longer exists.", r.Session).Fix("Start afresh with: orchestrator run %s", r.job())
	case e.APIError == "usage_limit_reached" || a.failure == "rate_limit" && !a.resetsAt.IsZero():
		return job.Fail(job.ReasonUsageLimit, "The subscription's usage limit is reached%s.", a.until()).
			Fix("Wait for the reset. To use less, choose a smaller model or run the job less often.")
	case a.failure == "authentication_failed" || e.APIStatus == 401:
		return r.rejected(strings.TrimSuffix(said, "."))
	case a.failure == "billing_error" || e.APIStatus == 402:
		return job.Fail(job.ReasonNoCredit, "The account behind %s cannot pay: %s", r.Credential.Source, said).
			Fix("Add credit or raise the spending limit in the account's billing settings, then: orchestrator unpause")
	case a.failure == "model_not_found":
		return job.Fail(job.ReasonBadModel, "The model %q does not exist, or this account may not use it.", text.Line(cmp.Or(r.Agent.Model, a.model), 100)).
			Fix(`Set model in %s to one that it may, such as "sonnet".`, r.table())
	case a.failure == "max_output_tokens" || e.APIError == "max_output_tokens":
		return r.cutOff()
	case e.StopReason == "refusal":
		return job.Fail(job.ReasonAPIError, "The model declined the task: %s", said).Fix("Reword the prompt, or choose another model in %s.", r.table())
	case a.failure == "" && e.Subtype != "success":
		return job.Fail(job.ReasonNoResult, "Claude Code gave up with an error of its own: %s", said).
			Fix("Run the job again. If it happens again, upgrade with: %s", howToUpgrade)
	}
	v := job.Fail(job.ReasonAPIError, "The API failed: %s", said)
	// With no status, the connection failed.
	o.Transient = e.APIStatus >= 500 || e.APIStatus == 429 || e.APIStatus == 408 || e.APIStatus == 0 && a.failure != "invalid_request"
	if o.Transient {
		return v.Fix("This usually passes. If it lasts, check the network, any proxy, and https://status.claude.com.")
	}
	return v.Fix("Sending the same request again will not help. Check the size of the input, and model and effort in %s.", r.table())
}

func (r *Request) rejected(detail string) job.Verdict {
	v := job.Fail(job.ReasonAuth, "The API did not accept %s (%s).", cmp.Or(r.Credential.Source, "the credential"), detail)
	switch r.Credential.Billing {
	case job.BillingSubscription:
		return v.Fix("To log in again, %s", howToSubscribe)
	case job.BillingAPIKey:
		return v.Fix("Make a new key in the Claude Console, then %s", howToSetKey)
	}
	return v.Fix("Renew the provider's credentials in orchestrator's environment, then: orchestrator unpause")
}

func (r *Request) cutOff() job.Verdict {
	return job.Fail(job.ReasonBadOutput, "The answer was cut off at the limit of %d tokens for one response.", r.outputLimit()).
		Fix("Ask for a shorter answer, or raise budget_usd in %s, from which that limit comes.", r.table())
}

func (a *attempt) outOfBudget(thread string) job.Verdict {
	whole := max(a.r.Agent.Budget, a.r.Budget)
	v := job.Fail(job.ReasonBudget, "The run has spent %s of its %s, and the next response could cost %s.",
		whole-a.r.Budget+a.meter.spent(), whole, a.need(thread)).Fix("%s", a.r.moreBudget())
	if thread == mainThread && a.meter.cold() && (a.r.Resume || a.work.turns > 0) {
		v.Message += fmt.Sprintf(" Of that, %s is to read the conversation again.", a.inputCost(thread))
	}
	return v
}

func (r *Request) moreBudget() string {
	return fmt.Sprintf("Narrow the task, or in %s raise budget_usd or choose a cheaper model.", r.table())
}

func (a *attempt) overage() job.Verdict {
	return job.Fail(job.ReasonUsageLimit, "The subscription's allowance is used up%s, and more requests would be billed as overage.", a.until()).
		Fix("Wait for the reset. To pay for overage, add to [budget]:  allow_overage = true")
}

func (a *attempt) until() string {
	if a.resetsAt.IsZero() {
		return ""
	}
	return " until " + a.resetsAt.Local().Format(time.DateTime+" MST")
}

func (r *Request) job() string {
	return cmp.Or(r.Job, process.Getenv(r.Env, "ORCHESTRATOR_JOB"), "NAME")
}

func (r *Request) table() string { return "[jobs." + text.TOMLKey(r.job()) + "]" }

// maxQuoted is how much of what the CLI said goes into a message.
const maxQuoted = 400

// sentence makes what the CLI said one plain line with a full stop.
func sentence(s string) string { return strings.TrimSuffix(text.Line(s, maxQuoted), ".") + "." }
