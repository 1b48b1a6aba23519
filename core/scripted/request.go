package scripted

import (
	"encoding/json"
	"net/http"
	"strings"

	"example.com/orchestrator/core/job"
)

// Request is the record of one call of the Messages API.
type Request struct {
	// Number counts the server's requests from 1.
	Number int `json:"-"`
	// APIKey and Bearer are the credentials in Header.
	APIKey, Bearer string      `json:"-"`
	Header         http.Header `json:"-"`
	Body           []byte      `json:"-"`
	// Cost is the list price of the response that was asked for, in full even
	// if the client hung up. An HTTP error is free.
	Cost job.Money `json:"-"`

	Model     string    `json:"model"`
	MaxTokens int       `json:"max_tokens"`
	Stream    bool      `json:"stream"`
	System    Content   `json:"system"`
	Messages  []Message `json:"messages"`
	Tools     []struct {
		Name string `json:"name"`
	} `json:"tools"`
}

// Message is one turn of the conversation so far.
type Message struct {
	Role    string  `json:"role"`
	Content Content `json:"content"`
}

// Content is the parts of a message. The API also takes a string, which reads as one part.
type Content []Part

// Part is text, a tool call or a tool's result.
type Part struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// ID, Name and Input are those of a tool_use.
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
	// ToolUseID, Content and IsError are those of a tool_result.
	ToolUseID string  `json:"tool_use_id"`
	Content   Content `json:"content"`
	IsError   bool    `json:"is_error"`
}

// UnmarshalJSON reads a string or a list of parts.
func (c *Content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = Content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	return json.Unmarshal(data, (*[]Part)(c))
}

// String is all the text, that of tools' results too.
func (c Content) String() string {
	texts := make([]string, len(c))
	for i, p := range c {
		texts[i] = p.Text + p.Content.String()
	}
	return strings.Join(texts, "\n")
}

// Text is everything that the model was given to read.
func (r Request) Text() string {
	texts := []string{r.System.String()}
	for _, m := range r.Messages {
		texts = append(texts, m.Content.String())
	}
	return strings.Join(texts, "\n")
}

// ToolNames lists the tools that the model was offered, without the
// placeholder that Claude Code adds and that cannot be called.
func (r Request) ToolNames() []string {
	var names []string
	for _, t := range r.Tools {
		if t.Name != "DeferredToolPlaceholder" {
			names = append(names, t.Name)
		}
	}
	return names
}

// ToolResult is what came of a tool call.
type ToolResult struct {
	ID, Tool string
	Input    json.RawMessage
	Text     string
	IsError  bool
}

// ToolResults lists the conversation's answered tool calls, in the order they were made.
func (r Request) ToolResults() []ToolResult {
	var calls []Part
	answers := map[string]Part{}
	for _, m := range r.Messages {
		for _, p := range m.Content {
			switch p.Type {
			case "tool_use":
				calls = append(calls, p)
			case "tool_result":
				answers[p.ToolUseID] = p
			}
		}
	}
	var results []ToolResult
	for _, call := range calls {
		if answer, ok := answers[call.ID]; ok {
			results = append(results, ToolResult{call.ID, call.Name, call.Input, answer.Content.String(), answer.IsError})
		}
	}
	return results
}
