package claude

import (
	"encoding/json"
	"errors"
	"strings"

	"example.com/orchestrator/core/claude/price"
)

// event is a line from the CLI. It has the fields of every kind that we read.
type event struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	SessionID string `json:"session_id"`
	// Parent and AgentID mark a subagent's events.
	Parent  string `json:"parent_tool_use_id"`
	AgentID string `json:"agent_id"`

	// assistant and user. Synthetic marks the CLI's own nudge before it asks again.
	Message   message `json:"message"`
	Synthetic bool    `json:"isSynthetic"`
	// Error is the kind of a failure of the API, on assistant and system/api_retry.
	Error string `json:"error"`

	// system
	Status     string `json:"status"`
	TaskID     string `json:"task_id"`
	ToolUseID  string `json:"tool_use_id"`
	DeniedBy   string `json:"decision_reason_type"`
	Attempt    int    `json:"attempt"`
	MaxRetries int    `json:"max_retries"`
	HTTPStatus int    `json:"error_status"`
	initEvent

	Stream    streamEvent   `json:"event"`
	RateLimit rateLimitInfo `json:"rate_limit_info"`
	resultEvent

	RequestID string          `json:"request_id"`
	Request   controlRequest  `json:"request"`
	Response  controlResponse `json:"response"`
}

// decode reads a line. A field of an unexpected type is left empty, since
// events that we do not know reuse the names of fields that we do.
func decode(line []byte) (*event, bool) {
	var e event
	err := json.Unmarshal(line, &e)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	return &e, (err == nil || mistyped) && e.Type != ""
}

type initEvent struct {
	Tools        []string                         `json:"tools"`
	Model        string                           `json:"model"`
	Mode         string                           `json:"permissionMode"`
	APIKeySource string                           `json:"apiKeySource"`
	Version      string                           `json:"claude_code_version"`
	Servers      []server                         `json:"mcp_servers"`
	ServerErrors []struct{ Name, Message string } `json:"mcp_server_errors"`
}

type resultEvent struct {
	IsError    bool            `json:"is_error"`
	Result     string          `json:"result"`
	Output     json.RawMessage `json:"structured_output"`
	StopReason string          `json:"stop_reason"`
	Errors     []string        `json:"errors"`
	APIError   string          `json:"api_error"`
	APIStatus  int             `json:"api_error_status"`
	Turns      int             `json:"num_turns"`
	// Total is the whole conversation's, and Own is this process's since its last result.
	Total   float64    `json:"total_cost_usd"`
	Own     modelCosts `json:"model_usage_since_last_result"`
	Denials []struct {
		Tool  string          `json:"tool_name"`
		ID    string          `json:"tool_use_id"`
		Input json.RawMessage `json:"tool_input"`
	} `json:"permission_denials"`
}

type modelCosts map[string]struct {
	Cost float64 `json:"costUSD"`
}

type message struct {
	ID      string `json:"id"`
	Model   string `json:"model"`
	Content blocks `json:"content"`
	Usage   usage  `json:"usage"`
}

type block struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	Thinking string `json:"thinking,omitempty"`
	// tool_use
	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`
	// tool_result
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   json.RawMessage `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
}

// blocks is content, which comes as a list or as a string.
type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*b = blocks{{Type: "text"}}
		return json.Unmarshal(data, &(*b)[0].Text)
	}
	_ = json.Unmarshal(data, (*[]block)(b)) // An error here would lose the rest of the event.
	return nil
}

