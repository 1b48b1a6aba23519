package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

const (
	// maxLogged is how much of a tool's input or result goes into the log.
	maxLogged = 16 << 10
	// maxDenials is how many different denials are kept.
	maxDenials = 100
	// outputTool is how the agent gives an answer that has a schema.
	outputTool = "StructuredOutput"
)

// harmless are the tools that change nothing. A subagent's calls are seen for themselves.
var harmless = []string{
	"Read", "Grep", "Glob", "LSP", "WebFetch", "WebSearch", "ToolSearch", "Agent", outputTool,
	"TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "ListMcpResourcesTool", "ReadMcpResourceTool",
}

// work is what the agent has said and done.
type work struct {
	turns int
	// id, text, output and stopReason are those of the main thread's latest response.
	id, text   string
	output     json.RawMessage
	otherCalls bool
	stopReason string
	// carried is the start of an answer that was cut, and that the agent was told to go on with.
	carried string
	// delivered means that the CLI has just accepted a structured answer.
	delivered bool

	// calls are the tool calls that have no result yet.
	calls map[string]*call
	// changes counts the calls that may have changed something.
	changes int
	denials []denial
	denied  []string
}

type call struct {
	tool     string
	input    json.RawMessage
	subagent bool
}

func (c *call) changes() bool { return !slices.Contains(harmless, rule.Canonical(c.tool)) }

// respond notes that the main thread's response with this id has begun.
func (w *work) respond(id string) {
	if id != w.id || w.turns == 0 {
		w.turns++
		w.id, w.text, w.output, w.otherCalls, w.stopReason = id, "", nil, false, ""
	}
}

// nudged notes that the CLI is asking again by itself.
func (w *work) nudged() {
	if (w.stopReason == "max_tokens" || w.stopReason == "") && !w.otherCalls && len(w.carried) < MaxLine {
		w.carried += w.text
	} else {
		w.carried = ""
	}
	w.text = ""
}

// complete reports whether the latest response was a whole answer.
func (w *work) complete() bool {
	if w.output != nil {
		return !w.otherCalls && w.stopReason != "max_tokens"
	}
	return (w.stopReason == "end_turn" || w.stopReason == "stop_sequence") && strings.TrimSpace(w.text) != ""
}

// said takes a block of a response.
func (w *work) said(a *attempt, b *block, subagent bool) {
	switch {
	case b.Type == "text" && b.Text != "":
		if !subagent && len(w.text) < MaxLine {
			w.text += b.Text
		}
		a.log(job.Entry{Kind: job.EntryText, Text: b.Text, Subagent: subagent})
	case b.Type == "thinking" && b.Thinking != "":
		a.log(job.Entry{Kind: job.EntryThinking, Text: b.Thinking, Subagent: subagent})
	case b.Type == "tool_use":
		c := &call{b.Name, b.Input, subagent}
		w.calls[b.ID] = c
		if c.changes() {
			w.changes++
		}
		if !subagent {
			w.carried = ""
			if b.Name == outputTool && a.schema != nil {
				w.output = b.Input
			} else {
				w.otherCalls = true
			}
		}
		a.log(job.Entry{
			Kind: job.EntryTool, Tool: b.Name, Call: b.ID, Text: text.Line(c.subject(), 200),
			Input: string(shortened(b.Input)), Subagent: subagent,
		})
	}
}

