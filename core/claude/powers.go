package claude

import (
	"slices"
	"strings"

	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/job"
)

// HasCredential reports whether env holds something that pays for Claude.
func HasCredential(env []string) bool {
	return slices.ContainsFunc(only(env, credentialNames), func(entry string) bool { return !strings.HasPrefix(entry, envHeaders+"=") })
}

// BilledTo says which way of paying a variable gives or selects, if any.
func BilledTo(name, value string) job.Billing {
	switch name = strings.ToUpper(name); {
	case name == envHeaders:
		for line := range strings.Lines(strings.ToLower(value)) {
			switch header, _, _ := strings.Cut(line, ":"); strings.TrimSpace(header) {
			case "x-api-key":
				return job.BillingAPIKey
			case "authorization":
				return job.BillingProvider
			}
		}
	case name == envKey || name == envKeyFile:
		return job.BillingAPIKey
	case strings.HasPrefix(name, envOAuth):
		return job.BillingSubscription
	case named(name, payers()):
		return job.BillingProvider
	}
	return ""
}

// MayEdit reports whether an agent has a built-in tool that can change the
// files in its folder, or MCP tools that no rule has to allow.
func MayEdit(a *job.Agent) bool {
	r := Request{Agent: a}
	return slices.ContainsFunc(r.tools(), func(tool string) bool { return (&call{tool: tool}).changes() && !r.withheld(tool) }) ||
		a.MCPConfig != "" && (r.mode() == "auto" || r.mode() == "bypassPermissions")
}

// HasShell reports whether an agent has a tool that runs commands.
func HasShell(a *job.Agent) bool {
	r := Request{Agent: a}
	return slices.ContainsFunc(r.tools(), func(tool string) bool { return rule.Shell(tool) && !r.withheld(tool) })
}
