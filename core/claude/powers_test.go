package claude

import (
	"testing"

	"example.com/orchestrator/core/job"
)

func TestMayEdit(t *testing.T) {
	for name, c := range map[string]struct {
		agent job.Agent
		want  bool
	}{
		"reads":               {job.Agent{Allow: []string{"WebSearch", "Agent"}}, false},
		"edits":               {job.Agent{Access: job.AccessEdit}, true},
		"has a shell":         {job.Agent{Allow: []string{"Bash(ls)"}}, true},
		"has Monitor":         {job.Agent{Allow: []string{"Monitor"}}, true},
		"has all tools":       {job.Agent{Tools: []string{"default"}}, true},
		"lacks the tools":     {job.Agent{Access: job.AccessEdit, Tools: []string{"Read"}, PermissionMode: "acceptEdits"}, false},
		"is denied its shell": {job.Agent{Allow: []string{"Bash(ls)"}, Deny: []string{"Bash"}}, false},
		"has any MCP tool":    {job.Agent{MCPConfig: "mcp.json", PermissionMode: "bypassPermissions"}, true},
	} {
		equal(t, "an agent that "+name, MayEdit(&c.agent), c.want)
	}
}

func TestEveryCredentialHasItsBilling(t *testing.T) {
	for _, name := range payers() {
		equal(t, name+" pays", BilledTo(name, "Authorization: x") != "", true)
	}
	equal(t, "the token", BilledTo(envToken, ""), job.BillingSubscription)
	equal(t, "a key in a header", BilledTo(envHeaders, "A: b\nX-Api-Key: c"), job.BillingAPIKey)
	equal(t, "another header", BilledTo(envHeaders, "A: b"), "")
	equal(t, "the endpoint", BilledTo(envBaseURL, ""), "")
}
