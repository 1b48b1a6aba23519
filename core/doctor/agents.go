package doctor

import (
	"context"
	"fmt"
	"slices"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/text"
)

// agentLevel is how much it matters that no agent could run.
func (x *exam) agentLevel() Level {
	if len(x.agents()) == 0 {
		return Warning
	}
	return Problem
}

func (x *exam) claude(ctx context.Context) {
	cli, err := claude.Find(ctx, x.Setup.Pool, x.File.Claude, x.Setup.Environ.Allowed)
	switch {
	case err == nil:
		x.ok("claude", "Claude Code %s at %s", cli.Version, cli.Path)
	case len(x.Jobs) > 0 && len(x.agents()) == 0:
		x.ok("claude", "Not usable, and no job needs it")
	default:
		x.fail(x.agentLevel(), "claude", err, "Install Claude Code, or give its path as the claude key.")
	}
}

// credentials says what pays for each agent, once for all jobs that share it.
func (x *exam) credentials(ctx context.Context) {
	var order []Finding
	jobs, paying := map[Finding][]string{}, map[string]bool{}
	agents := x.agents()
	if len(x.Jobs) == 0 {
		agents = []*job.Job{{Name: "a new agent job", Agent: &job.Agent{}}}
	}
	for _, j := range agents {
		f, c := x.credential(ctx, j)
		if jobs[f] == nil {
			order = append(order, f)
		}
		jobs[f], paying[c.Source] = append(jobs[f], j.Name), true
	}
	for _, f := range order {
		x.add(f.Level, "credential", fmt.Sprintf("For %s: %s", some(jobs[f]), f.Message), f.Fix)
	}
	if w := x.Setup.Environ.AgingToken(); w != nil && paying["the secret "+claude.TokenSecret] {
		x.add(Warning, "credential", w.Message, w.Remedy)
	}
	const key = "ANTHROPIC_API_KEY"
	switch {
	case len(agents) == 0 || process.Getenv(x.Setup.Environ.Own, key) == "" || paying[key]:
	case slices.ContainsFunc(agents, func(j *job.Job) bool { return j.Agent.Billing == "" }):
		x.add(Warning, "credential", key+" is set. No job is given it, but a new one could be billed to it if your login were lost.",
			`Remove it from orchestrator's environment, or set billing in [defaults].`)
	default:
		x.ok("credential", "%s is set, and no job is given it", key)
	}
}

func (x *exam) credential(ctx context.Context, j *job.Job) (Finding, claude.Credential) {
	pinned := x.Standings[j.Name].Billing
	env, _ := x.env(ctx, j.Env) // The check of the job reports what is missing.
	c, err := x.Setup.Environ.Credential(j, pinned, env)
	if err != nil {
		v := text.Verdict("", err)
		if pinned != "" && j.Agent.Billing == "" {
			v.Remedy += fmt.Sprintf("\nThe first run pinned %s; to pay another way, set billing in the job.", pinned)
		}
		return Finding{Level: x.agentLevel(), Message: v.Message, Fix: v.Remedy}, c
	}
	x.resolver.Mask.Add(c.Secrets...)
	says := fmt.Sprintf("%s, from %s", c.Billing, c.Source)
	_, name, _ := x.Setup.Environ.Foresee(j, pinned)
	switch hold := x.Held[name]; {
	case hold != nil && hold.Reason == job.ReasonUsageLimit:
		return Finding{Level: Warning, Message: says + ", is on hold. " + hold.Message, Fix: hold.Remedy}, c
	case hold != nil:
		return Finding{Level: Problem, Message: says + ", is on hold. " + hold.Message, Fix: hold.Remedy}, c
	case j.Agent.Bare && c.Billing == job.BillingSubscription:
		return Finding{Level: Problem, Message: says + ", which bare = true cannot use.", Fix: `Remove bare, or write billing = "api_key".`}, c
	}
	return Finding{Level: OK, Message: says}, c
}
