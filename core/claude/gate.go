package claude

import (
	"cmp"
	"strconv"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/claude/price"
	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
)

const (
	// A response's output is limited to one share of a run's budget.
	shares = budget.Shares
	// usefulOutput is the least limit on a response, in tokens, that a budget can bring about
	// while it could pay for more. Below it ordinary answers would be cut.
	usefulOutput = 8192
	// mostOutput is what the CLI asks for when it is left alone.
	mostOutput = 128_000
)

// mainThread is the agent itself. A subagent's thread has its id.
const mainThread = ""

// gate holds each request at a hook until the budget has room for its response.
type gate struct {
	// hooked and readable say whether the CLI has called a hook, and has not failed to answer get_usage.
	hooked, readable bool
	subagents        bool

	held []held
	// flying has the threads whose response may not have been counted. One that
	// is waiting for its own subagent is false: it will not land before that does.
	flying map[string]bool
	// input is the bytes of new text that each thread's next request will carry.
	input map[string]int

	// asking is set while get_usage is unanswered. Its answer is sure to cover
	// only the threads that had landed by then: uncounted is how many had not.
	asking    bool
	uncounted int
	// stale means that it has to be asked again, and auditing that a request went by with no hook.
	stale, auditing bool
	// responses is the most that the next reading can add.
	responses int
}

type held struct{ id, thread string }

func (r *Request) share() job.Money { return max(r.Agent.Budget, r.Budget) / shares }

func (r *Request) model() string {
	return cmp.Or(r.Agent.Model, process.Getenv(r.Credential.withOnly(r.Env), "ANTHROPIC_MODEL"))
}

// outputLimit bounds one response, in tokens. The CLI reads it only at its start,
// so it is what the gate will always have set aside, not all that is left now.
func (r *Request) outputLimit() int {
	rates := price.Of(r.model())
	if fallback := price.Of(r.Agent.FallbackModel); r.Agent.FallbackModel != "" && fallback.Output > rates.Output {
		rates = fallback
	}
	limit := min(max(rates.Buys(r.share()), usefulOutput), mostOutput)
	if theirs, err := strconv.Atoi(process.Getenv(r.Env, envMaxOutput)); err == nil && theirs > 0 {
		limit = theirs
	}
	// The request's input has to be paid for too.
	return max(min(limit, rates.Buys(r.Budget-r.Budget/shares)), 1)
}

// reserve is what is set aside for a response that is not yet known.
func (a *attempt) reserve() job.Money { return max(a.r.share(), a.meter.largest) }

// need is what is set aside for a thread's next request: its input, and a share for its output.
func (a *attempt) need(thread string) job.Money {
	return max(a.meter.largest, a.inputCost(thread)+a.r.share())
}

// inputCost prices what a thread's next request has to read. Of a subagent's, only the new text is known.
func (a *attempt) inputCost(thread string) job.Money {
	input := price.Usage{CacheWrite: price.Tokens(a.gate.input[thread])}
	if thread == mainThread {
		input = a.meter.next(a.gate.input[thread])
	}
	return price.Of(a.meter.model).Cost(input)
}

// sending notes that a thread's request is on its way.
func (a *attempt) sending(thread string) {
	if thread == mainThread {
		a.meter.expected = a.meter.next(a.gate.input[thread])
	}
	a.gate.flying[thread] = true
	delete(a.gate.input, thread)
}

// fits reports whether a thread may send a request while so many others are under way.
func (a *attempt) fits(thread string, others int) bool {
	return a.r.Budget > 0 && a.meter.spent()+job.Money(others)*a.reserve()+a.need(thread) <= a.r.Budget
}

func (a *attempt) onOverage() bool {
	return a.allowance != nil && a.allowance.Overage && !a.r.AllowOverage
}

