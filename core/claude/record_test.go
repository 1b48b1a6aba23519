package claude

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/orchestrator/core/claude/claudetest"
)

var record = flag.Bool("record", false, "write claudetest's recordings from the real CLI (needs sh)")

// record puts tee between the trial and the CLI. The function that it returns saves the tape.
func (x *trial) record(name string) (save func()) {
	dir := x.t.TempDir()
	raw := filepath.Join(dir, "stdout")
	x.CLI.Path = claudetest.Write(x.t, dir, "claude", fmt.Sprintf("#!/bin/sh\n'%s' \"$@\" | tee '%s'\n", x.CLI.Path, raw))
	if err := os.Chmod(x.CLI.Path, 0o700); err != nil {
		x.t.Fatal(err)
	}
	return func() {
		data, err := os.ReadFile(raw)
		if err != nil {
			x.t.Fatal(err)
		}
		// All of a test's temporary folders share one parent.
		scrubbed := strings.ReplaceAll(string(data), filepath.Dir(x.Dir), "/work")
		scrubbed = strings.ReplaceAll(scrubbed, fmt.Sprint(resets.Unix()), `"{resets}"`)
		var tape strings.Builder
		for line := range strings.Lines(scrubbed) {
			var e object
			if err := json.Unmarshal([]byte(line), &e); err != nil {
				x.t.Fatal(err)
			}
			if scrub(e) {
				_ = json.NewEncoder(&tape).Encode(e)
			}
		}
		claudetest.Write(x.t, "claudetest/recordings", name+".jsonl", tape.String())
	}
}

// scrub removes what tells of the machine or only adds bulk, puts in the
// placeholders, and reports whether the event is to be kept.
func scrub(e object) bool {
	keep := func(o object, names ...string) {
		maps.DeleteFunc(o, func(name string, _ any) bool { return !slices.Contains(names, name) })
	}
	for _, name := range []string{"uuid", "timestamp", "subagent_stats"} {
		delete(e, name)
	}
	if e["session_id"] != nil {
		e["session_id"] = "{session}"
	}
	if e["subtype"] == "init" {
		keep(e, "type", "subtype", "session_id", "model", "claude_code_version", "mcp_servers", "mcp_server_errors")
		e["tools"], e["permissionMode"], e["apiKeySource"] = "{tools}", "{mode}", "{key}"
	}
	if request, ok := e["request"].(object); ok {
		keep(request["input"].(object), "hook_event_name", "agent_id")
	}
	response, _ := e["response"].(object)
	if response["request_id"] == idInitialize {
		body := response["response"].(object)
		keep(body, "claude_code_version", "hooks_applied")
		body["account"], body["current_permission_mode"] = "{account}", "{mode}"
	}
	return response["request_id"] != idSettings
}
