// Package overshoot measures how far runs go over their budget, behind
// orchestrator's gate and under Claude Code's --max-budget-usd alone. It runs
// the real CLI against the scripted API and counts all that the API was asked
// for, in full even where the response was abandoned.
package overshoot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/scripted"
)

// Run writes the comparison for so many seeds of each workload. After writing
// it, it returns an error for each target that was missed.
func Run(ctx context.Context, cliPath string, seeds int, w io.Writer) error {
	if seeds < 1 {
		return errors.New("the comparison needs at least one seed")
	}
	pool := process.NewPool()
	defer pool.Close()
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "workload, %s budget\tlimit\tspent\tmean\truns over\tmean overshoot\n", budget)
	var gated, capped spends
	var missed []error
	for _, load := range workloads {
		var ours, theirs spends
		for seed := range seeds {
			our, err := measure(ctx, pool, cliPath, load.script(seed), behindGate)
			their, theirErr := measure(ctx, pool, cliPath, load.script(seed), capAlone)
			if err := errors.Join(err, theirErr); err != nil {
				return fmt.Errorf("%s, seed %d: %w", load.name, seed, err)
			}
			ours, theirs = append(ours, our), append(theirs, their)
		}
		fmt.Fprintf(table, "%s\torchestrator\t%s\n\t--max-budget-usd\t%s\n", load.name, ours, theirs)
		gated, capped = append(gated, ours...), append(capped, theirs...)
		if !load.runaway && ours.overshoot() > 0 {
			missed = append(missed, fmt.Errorf("%s: a run spent %s", load.name, slices.Max(ours)))
		}
	}
	fmt.Fprintf(table, "all\torchestrator\t%s\n\t--max-budget-usd\t%s\n", gated, capped)
	if gated.mean() < budget*3/4 {
		missed = append(missed, fmt.Errorf("runs were stopped at %s on average, under three quarters of the budget", gated.mean()))
	}
	if gated.overshoot()*10 > capped.overshoot() {
		missed = append(missed, errors.New("the overshoot is more than a tenth of the CLI's"))
	}
	return errors.Join(append(missed, table.Flush())...)
}

type limit func(context.Context, *process.Pool, claude.Request) error

// measure gives the price of what one run asked the API for.
func measure(ctx context.Context, pool *process.Pool, cliPath string, script []scripted.Step, run limit) (job.Money, error) {
	home, err := os.MkdirTemp("", "overshoot")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(home) }()
	api, err := scripted.Start(script...)
	if err != nil {
		return 0, err
	}
	defer api.Close()
	env := scripted.Env(home, api.URL, "sk-ant-made-up")
	credential, err := claude.ResolveCredential(job.BillingAPIKey, env, nil)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	err = run(ctx, pool, claude.Request{
		CLI: claude.CLI{Path: cliPath}, Credential: credential, Env: env, Dir: home, Scratch: home,
		Agent:  &job.Agent{Model: model, Access: job.AccessRead, Allow: []string{"Agent"}, Budget: budget, MaxTurns: turns},
		Prompt: prompt, Budget: budget, Grace: 30 * time.Second,
	})
	return api.Cost(), err
}

func behindGate(ctx context.Context, pool *process.Pool, r claude.Request) error {
	// A runaway response that there is no money to go on with is bad_output.
	if o := claude.Run(ctx, pool, r); o.Reason != job.ReasonBudget && o.Reason != job.ReasonBadOutput {
		return fmt.Errorf("the run was not stopped by its budget but %s: %s", o.Label(), o.Message)
	}
	return nil
}

func capAlone(ctx context.Context, pool *process.Pool, r claude.Request) error {
	var stdout strings.Builder
	_, err := pool.Run(ctx, process.Spec{
		Command: job.Command{Args: []string{
			r.CLI.Path, "--print", "--output-format=json", "--permission-mode=dontAsk", "--setting-sources=", "--strict-mcp-config",
			"--tools=Read,Grep,Glob,Agent", "--model=" + model, "--max-budget-usd=" + budget.Decimal(),
		}},
		Dir: r.Dir, Env: append(r.Env, "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1"), Stdin: strings.NewReader(prompt), Stdout: &stdout,
	})
	if err == nil && !strings.Contains(stdout.String(), "error_max_budget_usd") {
		err = fmt.Errorf("the CLI was not stopped by its cap: %.200s", stdout.String())
	}
	return err
}

// spends is what each of some runs cost.
type spends []job.Money

func (s spends) mean() job.Money {
	var total job.Money
	for _, cost := range s {
		total += cost
	}
	return total / job.Money(len(s))
}

// overshoot is the sum of what was spent over the budget.
func (s spends) overshoot() job.Money {
	var total job.Money
	for _, cost := range s {
		total += max(cost-budget, 0)
	}
	return total
}

func (s spends) String() string {
	over := slices.DeleteFunc(slices.Clone(s), func(cost job.Money) bool { return cost <= budget })
	return fmt.Sprintf("%s to %s\t%s\t%d of %d\t%s", slices.Min(s), slices.Max(s), s.mean(), len(over), len(s), s.overshoot()/job.Money(len(s)))
}