func (b blocks) text() string {
	var texts []string
	for _, part := range b {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

type usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	Split      struct {
		Hour int `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
}

// over lays these counts over earlier ones: a stream's last event repeats only some.
func (u usage) over(earlier price.Usage) price.Usage {
	hour := max(u.Split.Hour, earlier.CacheWriteHour)
	return price.Usage{
		Input: max(u.Input, earlier.Input), Output: max(u.Output, earlier.Output), CacheRead: max(u.CacheRead, earlier.CacheRead),
		CacheWrite: max(u.CacheWrite-hour, earlier.CacheWrite), CacheWriteHour: hour,
	}
}

// streamEvent is an event of the API's own stream, passed on for the main thread only.
type streamEvent struct {
	Type    string  `json:"type"`
	Message message `json:"message"`
	Usage   usage   `json:"usage"`
	Delta   struct {
		Text       string `json:"text"`
		Thinking   string `json:"thinking"`
		JSON       string `json:"partial_json"`
		StopReason string `json:"stop_reason"`
	} `json:"delta"`
}

type rateLimitInfo struct {
	Status   string `json:"status"`
	ResetsAt int64  `json:"resetsAt"`
	Overage  bool   `json:"isUsingOverage"`
	Windows  map[string]struct {
		Utilization float64 `json:"utilization"`
		ResetsAt    int64   `json:"resetsAt"`
	} `json:"unifiedWindows"`
}

// controlRequest is the CLI asking us: at a hook, it waits for the answer.
type controlRequest struct {
	Subtype string `json:"subtype"`
	Input   struct {
		Hook    string `json:"hook_event_name"`
		AgentID string `json:"agent_id"`
	} `json:"input"`
}

// controlResponse is the CLI's answer to one of our requests.
type controlResponse struct {
	Subtype   string `json:"subtype"`
	RequestID string `json:"request_id"`
	Body      struct {
		// initialize
		Account *account `json:"account"`
		Mode    string   `json:"current_permission_mode"`
		// get_settings
		Effective *settings `json:"effective"`
		Sources   []source  `json:"sources"`
		// mcp_status
		Servers []server `json:"mcpServers"`
		// get_usage
		Session *reading `json:"session"`
	} `json:"response"`
}

// source is one of the files that the CLI's settings come from.
type source struct {
	Name     string   `json:"source"`
	Settings settings `json:"settings"`
}

type account struct {
	TokenSource  string `json:"tokenSource"`
	APIKeySource string `json:"apiKeySource"`
	Provider     string `json:"apiProvider"`
}

// reading is the conversation's cost so far, subagents included.
type reading struct {
	Total  float64    `json:"total_cost_usd"`
	Models modelCosts `json:"model_usage"`
}

// The hooks at which the CLI is about to send a request, and the one at which a subagent is done.
const (
	hookPrompt        = "UserPromptSubmit"
	hookTools         = "PostToolBatch"
	hookSubagentStart = "SubagentStart"
	hookSubagentStop  = "SubagentStop"
)

// The ids of our requests. One of each is unanswered at a time.
const (
	idInitialize = "initialize"
	idSettings   = "settings"
	idServers    = "servers"
	idBaseline   = "baseline"
	idUsage      = "usage"
	idLastUsage  = "last-usage"
	idInterrupt  = "interrupt"
)

type object = map[string]any

func ask(id string, request object) object {
	return object{"type": "control_request", "request_id": id, "request": request}
}

func askUsage(id string) object {
	return ask(id, object{"subtype": "get_usage", "skip_behaviors": true})
}

func askHooks() object {
	// A hook that times out ends the run, and one may wait for a subagent's whole tool call.
	const week = 7 * 24 * 3600
	hooks := object{}
	for _, name := range []string{hookPrompt, hookTools, hookSubagentStart, hookSubagentStop} {
		hooks[name] = []object{{"hookCallbackIds": []string{"gate"}, "timeout": week}}
	}
	return ask(idInitialize, object{"subtype": "initialize", "hooks": hooks})
}

func goAhead(id string) object {
	return object{"type": "control_response", "response": object{"subtype": "success", "request_id": id, "response": object{}}}
}

func decline(id string) object {
	return object{"type": "control_response", "response": object{"subtype": "error", "request_id": id, "error": "This run is unattended."}}
}

// say is the agent's message. client_composed turns off @path and slash commands.
func say(content []block) object {
	return object{"type": "user", "client_composed": true, "message": object{"role": "user", "content": content}}
}