// returned takes a tool's result, and gives the length of its text.
func (w *work) returned(a *attempt, b *block, subagent bool) int {
	var content blocks
	if len(b.Content) > 0 {
		_ = content.UnmarshalJSON(b.Content) // It is valid JSON, having been decoded once.
	}
	said := content.text()
	c := w.calls[b.ToolUseID]
	if c == nil {
		return len(said) // It was denied, and logged as that.
	}
	// The CLI lists none of these refusals among its denials.
	switch refusal, refused := strings.CutPrefix(said, "<tool_use_error>"); {
	case b.IsError && rule.Canonical(c.tool) == "Agent" && strings.Contains(said, "has been denied by permission rule"):
		w.deny(a, b.ToolUseID, deniedByRule)
		return len(said)
	case !b.IsError || !refused:
	case strings.HasPrefix(refusal, "Error: No such tool available") && slices.Contains(rule.Tools(), c.tool):
		w.deny(a, b.ToolUseID, deniedAbsent)
		return len(said)
	case strings.Contains(refusal, "denied by your permission settings"):
		w.deny(a, b.ToolUseID, deniedByRule)
		return len(said)
	}
	delete(w.calls, b.ToolUseID)
	if c.tool == outputTool && !subagent {
		if w.delivered = !b.IsError; b.IsError {
			w.output = nil
		}
	}
	a.log(job.Entry{Kind: job.EntryResult, Tool: c.tool, Call: b.ToolUseID, Text: clip(said), Error: b.IsError, Subagent: subagent})
	return len(said)
}

// deny records that a call was refused.
func (w *work) deny(a *attempt, id, cause string) {
	c := w.calls[id]
	if c == nil {
		return
	}
	delete(w.calls, id)
	if c.changes() {
		w.changes--
	}
	w.record(a, id, c, cause)
}

// listed takes the result's own list of denials, which may have some that were not announced.
func (w *work) listed(a *attempt, e *event) {
	for _, d := range e.Denials {
		if len(w.denials) < maxDenials && !slices.Contains(w.denied, d.ID) {
			w.record(a, d.ID, &call{tool: d.Tool, input: d.Input}, "")
		}
	}
}

func (w *work) record(a *attempt, id string, c *call, cause string) {
	d := a.r.explain(c, cause)
	a.log(job.Entry{Kind: job.EntryDenial, Tool: c.tool, Call: id, Text: text.Line(c.subject(), 200), Input: string(d.Input), Subagent: c.subagent})
	if a.r.Refused != nil {
		a.r.Refused(Refusal{Call: id, By: a.r.refuser(cause), Rule: d.Rule, Advice: d.advice})
	}
	if len(w.denials) < maxDenials {
		w.denied, w.denials = append(w.denied, id), append(w.denials, d)
	}
}

// arguments are the fields of a tool's input that say what it acts on.
type arguments struct {
	Command     string `json:"command"`
	File        string `json:"file_path"`
	Notebook    string `json:"notebook_path"`
	Path        string `json:"path"`
	Pattern     string `json:"pattern"`
	URL         string `json:"url"`
	Query       string `json:"query"`
	Skill       string `json:"skill"`
	Description string `json:"description"`
}

func (c *call) arguments() arguments {
	var args arguments
	_ = json.Unmarshal(c.input, &args) // The input is the model's, and may have any shape.
	return args
}

// subject is what the call acts on, for a person to read.
func (c *call) subject() string {
	args := c.arguments()
	if args.Pattern != "" && args.Path != "" {
		return args.Pattern + " in " + args.Path
	}
	return cmp.Or(args.Command, args.File, args.Notebook, args.Pattern, args.Path, args.URL, args.Query, args.Skill, args.Description, string(c.input))
}

// clip shortens text for the log. It cuts between words, since half a secret would not be masked.
func clip(s string) string {
	if len(s) <= maxLogged {
		return s
	}
	end := max(strings.LastIndexAny(s[:maxLogged], " \t\n"), 0)
	return fmt.Sprintf("%s … (%s more)", s[:end], humanize.IBytes(uint64(len(s)-end)))
}

// shortened is a tool's input with its long values clipped, and still JSON.
func shortened(input json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	if len(input) <= maxLogged || json.Unmarshal(input, &fields) != nil {
		return input
	}
	for name, value := range fields {
		if len(value) > maxLogged {
			s := string(value)
			_ = json.Unmarshal(value, &s) // What is not a string is clipped as it is written.
			fields[name], _ = json.Marshal(clip(s))
		}
	}
	short, _ := json.Marshal(fields)
	return short
}
