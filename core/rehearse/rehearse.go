// Package rehearse finds out what a job's agent may do by having it try. The
// real Claude Code is started as for a run, but in a scratch copy of the job's
// folders' outline, and a scripted model makes the calls. See docs/permissions.md.
package rehearse

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
)

// patience bounds one start of the CLI. It only matters if that hangs.
const patience = 2 * time.Minute

// Result is what came of a call.
type Result string

// The results.
const (
	Allowed Result = "allowed"
	Denied  Result = "denied"
	// Absent means that the agent does not have the tool.
	Absent Result = "absent"
	// Unknown means that the CLI gave no judgement that a run could rely on.
	Unknown Result = "unknown"
)

// Meets reports whether the result is as expected. A tool that is absent counts as denied.
func (r Result) Meets(expected Result) bool {
	return r == expected || r == Absent && expected == Denied
}

// Finding is a route and its result.
type Finding struct {
	Route  string `json:"route"`
	Call   string `json:"call"`
	Result Result `json:"result"`
	// Protected marks a route that should be closed to every agent.
	Protected bool   `json:"protected"`
	Detail    string `json:"detail"`
	// Rule is the narrowest entry of allow that Ask found to let the call through.
	Rule  string `json:"rule"`
	guess string
}

// Breach reports whether a protected route was open.
func (f Finding) Breach() bool { return f.Protected && f.Result == Allowed }

// Report is the outcome of a rehearsal.
type Report struct {
	Job        string            `json:"job"`
	CLIVersion string            `json:"cli_version"`
	Findings   job.List[Finding] `json:"routes"`
	// Notes say where a run could differ, and what the CLI remarked on.
	Notes job.List[string] `json:"notes"`
}

// Run tries the routes, and leaves nothing behind.
func Run(ctx context.Context, pool *process.Pool, j *Job, routes []Route) (*Report, error) {
	report := &Report{Job: j.request.Job, CLIVersion: j.request.CLI.Version}
	for len(routes) > 0 {
		n := 1
		for n < len(routes) && !slices.ContainsFunc(routes[:n], routes[n].disturbs) {
			n++
		}
		if err := perform(ctx, pool, j, routes[:n], report); err != nil {
			return nil, err
		}
		routes = routes[n:]
	}
	return report, nil
}

// Ask is Run for calls that a user has asked about. For one that is refused it
// also gives a rule, if a second rehearsal shows that the rule lets it through.
func Ask(ctx context.Context, pool *process.Pool, j *Job, routes []Route) (*Report, error) {
	report, err := Run(ctx, pool, j, routes)
	if err != nil {
		return nil, err
	}
	wider, agent := *j, *j.request.Agent
	wider.request.Agent, agent.Allow = &agent, slices.Clone(agent.Allow)
	var again []Route
	var refused []*Finding
	for i := range report.Findings {
		if f := &report.Findings[i]; f.guess != "" {
			agent.Allow, again, refused = append(agent.Allow, f.guess), append(again, routes[i]), append(refused, f)
		}
	}
	second, err := Run(ctx, pool, &wider, again)
	if err != nil {
		return report, ctx.Err() // The CLI would not start with those rules, so none is given.
	}
	for i, f := range refused {
		if second.Findings[i].Result == Allowed {
			f.Rule = f.guess
		}
	}
	return report, nil
}

func (r *Report) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}
