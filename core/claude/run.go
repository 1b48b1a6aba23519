package claude

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"example.com/orchestrator/core/claude/price"
	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/text"
)

const (
	// defaultPatience is how long the CLI has to answer a control request.
	defaultPatience = 10 * time.Second
	// linger is how long it has to exit after its result.
	linger = 3 * time.Second
	// leastGrace lets an interrupt bring back the cost when no grace is set.
	leastGrace = 2 * time.Second
)

// Run makes one attempt and returns when every process of it is gone. When ctx
// ends first, the verdict is job.Stopped(ctx).
func Run(ctx context.Context, pool *process.Pool, r Request) Outcome {
	if r.Session == "" && !r.Resume {
		r.Session = NewSession()
	}
	a := newAttempt(&r, r.Agent.Bare)
	if v, refused := a.prepare(ctx); refused {
		return a.unstarted(v)
	}
	a.log(job.Entry{Kind: job.EntryPrompt, Text: r.Prompt})
	outcome := a.run(ctx, pool)
	if !a.again || a.began {
		return outcome
	}
	if ctx.Err() != nil {
		return a.unstarted(job.Stopped(ctx))
	}
	second := newAttempt(&r, true)
	second.prepared, second.second = a.prepared, true
	second.measure()
	second.note("Claude Code did not answer the requests that gate its spending, so it is started again with a lower cap of its own.")
	return second.run(ctx, pool)
}

// attempt is one process of the CLI, and all that it has said.
type attempt struct {
	r *Request
	prepared
	// headroom means that the CLI's own cap was lowered for want of a gate.
	headroom bool
	// second means that a first process did not answer, so this one is not waited for.
	second   bool
	patience time.Duration

	stdin *feed
	// halt begins the ladder, and kill ends the process now.
	halt, kill func()

	// mu guards the rest, and keeps the calls of Log and Progress in order.
	mu    sync.Mutex
	timer *time.Timer
	// prompted is set when the message is sent, and began once a request may have been.
	prompted, began bool
	// unvetted keeps the message back until the project's settings have been checked; ready means that nothing else does.
	unvetted, ready bool
	// stopping is set by the interrupt; verdict is the reason, if it was ours.
	stopping bool
	verdict  *job.Verdict
	// again asks for a second process, with headroom.
	again bool
	// over is set when the process is gone.
	over bool

	meter meter
	gate  gate
	work  work

	session, model, version string
	allowance               *job.Allowance
	resetsAt                time.Time
	// failure is the kind of the API's last error.
	failure string
	result  *event
	// cutShort means that the result came after the interrupt.
	cutShort bool
	stderr   *text.Tail
	reported job.Money
}

// prepared is what is worked out before the CLI starts.
type prepared struct {
	message  []block
	settings settings
	schema   *schema
	servers  []string
}

func newAttempt(r *Request, headroom bool) *attempt {
	a := &attempt{
		r: r, headroom: headroom, patience: cmp.Or(r.patience, defaultPatience), stdin: newFeed(),
		stderr: text.NewTail(maxKept), version: r.CLI.Version, halt: func() {}, kill: func() {},
		meter: meter{model: r.model(), largest: r.Dearest, byModel: map[string]job.Money{}},
		gate:  gate{flying: map[string]bool{}, input: map[string]int{}},
		work:  work{calls: map[string]*call{}},
	}
	if !r.Resume {
		a.meter.baseline = &reading{}
	}
	if !r.Resume || !r.Fork {
		a.session = r.Session
	}
	return a
}

// prepare writes the CLI's files, or gives the reason not to start it.
func (a *attempt) prepare(ctx context.Context) (v job.Verdict, refused bool) {
	r := a.r
	switch {
	case ctx.Err() != nil:
		return job.Stopped(ctx), true
	case r.CLI.Path == "":
		return job.Fail(job.ReasonStartFailed, "Claude Code was not found.").Fix("Install it with: %s", howToInstall), true
	case tooOld(r.CLI.Version):
		return job.Fail(job.ReasonStartFailed, "Claude Code is version %s, and %s or later is needed.", r.CLI.Version, MinVersion).
			Fix("Upgrade it with: %s", howToUpgrade), true
	case r.Agent.Bare && r.Credential.Billing == job.BillingSubscription:
		return job.Fail(job.ReasonStartFailed, "With bare = true, Claude Code cannot use a subscription.").
			Fix(`In %s, remove bare or set billing = "api_key".`, r.table()), true
	}
	for _, written := range slices.Concat(r.Agent.Allow, r.Agent.Deny) {
		if _, err := rule.Parse(written); err != nil {
			return job.Fail(job.ReasonStartFailed, "A permission rule is not valid: %v.", err).Fix("Correct it in %s.", r.table()), true
		}
	}
	var err error
	if a.schema, err = compile(r.Agent.Schema); err != nil {
		return job.Fail(job.ReasonStartFailed, "The schema is not valid: %v.", err).Fix("Correct the file that schema names in %s.", r.table()), true
	}
	if a.message, err = r.message(); err != nil {
		return job.Fail(job.ReasonStartFailed, "The agent's message could not be made: %v.", err).
			Fix("Check the prompt and the before steps of %s.", r.table()), true
	}
	if a.measure(); !a.fits(mainThread, 0) {
		return a.outOfBudget(mainThread), true
	}
	var mcpConfig string
	if mcpConfig, a.servers, err = readServers(r.Agent.MCPConfig); err != nil {
		return job.Fail(job.ReasonMCP, "The file of MCP servers cannot be read: %v.", err).Fix("Correct %s.", r.Agent.MCPConfig), true
	}
	if a.settings, err = r.writeFiles(mcpConfig); err != nil {
		return job.Fail(job.ReasonStartFailed, "The files for Claude Code could not be written: %v.", err).
			Fix("Check that there is room in %s.", r.Scratch), true
	}
	for _, link := range r.strayInstructions() {
		a.note(link + " is not read, because it is a link that leads out of the agent's folders. To give the agent that text, name it in rules_file.")
	}
	return job.Verdict{}, false
}

