package claude

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
)

// fed is the outcome of a CLI that printed the pieces and exited.
func fed(pieces ...[]byte) (Outcome, *lines) {
	a := newAttempt(&Request{Agent: &job.Agent{Budget: job.Dollar}, Budget: job.Dollar}, false)
	a.after(linger, func() {})
	stdout := &lines{limit: MaxLine, line: a.read, tooLong: func() { a.locked(a.lineTooLong) }}
	for _, piece := range pieces {
		_, _ = stdout.Write(piece)
	}
	return a.ended(process.Exit{}, stdout), stdout
}

func TestLongLineIsDropped(t *testing.T) {
	t.Parallel()
	o, stdout := fed(slices.Repeat([][]byte{bytes.Repeat([]byte("x"), 1<<20)}, 1000)...)
	equal(t, "reason", o.Reason, job.ReasonBadOutput)
	equal(t, "bytes kept", cap(stdout.partial), 0)
}

func FuzzLines(f *testing.F) {
	f.Add("one\n\nthree is too long\nfour", uint8(3))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		const limit = 8
		var got, want []string
		l := &lines{limit: limit, tooLong: func() { got = append(got, "too long a line") }, line: func(b []byte) { got = append(got, string(b)) }}
		for piece := range slices.Chunk([]byte(text), int(size)+1) {
			_, _ = l.Write(piece)
		}
		l.flush()
		for line := range strings.Lines(text) {
			if line = strings.TrimSuffix(line, "\n"); len(line) > limit {
				line = "too long a line"
			}
			want = append(want, line)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func FuzzStream(f *testing.F) {
	for _, name := range []string{"answer", "denied", "usage_limit", "mcp_invalid"} {
		tape := claudetest.Recorded(name).Replace("{mode}", "dontAsk").Replace("{key}", "none")
		f.Add([]byte(strings.Join(tape, "\n")))
	}
	f.Add([]byte(`{"type":"result","subtype":"success","result":"x","num_turns":1,"total_cost_usd":-1}`))
	f.Add([]byte(`{"type":"result","subtype":"error_max_structured_output_retries","is_error":true}`))
	f.Add([]byte(`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Glob","input":{"pattern":"/"}}]}}
{"type":"system","subtype":"permission_denied","tool_use_id":"1","message":"no"}`))
	f.Fuzz(func(t *testing.T, stream []byte) {
		o, _ := fed(stream)
		switch {
		case o.Cost < 0:
			t.Errorf("cost is %s", o.Cost)
		case o.Status == job.Succeeded:
			if strings.TrimSpace(o.Result) == "" || len(o.Denials) > 0 {
				t.Errorf("success without evidence: %+v", o)
			}
		case o.Reason == "" || o.Message == "" || o.Remedy == "":
			t.Errorf("incomplete verdict: %+v", o.Verdict)
		}
	})
}
