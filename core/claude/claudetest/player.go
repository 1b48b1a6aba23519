package claudetest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
)

// frame is what the player reads of a line, in either direction.
type frame struct {
	Type      string
	RequestID string `json:"request_id"`
	IsError   bool   `json:"is_error"`
	Request   struct{ Subtype string }
	Response  struct {
		RequestID string `json:"request_id"`
		Response  json.RawMessage
	}
	Message struct{ Content []struct{ Text string } }
}

func parse(line string) frame {
	var f frame
	_ = json.Unmarshal([]byte(line), &f) // A test may put anything on a tape.
	return f
}

// player speaks the control protocol around a tape.
type player struct {
	start  Start
	record *json.Encoder
	stdin  *json.Decoder
	// control is "refuse" or "ignore" for a CLI without the gate.
	control string
	// answers has the recorded answer to each kind of control request, as of this place on the tape.
	answers     map[string]json.RawMessage
	session     string
	interrupted bool
}

// play returns the exit code.
func play(tape Tape, record io.Writer) int {
	dir, _ := os.Getwd()
	p := &player{
		start: Start{Args: os.Args[1:], Env: os.Environ(), Dir: dir}, record: json.NewEncoder(record),
		stdin: json.NewDecoder(os.Stdin), answers: map[string]json.RawMessage{},
	}
	must(p.record.Encode(p.start))
	tape = p.filled(tape)
	if len(tape) > 0 && slices.Contains([]string{"refuse", "ignore"}, parse(tape[0]).Type) {
		p.control, tape = parse(tape[0]).Type, tape[1:]
	}
	// A recording that was resumed has a baseline of its own.
	p.answers["get_usage"] = json.RawMessage(`{"session":{"total_cost_usd":0}}`)
	// A tape with no opening is of a CLI that ended before it read its stdin.
	if p.learn(tape) && !p.await("user") {
		return 0
	}
	code, ended := 1, false
	for i, line := range tape {
		switch f := parse(line); {
		case f.Type == "hang":
			time.Sleep(time.Hour)
		case f.Response.RequestID == "interrupt":
			if !p.interrupted {
				p.await("interrupt")
			}
		case f.Type == "control_response":
		case f.Type == "control_request":
			if p.control == "" && !p.interrupted && !p.hook(line, tape[i+1:]) {
				return 1
			}
		default:
			fmt.Println(line)
			if f.Type == "result" {
				p.learn(tape[i+1:])
				if ended = true; !f.IsError {
					code = 0
				}
			}
		}
	}
	if ended {
		p.await("")
	}
	return code
}

// hook waits at a hook, and reports whether the tape goes on.
func (p *player) hook(line string, rest Tape) bool {
	delete(p.answers, "get_usage")
	p.learn(rest)
	fmt.Println(line)
	p.await("control_response")
	if !p.interrupted || nextIsInterrupt(rest) {
		return true
	}
	var usage struct {
		Session struct {
			Total float64 `json:"total_cost_usd"`
		}
	}
	_ = json.Unmarshal(p.answers["get_usage"], &usage)
	fmt.Printf(`{"type":"result","subtype":"error_during_execution","is_error":true,"session_id":%q,"total_cost_usd":%v}`+"\n",
		p.session, usage.Session.Total)
	p.await("")
	return false
}

// nextIsInterrupt reports whether the recording, too, was interrupted at this hook.
func nextIsInterrupt(rest Tape) bool {
	for _, line := range rest {
		if f := parse(line); f.Response.RequestID == "interrupt" || !strings.HasPrefix(f.Type, "control_") {
			return f.Response.RequestID == "interrupt"
		}
	}
	return false
}

// learn takes the answers that were recorded before the tape's next hook, and reports whether there were any.
func (p *player) learn(rest Tape) (found bool) {
	for _, line := range rest {
		f := parse(line)
		switch id := f.Response.RequestID; {
		case f.Type == "control_request" || f.Type == "assistant":
			return found
		case id == "initialize":
			p.answers[id], found = f.Response.Response, true
		case id == "servers":
			p.answers["mcp_status"] = f.Response.Response
		case strings.Contains(string(f.Response.Response), "total_cost_usd"):
			p.answers["get_usage"], found = f.Response.Response, true
		}
	}
	return found
}

// await serves stdin until a message of that kind, an interrupt during a turn, or the end.
func (p *player) await(kind string) bool {
	for {
		var line json.RawMessage
		if p.stdin.Decode(&line) != nil {
			return false
		}
		f := parse(string(line))
		switch {
		case f.Type == "user":
			for _, part := range f.Message.Content {
				p.start.Message += part.Text + "\n"
			}
			must(p.record.Encode(p.start))
		case f.Request.Subtype == "interrupt":
			if p.interrupted = true; kind != "" {
				return true
			}
		case f.Type == "control_request" && p.control != "ignore":
			if answer := p.answers[f.Request.Subtype]; answer != nil && p.control == "" {
				fmt.Printf(`{"type":"control_response","response":{"subtype":"success","request_id":%q,"response":%s}}`+"\n", f.RequestID, answer)
			} else {
				fmt.Printf(`{"type":"control_response","response":{"subtype":"error","request_id":%q,"error":"Unsupported"}}`+"\n", f.RequestID)
			}
		}
		if kind != "" && f.Type == kind {
			return true
		}
	}
}

// filled puts this start's own values in the tape's placeholders.
func (p *player) filled(tape Tape) Tape {
	p.session = cmp.Or(p.start.Flag("session-id"), p.start.Flag("resume"))
	if p.session == "" || slices.Contains(p.start.Args, "--fork-session") {
		id := make([]byte, 16)
		rand.Read(id)
		p.session = fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	}
	tools, _ := json.Marshal(strings.FieldsFunc(p.start.Flag("tools"), func(c rune) bool { return c == ',' }))
	key, account := "none", `{"tokenSource":"CLAUDE_CODE_OAUTH_TOKEN","apiProvider":"firstParty"}`
	if os.Getenv("ANTHROPIC_API_KEY") != "" {
		key, account = "ANTHROPIC_API_KEY", `{"tokenSource":"none","apiKeySource":"ANTHROPIC_API_KEY","apiProvider":"firstParty"}`
	}
	return tape.Replace("{session}", p.session).Replace(`"{tools}"`, string(tools)).Replace("{mode}", p.start.Flag("permission-mode")).
		Replace("{key}", key).Replace(`"{account}"`, account).ResetsAt(time.Now().Add(time.Hour))
}
