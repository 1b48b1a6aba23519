package rehearse

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/job"
)

func TestASlipInACallIsNotJudged(t *testing.T) {
	dir := t.TempDir()
	servers := filepath.Join(dir, "mcp.json")
	if err := os.WriteFile(servers, []byte(`{"mcpServers": {"github": {"command": "x"}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	j := &Job{dir: dir, request: claude.Request{Dir: dir, Agent: &job.Agent{MCPConfig: servers}}}
	for call, valid := range map[string]bool{
		"Read($HOME/a)": false, "Read(%USERPROFILE%/a)": false, "Read(~root/a)": false, `Write("/etc/a")`: false, "mcp__gihtub__merge": false,
		"Read(~/a)": true, "Read(./$a)": true, "Read(routes/$id.tsx)": true, "mcp__github__merge": true, "mcp__postgres__query": true,
	} {
		if _, err := j.Parse(call); (err == nil) != valid {
			t.Errorf("%s: got the error %v, want valid = %v", call, err, valid)
		}
	}
}
