package claude

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"time"

	"example.com/orchestrator/core/claude/price"
)

// recall tells the meter how long the conversation to resume is, since the
// first request pays for all of it. A transcript that cannot be read tells nothing.
func (a *attempt) recall() {
	for _, path := range transcripts(a.r.env(), []string{a.r.Session}) {
		if filepath.Ext(path) != ".jsonl" {
			continue
		}
		if f, err := os.Open(path); err == nil {
			_, _ = io.Copy(&lines{limit: MaxLine, line: a.recallLine, tooLong: func() {}}, f)
			f.Close()
		}
	}
	if a.r.Fork {
		// Another run's folder, rules or model may differ, and then nothing is cached.
		a.meter.cachedUntil = time.Time{}
	}
}

func (a *attempt) recallLine(line []byte) {
	var entry struct {
		Type, Subtype string
		Timestamp     time.Time
		Message       message
	}
	_ = json.Unmarshal(line, &entry) // A line that a kill cut short stays empty.
	switch used := entry.Message.Usage.over(price.Usage{}); {
	case entry.Subtype == "compact_boundary":
		a.meter.context, a.meter.cachedUntil, a.gate.input[mainThread] = price.Usage{Input: systemTokens}, time.Time{}, 0
	case entry.Type == "assistant" && used.Prompt() > 0:
		a.meter.cached(used, entry.Timestamp)
		a.gate.input[mainThread] = 0
	case entry.Type == "user":
		for _, b := range entry.Message.Content {
			var result blocks
			_ = json.Unmarshal(b.Content, &result) // Only a tool's result has any.
			a.gate.input[mainThread] += len(b.Text) + len(result.text())
		}
	}
}
