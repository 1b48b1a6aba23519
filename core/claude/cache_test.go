package claude

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/orchestrator/core/claude/price"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/scripted"
)

// billed plays the steps and bills them as the API does: a request reads the
// one before it from the cache, and writes the rest. The cache begins cold.
func billed(steps ...scripted.Step) scripted.Step {
	var mu sync.Mutex
	var n, cached int
	return scripted.Step{Func: func(r scripted.Request) scripted.Step {
		mu.Lock()
		defer mu.Unlock()
		step, prompt := steps[min(n, len(steps)-1)], price.Tokens(len(r.Body))
		step.Usage = price.Usage{CacheRead: cached, CacheWrite: prompt - cached, Output: max(step.Usage.Output, 300)}
		n, cached = n+1, prompt
		return step
	}}
}

// readFiles is one response that reads so many new files of about 10,000 tokens each.
func (x *trial) readFiles(prefix string, n int) scripted.Step {
	var calls []scripted.Step
	for i := range n {
		calls = append(calls, read(x.write(fmt.Sprint(prefix, i, ".txt"), strings.Repeat(strings.Repeat("some code ", 8)+"\n", 470))))
	}
	return scripted.Together(calls...)
}

func TestTheDefaultJobGoesOnAfterALargeRead(t *testing.T) {
	t.Parallel()
	x := live(t)
	x.Agent.Model = ""
	x.api.Script(billed(x.readFiles("a", 10), look, look, look, look, answer.Using(0, 2000)))
	o := x.expect("")
	equal(t, fmt.Sprint(o.Cost, " is over half of the budget"), o.Cost > 50*job.Cent && o.Cost <= job.Dollar, true)
}

// This is the job of the example file, with a prompt long enough for haiku's higher prices.
func TestTenCentsOfHaikuReadALargeFolder(t *testing.T) {
	t.Parallel()
	x := live(t)
	x.Agent.Model, x.Agent.Budget, x.Budget = "haiku", 10*job.Cent, 10*job.Cent
	x.api.Script(billed(look, x.readFiles("a", 10), look, answer.Using(0, 2000)))
	x.expect("")
	equal(t, "max_tokens", x.last().MaxTokens, usefulOutput)
}

func TestNewInputAndTheOutputMustBothFit(t *testing.T) {
	t.Parallel()
	x := live(t)
	x.Agent.Model = ""
	// With about $0.30 left, the answer would cost $0.20 to read and as much again to write.
	think := look.Using(0, 8000)
	x.api.Script(billed(think, think, think, think, x.readFiles("a", 4), answer.Using(0, 9900)))
	x.expect(job.ReasonBudget)
	equal(t, "requests", len(x.api.Requests()), 5)
}

func TestAConversationTooDearToReadAgainIsNotSent(t *testing.T) {
	t.Parallel()
	x := live(t)
	x.api.Script(billed(x.readFiles("a", 10), answer))
	first := x.expect("")
	x.Session, x.Resume, x.Fork = first.SessionID, true, true
	x.Agent.Budget, x.Budget = 25*job.Cent, 25*job.Cent
	refused := x.expect(job.ReasonBudget)
	holds(t, refused.Message, "to read the conversation again")
	equal(t, "requests", len(x.api.Requests()), 2)

	// The run's own conversation is still cached.
	x.Fork, x.Dearest = false, first.Dearest
	x.expect("")
}

func TestTheNextRequestIsPricedByWhatIsCached(t *testing.T) {
	t.Parallel()
	short, long := price.Usage{CacheWrite: 1000, Output: 50}, price.Usage{CacheWriteHour: 1000, Output: 50}
	for name, c := range map[string]struct {
		last price.Usage
		ago  time.Duration
		want price.Usage
	}{
		"at once":          {short, 0, price.Usage{CacheRead: 1000, CacheWrite: 150}},
		"after a build":    {short, 6 * time.Minute, price.Usage{CacheWrite: 1150}},
		"kept for an hour": {long, 6 * time.Minute, price.Usage{CacheRead: 1000, CacheWriteHour: 150}},
		"after a sleep":    {long, 2 * time.Hour, price.Usage{CacheWriteHour: 1150}},
	} {
		var m meter
		m.cached(c.last, time.Now().Add(-c.ago))
		equal(t, name, m.next(400), c.want)
	}
}