// hook takes a call at which the CLI waits for us.
func (a *attempt) hook(e *event) {
	g := &a.gate
	name, thread := e.Request.Input.Hook, e.Request.Input.AgentID
	g.hooked = true
	g.subagents = g.subagents || thread != mainThread
	if thread == mainThread {
		// Subagents run in the foreground, so all have ended by now.
		clear(g.flying)
		a.meter.abandon()
	}
	switch {
	case name == hookSubagentStop:
		a.stdin.send(goAhead(e.RequestID))
		a.land(thread)
	case a.stopping || a.result != nil:
		// The interrupt came between two turns, or this is a turn that nobody asked for.
		a.sendInterrupt()
	case thread == mainThread && a.work.delivered:
		a.work.delivered = false
		a.stdin.send(goAhead(e.RequestID)) // No request follows the structured answer.
	case a.onOverage():
		a.stop(a.overage())
	default:
		g.held = append(g.held, held{e.RequestID, thread})
		delete(g.flying, thread)
		switch {
		case name != hookPrompt:
			a.count()
		case len(a.servers) > 0:
			a.stdin.send(ask(idServers, object{"subtype": "mcp_status"}))
		default:
			a.release(0)
		}
	}
}

// land notes that a thread has no request under way.
func (a *attempt) land(thread string) {
	if _, ok := a.gate.flying[thread]; !ok {
		return
	}
	delete(a.gate.flying, thread)
	if len(a.gate.held) > 0 {
		a.count()
	}
}

// count asks the CLI what has been spent.
func (a *attempt) count() {
	g := &a.gate
	switch {
	case a.stopping || a.result != nil:
	case !g.readable:
		a.release(len(g.flying))
	case g.asking:
		g.stale = true
	default:
		g.asking, g.stale, g.uncounted = true, false, len(g.flying)
		a.stdin.send(askUsage(idUsage))
		a.after(a.patience, func() {
			if g.asking {
				a.counted(nil)
			}
		})
	}
}

// counted takes the answer.
func (a *attempt) counted(r *reading) {
	g := &a.gate
	g.asking, g.readable = false, g.readable && r != nil
	if a.stopping || a.result != nil {
		return
	}
	a.meter.read(r, g.responses)
	if g.auditing && !g.stale {
		g.auditing = false
		if !a.fits(mainThread, max(g.uncounted-1, 0)) {
			a.stop(a.outOfBudget(mainThread))
			return
		}
	}
	a.release(g.uncounted)
	g.responses = max(g.uncounted, len(g.flying))
	if g.stale && g.readable {
		a.count()
	}
}

// release lets held requests go while they fit, and stops the attempt when waiting cannot help.
func (a *attempt) release(others int) {
	g := &a.gate
	for ; len(g.held) > 0 && a.fits(g.held[0].thread, others); others++ {
		next := g.held[0]
		g.held, a.began = g.held[1:], true
		a.sending(next.thread)
		a.stdin.send(goAhead(next.id))
	}
	if len(g.held) == 0 || g.stale && g.readable {
		return
	}
	for _, willLand := range g.flying {
		if willLand {
			return
		}
	}
	a.stop(a.outOfBudget(g.held[0].thread))
}

// requesting takes the news that the main thread is sending a request. If no
// hook let it go, as when the CLI asks again by itself, it is judged now.
func (a *attempt) requesting() {
	if !a.gate.flying[mainThread] {
		a.judge()
		a.sending(mainThread)
	}
}

// responded takes the end of the main thread's response, and judges the next
// request at once if no hook will.
func (a *attempt) responded() {
	a.land(mainThread)
	if !a.work.complete() && (!a.gate.hooked || a.work.stopReason != "tool_use") {
		a.judge()
	}
}

func (a *attempt) judge() {
	switch {
	case a.onOverage():
		a.stop(a.overage())
	case a.fits(mainThread, 0):
	case a.work.stopReason == "max_tokens":
		a.stop(a.r.cutOff())
	default:
		a.stop(a.outOfBudget(mainThread))
	}
}

func (a *attempt) subagentSpoke(e *event) {
	g := &a.gate
	g.subagents = true
	if !g.hooked {
		a.audit()
		return
	}
	for _, b := range e.Message.Content {
		if g.flying[e.AgentID] && rule.Canonical(b.Name) == "Agent" {
			g.flying[e.AgentID] = false
			a.count()
		}
	}
}

// audit judges a subagent's request that no hook has held.
func (a *attempt) audit() {
	a.gate.auditing = true
	a.count()
}

func (g *gate) subagentsFlying() int {
	n := 0
	for thread, willLand := range g.flying {
		if thread != mainThread && willLand {
			n++
		}
	}
	return n
}
