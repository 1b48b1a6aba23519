package budget

import (
	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/job"
)

// Shares is the number of parts of a run's budget. One is set aside for each
// request, so with less than that left no request is sent.
const Shares = 5

// Stuck reports whether an agent's work cannot be taken further, and why: too
// little is left, or a later attempt would turn a denial into a success.
func Stuck(j *job.Job, left job.Money, denials []job.Denial) (job.Verdict, bool) {
	switch {
	case len(denials) > 0 && !j.Agent.AllowDenials:
		v := job.Fail(job.ReasonPermissionDenied, "It cannot go on, because the agent was refused %s.", denials[0].Tool)
		if needed := denials[0].Rule; needed != "" {
			return v.Fix("%s", rule.Advice(j.Name, j.Agent.Allow, needed)), true
		}
		return v.Fix("If it can do without that call, add to [jobs.%s]:  allow_denials = true", j.Name), true
	case left <= 0 || left < j.Agent.Budget/Shares:
		return job.Fail(job.ReasonBudget, "It cannot go on with the %s that is left of its budget of %s.", max(left, 0), j.Agent.Budget).
			Fix("Narrow the task, or raise budget_usd in [jobs.%s].", j.Name), true
	}
	return job.Verdict{}, false
}
