package claude

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/orchestrator/core/job"
)

// read takes one line of the CLI's stdout. Events that we do not know are ignored.
func (a *attempt) read(line []byte) {
	e, ok := decode(line)
	if !ok {
		a.readStderr(line)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	switch e.Type {
	case "control_response":
		a.answered(&e.Response)
	case "control_request":
		if e.Request.Subtype == "hook_callback" {
			a.hook(e)
		} else {
			a.stdin.send(decline(e.RequestID))
		}
	case "system":
		a.system(e)
	case "stream_event":
		if e.Parent == "" {
			a.streamed(&e.Stream)
		}
	case "assistant":
		a.assistant(e)
	case "user":
		a.user(e)
	case "rate_limit_event":
		a.limits(&e.RateLimit)
	case "result":
		a.finish(e)
	}
	if cost := a.meter.spent(); cost > a.reported {
		a.reported = cost
		a.progress()
	}
}

func (a *attempt) readStderr(line []byte) {
	said := clip(strings.TrimSpace(string(line[:min(len(line), maxLogged+1)])))
	if said == "" {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	fmt.Fprintln(a.stderr, said)
	a.log(job.Entry{Kind: job.EntryOutput, Text: said})
}

func (a *attempt) lineTooLong() {
	a.stop(job.Fail(job.ReasonBadOutput, "Claude Code wrote a line of more than %s, which is the limit.", humanize.IBytes(MaxLine)).
		Fix("Keep the agent from opening very large images or documents, with deny in %s.", a.r.table()))
}

// answered takes the CLI's answer to one of our requests.
func (a *attempt) answered(r *controlResponse) {
	switch r.RequestID {
	case idInitialize:
		if r.Subtype != "success" {
			a.noGate()
			return
		}
		a.check(a.r.checkAccount(r.Body.Account), a.r.checkMode(r.Body.Mode))
		if !a.r.Resume {
			a.gate.readable = true
			a.prompt()
		}
	case idSettings:
		a.check(a.r.checkProject(r.Body.Sources), a.r.checkRules(a.settings, r.Body.Effective))
		if a.unvetted = false; a.ready {
			a.prompt()
		}
	case idBaseline:
		if r.Body.Session == nil {
			a.noGate()
			return
		}
		a.gate.readable, a.meter.baseline = true, r.Body.Session
		a.prompt()
	case idServers:
		a.serversKnown(r.Body.Servers)
	case idUsage:
		a.counted(r.Body.Session)
	case idLastUsage:
		a.meter.last(r.Body.Session)
		a.stdin.close()
	}
}

// check stops the attempt for the first of the faults that is not nil.
func (a *attempt) check(faults ...*job.Verdict) {
	if fault := cmp.Or(faults...); fault != nil {
		a.stop(*fault)
	}
}

func (a *attempt) system(e *event) {
	switch e.Subtype {
	case "init":
		a.began = true
		a.session, a.model, a.version = cmp.Or(e.SessionID, a.session), e.Model, cmp.Or(e.Version, a.version)
		a.meter.model = cmp.Or(e.Model, a.meter.model)
		servers := a.r.checkServers(&e.initEvent)
		if servers != nil && a.verdict != nil && a.verdict.Reason == job.ReasonMCP {
			a.verdict = servers // This one says what is wrong with an entry.
		}
		a.check(a.r.checkKeySource(e.APIKeySource), a.r.checkMode(e.Mode), a.r.checkTools(e.Tools), servers)
		a.progress()
	case "status":
		if e.Status == "requesting" && e.Parent == "" {
			a.began = true
			a.requesting()
			a.meter.request()
		}
	case "api_retry":
		a.retrying(e)
	case "permission_denied":
		a.work.deny(a, e.ToolUseID, e.DeniedBy)
	case "task_notification":
		a.land(e.TaskID)
	case "compact_boundary":
		a.note("The conversation was compacted.")
	}
}

func (a *attempt) retrying(e *event) {
	a.meter.abandon()
	cause := "no answer"
	if e.HTTPStatus != 0 {
		cause = fmt.Sprintf("HTTP %d", e.HTTPStatus)
	}
	// Trying again cannot help, except once for a stored login, which the CLI has just refreshed.
	if (e.Error == "authentication_failed" || e.HTTPStatus == 401) && (!a.r.Credential.StoredLogin || e.Attempt > 1) {
		a.stop(a.r.rejected(cause))
		return
	}
	a.log(job.Entry{Kind: job.EntryRetry, Text: fmt.Sprintf("The API failed (%s, %s): retry %d of %d.", cause, e.Error, e.Attempt, e.MaxRetries)})
}

// streamed follows the main thread's response as it arrives.
func (a *attempt) streamed(s *streamEvent) {
	switch s.Type {
	case "message_start":
		a.began = true
		a.work.respond(s.Message.ID)
		a.meter.start(&s.Message)
	case "content_block_delta":
		a.meter.stream(len(s.Delta.Text) + len(s.Delta.Thinking) + len(s.Delta.JSON))
	case "message_delta":
		if s.Delta.StopReason == "" {
			return // The CLI made this up, to close a stream that was cut.
		}
		a.meter.end(s.Usage)
		a.work.stopReason = s.Delta.StopReason
		a.responded()
	}
}

func (a *attempt) assistant(e *event) {
	a.began = true
	if e.Error != "" {
		// This is the CLI's account of a failure, in the model's place.
		if e.Parent == "" {
			a.failure = e.Error
			a.meter.abandon()
		}
		a.log(job.Entry{Kind: job.EntryOutput, Text: e.Message.Content.text(), Subagent: e.Parent != ""})
		return
	}
	if e.Parent == "" {
		a.work.respond(e.Message.ID)
		a.meter.unstreamed(&e.Message)
	} else {
		a.subagentSpoke(e)
	}
	for _, b := range e.Message.Content {
		a.work.said(a, &b, e.Parent != "")
	}
}

func (a *attempt) user(e *event) {
	for _, b := range e.Message.Content {
		if b.Type == "tool_result" {
			a.gate.input[e.AgentID] += a.work.returned(a, &b, e.Parent != "")
		}
	}
	switch {
	case !e.Synthetic:
	case e.Parent == "":
		a.work.nudged()
	default:
		a.audit()
	}
}

// limits takes a reading of the subscription's allowance.
func (a *attempt) limits(info *rateLimitInfo) {
	a.resetsAt = time.Time{}
	if info.Status == "rejected" {
		a.resetsAt = instant(info.ResetsAt)
	}
	if len(info.Windows) == 0 && !info.Overage {
		return
	}
	reading := job.Allowance{}
	if a.allowance != nil {
		reading = *a.allowance
	}
	reading.At, reading.Overage = time.Now(), info.Overage
	for name, quota := range map[string]*job.Quota{"five_hour": &reading.FiveHour, "seven_day": &reading.SevenDay} {
		if w, ok := info.Windows[name]; ok {
			*quota = job.Quota{Percent: math.Round(w.Utilization*1e4) / 100, ResetsAt: instant(w.ResetsAt)}
		}
	}
	a.allowance = &reading
	a.progress()
	if a.onOverage() && !a.gate.hooked && !a.work.complete() {
		a.stop(a.overage())
	}
}

func instant(unix int64) time.Time {
	if unix <= 0 {
		return time.Time{}
	}
	return time.Unix(unix, 0).UTC()
}

func (a *attempt) progress() {
	if a.r.Progress != nil {
		a.r.Progress(Progress{Cost: a.reported, Turns: a.work.turns, SessionID: a.session, Allowance: a.allowance})
	}
}

func (a *attempt) log(e job.Entry) {
	if a.r.Log != nil {
		e.At, e.Cost = time.Now(), a.reported
		a.r.Log(e)
	}
}

func (a *attempt) note(text string) { a.log(job.Entry{Kind: job.EntryNote, Text: text}) }
