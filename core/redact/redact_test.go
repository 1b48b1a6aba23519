package redact_test

import (
	"encoding/json"
	"strings"
	"testing"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/redact"
)

func TestACommandIsNamedByItsPlaceOrItsDigest(t *testing.T) {
	long := `curl -H "Token: hunter2" <url> ` + strings.Repeat("x", 99)
	j := &job.Job{After: []job.Step{{Plugin: "git", Action: "publish"}, {Command: job.Command{Line: long}}}}
	r := job.Run{Steps: []job.StepRecord{{Name: "git.publish"}, {Name: long}, {Name: "echo hunter2", Message: "The step `echo hunter2` failed."}}}
	was := r
	names := redact.Steps(j, &r)
	names.Run(&r)
	once, _ := json.Marshal(r)
	if r.Steps[0].Name != "git.publish" || r.Steps[1].Name != "after[2]" || !strings.Contains(r.Steps[2].Message, r.Steps[2].Name) || strings.Contains(string(once), "hunter2") {
		t.Errorf("steps: %+v", r.Steps)
	}
	if was.Steps[1].Name != long {
		t.Error("the runner's own steps were changed")
	}
	redact.Steps(j, &r).Run(&r)
	if twice, _ := json.Marshal(r); string(twice) != string(once) {
		t.Errorf("a second time changed it: %s", twice)
	}
	input, _ := json.MarshalIndent(was, "", "  ")
	if hidden := names.JSON(string(input)); strings.Contains(hidden, "hunter2") || !json.Valid([]byte(hidden)) {
		t.Errorf("a follower's input: %s", hidden)
	}
	line, _ := json.Marshal(job.Entry{Text: "after: `echo hunter2`"})
	if hidden := names.Log(line); len(hidden) != len(line) || strings.Contains(string(hidden), "hunter2") || !json.Valid(hidden) {
		t.Errorf("a log's line: %s", hidden)
	}
}

func TestASettingIsHiddenUnlessKnownToBePlain(t *testing.T) {
	hidden := redact.Settings(map[string]string{"timeout": `"5m"`, "command": "a", "new_key": "b"})
	if hidden["timeout"] != `"5m"` || !strings.HasPrefix(hidden["command"], "sha256:") || !strings.HasPrefix(hidden["new_key"], "sha256:") || hidden["command"] == hidden["new_key"] {
		t.Error(hidden)
	}
}