// measure works out the size of the first request.
func (a *attempt) measure() {
	a.meter.context, a.meter.hour = price.Usage{Input: systemTokens}, a.r.Credential.Billing == job.BillingSubscription
	if a.r.Resume {
		a.recall()
	}
	a.gate.input[mainThread] += len(blocks(a.message).text())
	a.meter.expected = a.meter.next(a.gate.input[mainThread])
}

func (a *attempt) run(ctx context.Context, pool *process.Pool) Outcome {
	ladder, halt := context.WithCancel(ctx)
	defer halt()
	defer a.stdin.close()
	stdout := &lines{limit: MaxLine, line: a.read, tooLong: func() { a.locked(a.lineTooLong) }}
	stderr := &lines{limit: maxLogged, line: a.readStderr, tooLong: func() {}}

	a.halt, a.unvetted = halt, a.r.Agent.TrustProject && !a.second
	a.stdin.send(askHooks())
	// Only the job's own rules can be of a form that the CLI drops, only a
	// trusted project has settings, and asking takes time.
	if len(a.r.Agent.Allow)+len(a.r.Agent.Deny) > 0 || a.r.Agent.TrustProject {
		a.stdin.send(ask(idSettings, object{"subtype": "get_settings"}))
	}
	if a.r.Resume {
		a.stdin.send(askUsage(idBaseline))
	}
	p, err := pool.Start(ladder, process.Spec{
		Command: job.Command{Args: a.r.args(a.headroom)}, Dir: a.r.Dir, Env: a.r.env(),
		Stdin: a.stdin, Stdout: stdout, Stderr: stderr,
		Grace: cmp.Or(a.r.Grace, leastGrace), Idle: a.r.Idle, Ask: func() { a.locked(a.interrupt) },
	})
	if err != nil {
		if ctx.Err() != nil {
			return a.unstarted(job.Stopped(ctx))
		}
		return a.unstarted(job.Fail(job.ReasonStartFailed, "Claude Code could not be started: %v.", err).
			Fix("Check that the dir of %s exists, and that this works: %s --version", a.r.table(), a.r.CLI.Path))
	}
	a.locked(func() {
		a.kill = p.Kill
		if a.timer == nil {
			a.after(a.patience, a.noGate)
		}
		if a.second {
			a.prompt()
		}
	})
	return a.ended(p.Wait(), stdout, stderr)
}

// ended takes the last of the output of a process that is gone.
func (a *attempt) ended(exit process.Exit, streams ...*lines) Outcome {
	for _, s := range streams {
		s.flush()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.over = true
	a.timer.Stop()
	return a.outcome(exit)
}

// locked runs f unless the process is gone.
func (a *attempt) locked(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.over {
		f()
	}
}

// after sets the attempt's one timer.
func (a *attempt) after(d time.Duration, f func()) {
	if a.timer != nil {
		a.timer.Stop()
	}
	a.timer = time.AfterFunc(d, func() { a.locked(f) })
}

// prompt sends the message. Until then nothing can have been spent.
func (a *attempt) prompt() {
	if a.ready = true; !a.prompted && !a.stopping && !a.unvetted {
		a.prompted = true
		a.stdin.send(say(a.message))
	}
}

// noGate deals with a CLI that refused the opening requests, or has not answered them.
func (a *attempt) noGate() {
	if a.headroom || a.began {
		a.unvetted = false
		a.prompt()
	} else if !a.prompted && !a.stopping && a.result == nil {
		a.again = true
		a.interrupt()
		a.halt()
		a.after(0, func() { a.kill() })
	}
}

// stop ends the attempt for a reason of our own. The first reason stands.
func (a *attempt) stop(v job.Verdict) {
	if a.stopping || a.result != nil {
		return
	}
	a.verdict = &v
	a.interrupt()
	a.halt()
}

// interrupt is the first rung of the ladder. Stdin stays open until the result
// comes, because closing it would open the gate.
func (a *attempt) interrupt() {
	if a.stopping || a.result != nil {
		return
	}
	a.stopping = true
	a.meter.cutSubagents = a.gate.subagentsFlying()
	if !a.prompted {
		a.stdin.close()
		return
	}
	a.sendInterrupt()
}

func (a *attempt) sendInterrupt() { a.stdin.send(ask(idInterrupt, object{"subtype": "interrupt"})) }

// finish lets the CLI exit after its result, and sees to it that it does.
func (a *attempt) finish(e *event) {
	a.meter.settle(e)
	a.work.listed(a, e)
	if a.result == nil {
		a.cutShort = a.stopping
		a.after(linger, func() { a.kill() })
	}
	if a.result == nil || !a.result.IsError {
		a.result = e
	}
	if a.gate.subagents && a.gate.readable {
		a.stdin.send(askUsage(idLastUsage))
	} else {
		a.stdin.close()
	}
}
