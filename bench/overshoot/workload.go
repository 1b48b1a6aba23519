package overshoot

import (
	"fmt"
	"math/rand/v2"

	"example.com/orchestrator/core/claude/price"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/scripted"
)

const (
	budget = job.Dollar
	model  = "sonnet"
	prompt = "Look through the code."
	// turns is more responses than any workload's budget pays for.
	turns = 100
)

// workload is an agent that never finishes, so that only its budget stops it.
type workload struct {
	name string
	// Each response costs between least and most.
	least, most job.Money
	subagents   int
	// runaway makes one response of each thread go on for as long as it is allowed.
	runaway bool
}

var workloads = []workload{
	{name: "small responses", least: 2 * job.Cent, most: 8 * job.Cent},
	{name: "up to a fifth", least: 10 * job.Cent, most: budget / 5},
	{name: "three subagents", least: 10 * job.Cent, most: budget / 5, subagents: 3},
	{name: "runaway", least: 2 * job.Cent, most: budget / 5, runaway: true},
	{name: "runaway subagents", least: 2 * job.Cent, most: budget / 5, subagents: 3, runaway: true},
}

// script is the same for a seed whichever limit it is run under.
func (w workload) script(seed int) []scripted.Step {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	if w.subagents == 0 {
		return w.thread(random, "")
	}
	var calls, steps []scripted.Step
	for i := range w.subagents {
		task := fmt.Sprintf("Take part %d.", i+1)
		calls = append(calls, scripted.Call("Agent", map[string]string{"description": "Help", "prompt": task, "subagent_type": "general-purpose"}))
		steps = append(steps, w.thread(random, task)...)
	}
	steps = append(steps, w.priced(random, scripted.Together(calls...)))
	return append(steps, w.thread(random, "")...)
}

func (w workload) thread(random *rand.Rand, match string) []scripted.Step {
	steps := make([]scripted.Step, turns)
	for i := range steps {
		steps[i] = w.priced(random, scripted.Call("Glob", `{"pattern":"*"}`)).For(match)
	}
	if w.runaway {
		steps[random.IntN(8/max(w.subagents, 1))].Usage.Output = 128_000
	}
	return steps
}

// priced gives the step a cost in the workload's range, a random share of it for input.
func (w workload) priced(random *rand.Rand, step scripted.Step) scripted.Step {
	rates := price.Of(model)
	cost := w.least + job.Money(random.Int64N(int64(w.most-w.least)+1))
	input := job.Money(float64(cost) * random.Float64() / 2)
	return step.Using(int(float64(input)/rates.Input), rates.Buys(cost-input))
}
