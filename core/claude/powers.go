package claude

import (
	"slices"
	"strings"

	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/job"
)

// TokenSecret names the secret that holds a subscription's one-year token.
const TokenSecret = secretToken

// HasCredential reports whether env holds something that pays for Claude.
func HasCredential(env []string) bool {
	return slices.ContainsFunc(only(env, credentialNames), func(entry string) bool { return !strings.HasPrefix(entry, envHeaders+"=") })
}

// MayEdit reports whether an agent has any way to change the files in its folder.
func MayEdit(a *job.Agent) bool {
	if a.Access == job.AccessEdit || !slices.Contains([]string{"", "dontAsk", "default", "plan"}, a.PermissionMode) {
		return true
	}
	return slices.ContainsFunc(slices.Concat(a.Allow, a.Tools), func(s string) bool {
		r, err := rule.Parse(s)
		return err != nil || slices.Contains([]string{"Bash", "PowerShell", "Edit", "Write", "NotebookEdit"}, r.Tool)
	})
}
