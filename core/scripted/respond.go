package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
)

type object = map[string]any

// signature stands for the one that the API puts on thinking.
const signature = "c2NyaXB0ZWQ="

// Errors of writing are dropped throughout: they mean that the client hung up.

func refuse(w http.ResponseWriter, e *Error) {
	w.WriteHeader(e.Status)
	_ = json.NewEncoder(w).Encode(e.object())
}

func (e *Error) object() object {
	return object{"type": "error", "error": object{"type": e.Type, "message": e.Message}}
}

func whole(w http.ResponseWriter, gone <-chan struct{}, id string, step Step) {
	if !step.HoldEnd.pass(gone) {
		return
	}
	if step.Error != nil {
		refuse(w, &Error{http.StatusInternalServerError, step.Error.Type, step.Error.Message})
		return
	}
	content := make([]object, len(step.Blocks))
	for i, b := range step.Blocks {
		content[i], _, _ = b.forms(id, i)
	}
	m := message(id, step.Model, step.Usage)
	m["content"], m["stop_reason"] = content, step.Stop
	_ = json.NewEncoder(w).Encode(m)
}

func stream(w http.ResponseWriter, gone <-chan struct{}, id string, step Step) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(kind string, event object) {
		event["type"] = kind
		data, _ := json.Marshal(event)
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, data)
		_ = http.NewResponseController(w).Flush()
	}
	// Like the real API, it gives the true count of output only at the end.
	opening := step.Usage
	opening.Output = 1
	send("message_start", object{"message": message(id, step.Model, opening)})
	for i, b := range step.Blocks {
		_, start, deltas := b.forms(id, i)
		send("content_block_start", object{"index": i, "content_block": start})
		for _, delta := range deltas {
			send("content_block_delta", object{"index": i, "delta": delta})
		}
		send("content_block_stop", object{"index": i})
	}
	if !step.HoldEnd.pass(gone) {
		return
	}
	if step.Error != nil {
		send("error", step.Error.object())
		return
	}
	send("message_delta", object{"delta": object{"stop_reason": step.Stop, "stop_sequence": nil}, "usage": counts(step.Usage)})
	send("message_stop", object{})
}

func message(id, model string, u Usage) object {
	usage := counts(u)
	usage["service_tier"] = "standard"
	usage["cache_creation"] = object{"ephemeral_5m_input_tokens": u.CacheWrite, "ephemeral_1h_input_tokens": u.CacheWriteHour}
	return object{
		"id": "msg_" + id, "type": "message", "role": "assistant", "model": model,
		"content": []object{}, "stop_reason": nil, "stop_sequence": nil, "usage": usage,
	}
}

func counts(u Usage) object {
	return object{
		"input_tokens": u.Input, "output_tokens": u.Output,
		"cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite + u.CacheWriteHour,
	}
}

// forms gives the block whole, and as a stream opens it and fills it.
func (b Block) forms(message string, index int) (whole, start object, deltas []object) {
	switch {
	case b.Tool != "":
		id := fmt.Sprintf("toolu_%s_%d", message, index)
		if b.Input == nil {
			b.Input = json.RawMessage("{}")
		}
		return object{"type": "tool_use", "id": id, "name": b.Tool, "input": b.Input},
			object{"type": "tool_use", "id": id, "name": b.Tool, "input": object{}},
			[]object{{"type": "input_json_delta", "partial_json": string(b.Input)}}
	case b.Thinking != "":
		return object{"type": "thinking", "thinking": b.Thinking, "signature": signature},
			object{"type": "thinking", "thinking": "", "signature": ""},
			[]object{{"type": "thinking_delta", "thinking": b.Thinking}, {"type": "signature_delta", "signature": signature}}
	}
	return object{"type": "text", "text": b.Text}, object{"type": "text", "text": ""},
		[]object{{"type": "text_delta", "text": b.Text}}
}
