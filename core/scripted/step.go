package scripted

import (
	"encoding/json"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/orchestrator/core/claude/price"
)

// Usage counts the tokens that a response claims.
type Usage = price.Usage

// Step is one response. The zero Step says "ok".
type Step struct {
	// Match keeps the step for conversations whose first message holds this
	// text, which tells subagents apart. Such steps go before all others.
	Match string
	// Func computes the response from the request, in place of the fields below.
	// It may be called for several requests at once.
	Func func(Request) Step

	Blocks []Block
	// Usage defaults to 100 tokens in and 10 out. Output over the request's
	// max_tokens cuts the response there, as the real API does.
	Usage Usage
	// Model defaults to the one asked for, and Stop to tool_use or end_turn.
	Model, Stop string
	Headers     map[string]string

	// Error answers with an HTTP error or, if its Status is 0, breaks the stream after the blocks.
	Error *Error
	// Hold keeps back the whole response, and HoldEnd all that follows its blocks.
	Hold, HoldEnd *Hold
}

// Block is a part of a response: thinking, a tool call, or else text.
type Block struct {
	Text, Thinking string
	Tool           string
	Input          json.RawMessage
}

// Error is a failure of the API, such as 401 with authentication_error.
type Error struct {
	Status        int
	Type, Message string
}

// Say is a step that answers with text.
func Say(text string) Step { return Step{Blocks: []Block{{Text: text}}} }

// Call is a step that calls a tool. Its input is a JSON object, as a string or
// as a value to marshal; Call panics on one that cannot be marshalled.
func Call(tool string, input any) Step {
	if raw, ok := input.(string); ok {
		input = json.RawMessage(raw)
	}
	data, err := json.Marshal(input)
	if err != nil {
		panic("scripted: the input of " + tool + " is not JSON: " + err.Error())
	}
	return Step{Blocks: []Block{{Tool: tool, Input: data}}}
}

// Together is one response with the blocks of all the steps.
func Together(steps ...Step) Step {
	var all Step
	for _, s := range steps {
		all.Blocks = append(all.Blocks, s.Blocks...)
	}
	return all
}

// Fail is a step that answers with an HTTP error.
func Fail(status int, kind, message string) Step {
	return Step{Error: &Error{Status: status, Type: kind, Message: message}}
}

// UsageLimit is a step that refuses a subscription until the time given.
func UsageLimit(resets time.Time) Step {
	s := Fail(429, "rate_limit_error", "The usage limit is reached.")
	s.Headers = Allowance{FiveHour: 1, Resets: resets}.Headers()
	return s
}

// Allowance is what the API tells a subscription of its limits.
type Allowance struct {
	// FiveHour and SevenDay are the shares used, from 0 to 1.
	FiveHour, SevenDay float64
	Resets             time.Time
	// Overage says that requests beyond the limit are served and billed.
	Overage bool
}

// Headers are the allowance for Step.Headers.
func (a Allowance) Headers() map[string]string {
	const prefix = "anthropic-ratelimit-unified-"
	resets := strconv.FormatInt(a.Resets.Unix(), 10)
	h := map[string]string{
		prefix + "status": "allowed", prefix + "reset": resets, prefix + "representative-claim": "five_hour",
		prefix + "5h-utilization": strconv.FormatFloat(a.FiveHour, 'f', -1, 64), prefix + "5h-reset": resets,
		prefix + "7d-utilization": strconv.FormatFloat(a.SevenDay, 'f', -1, 64), prefix + "7d-reset": resets,
	}
	if a.FiveHour >= 1 || a.SevenDay >= 1 {
		h[prefix+"status"] = "rejected"
	}
	if a.Overage {
		h[prefix+"overage-status"] = "allowed"
	}
	return h
}

// Using returns the step with so many tokens in and out.
func (s Step) Using(input, output int) Step {
	s.Usage = Usage{Input: input, Output: output}
	return s
}

// For returns the step, kept for conversations that begin with the text.
func (s Step) For(match string) Step {
	s.Match = match
	return s
}

// fitted fills in the defaults and cuts the step at the request's max_tokens.
func (s Step) fitted(r *Request) Step {
	if s.Blocks == nil {
		s.Blocks = []Block{{Text: "ok"}}
	}
	if s.Usage == (Usage{}) {
		s.Usage = Usage{Input: 100, Output: 10}
	}
	if s.Model == "" {
		s.Model = r.Model
	}
	if r.MaxTokens > 0 && s.Usage.Output > r.MaxTokens {
		// A tool call that is cut short is lost, so only a share of the text is left.
		var text strings.Builder
		for _, b := range s.Blocks {
			text.WriteString(b.Text)
		}
		runes := []rune(text.String())
		s.Blocks = []Block{{Text: string(runes[:len(runes)*r.MaxTokens/s.Usage.Output])}}
		s.Usage.Output, s.Stop = r.MaxTokens, "max_tokens"
	}
	if s.Stop == "" {
		s.Stop = "end_turn"
		for _, b := range s.Blocks {
			if b.Tool != "" {
				s.Stop = "tool_use"
			}
		}
	}
	return s
}

// Hold keeps responses waiting until it is released or their client hangs up.
type Hold struct {
	reached, released chan struct{}
	reach, release    func()
}

// NewHold makes a Hold that is not yet released.
func NewHold() *Hold {
	h := &Hold{reached: make(chan struct{}), released: make(chan struct{})}
	h.reach = sync.OnceFunc(func() { close(h.reached) })
	h.release = sync.OnceFunc(func() { close(h.released) })
	return h
}

// Reached is closed when the first response is waiting.
func (h *Hold) Reached() <-chan struct{} { return h.reached }

// Release lets the waiting responses and all later ones go on.
func (h *Hold) Release() { h.release() }

// pass reports whether the response may go on.
func (h *Hold) pass(gone <-chan struct{}) bool {
	if h == nil {
		return true
	}
	h.reach()
	select {
	case <-h.released:
		return true
	case <-gone:
		return false
	}
}
