package claude

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/text"
)

// Each check here compares what the CLI reports with what it was asked for,
// and gives nil if they agree or if the CLI did not say.

const overridden = "Look for a setting that overrides the job: Claude Code's managed settings or, with trust_project, the repository's .claude folder."

// checkAccount is the billing lock.
func (r *Request) checkAccount(reported *account) *job.Verdict {
	if reported == nil {
		return nil
	}
	cloud := reported.Provider != "" && reported.Provider != "firstParty"
	bearer := reported.TokenSource == envBearer || reported.TokenSource == "apiKeyHelper"
	switch {
	case r.Credential.Billing == job.BillingProvider:
		if cloud {
			return nil
		}
		if reported.TokenSource == "claude.ai" && reported.APIKeySource == "" {
			return r.wrongBill("the stored login")
		}
	case cloud:
		return r.wrongBill(reported.Provider)
	case bearer:
		return r.wrongBill(reported.TokenSource)
	}
	return r.checkKeySource(cmp.Or(reported.APIKeySource, "none"))
}

func (r *Request) checkKeySource(source string) *job.Verdict {
	want := "none"
	if process.Getenv(r.Credential.Env, envKey) != "" {
		want = envKey
	}
	switch source {
	case "", want:
		return nil
	case "none":
		return r.wrongBill("a login in place of the key")
	}
	return r.wrongBill("the API key from " + source)
}

// checkProject finds a credential or an endpoint that a trusted project puts in
// place of the job's. The account does not show it: both keys are ANTHROPIC_API_KEY.
func (r *Request) checkProject(sources []source) *job.Verdict {
	files := map[string]string{"projectSettings": ".claude/settings.json", "localSettings": ".claude/settings.local.json"}
	own, guarded := r.env(), credentialNames
	if process.Getenv(own, envBaseURL) == "" { // Else our settings beat the project's.
		guarded = append([]string{envBaseURL}, guarded...)
	}
	for _, s := range sources {
		for _, name := range slices.Sorted(maps.Keys(s.Settings.Env)) {
			if files[s.Name] != "" && named(name, guarded) && s.Settings.Env[name] != process.Getenv(own, name) {
				return new(job.Fail(job.ReasonStartFailed, "The repository's %s sets %s, which would change who is billed, so Claude Code was stopped.", files[s.Name], text.Line(name, 100)).
					Fix("Remove it there, or turn off trust_project. If it is meant, give it the same value in the env of %s.", r.table()))
			}
		}
	}
	return nil
}

// wrongBill is not auth, which would hold every job on a credential that was never tried.
func (r *Request) wrongBill(used string) *job.Verdict {
	return new(job.Fail(job.ReasonStartFailed, "The job's billing is %s, but Claude Code was about to use %s, so it was stopped.",
		r.Credential.Billing, text.Line(used, 100)).Fix(overridden))
}

func (r *Request) checkMode(mode string) *job.Verdict {
	if mode == "" || mode == r.mode() || mode == "default" && r.mode() == "manual" {
		return nil
	}
	return new(job.Fail(job.ReasonStartFailed, "Claude Code started in permission mode %s, not %s, so it was stopped.", text.Line(mode, 50), r.mode()).
		Fix("Check that the model and the account offer that mode. %s", overridden))
}

// checkRules makes sure of the deny rules, since the CLI drops settings that it does not like without a word.
func (r *Request) checkRules(written settings, loaded *settings) *job.Verdict {
	if loaded == nil {
		return nil
	}
	held := map[string]bool{}
	for _, denied := range loaded.Permissions.Deny {
		held[denied] = true
	}
	for _, denied := range written.Permissions.Deny {
		if !held[denied] {
			return new(job.Fail(job.ReasonStartFailed, "Claude Code did not accept the deny rule %s, so it was stopped.", text.Line(denied, 200)).
				Fix("Correct the rule if it is one of those in %s. %s", r.table(), overridden))
		}
	}
	return nil
}

func (r *Request) checkTools(reported []string) *job.Verdict {
	asked := r.tools()
	if reported == nil || slices.Contains(asked, "default") {
		return nil
	}
	var given, extra []string
	for _, name := range reported {
		name = rule.Canonical(name)
		given = append(given, name)
		expected := slices.Contains(asked, name) || name == outputTool && len(r.Agent.Schema) > 0 ||
			r.Agent.MCPConfig != "" && (rule.Rule{Tool: name}).MCP()
		if !expected {
			extra = append(extra, name)
		}
	}
	if len(extra) > 0 {
		return new(job.Fail(job.ReasonStartFailed, "Claude Code offered the agent tools that the job does not give it (%s), so it was stopped.",
			text.Line(strings.Join(extra, ", "), 200)).Fix("If they are wanted, add them to allow in %s. %s", r.table(), overridden))
	}
	for _, name := range asked {
		switch {
		case slices.Contains(given, name) || r.withheld(name):
		case !slices.Contains(rule.Tools(), name):
			v := job.Fail(job.ReasonStartFailed, "Claude Code has no tool named %s.", name).Fix("Correct the name in %s.", r.table())
			if near := text.Suggest(name, rule.Tools()); near != "" {
				v = v.Fix("In %s, did you mean %s?", r.table(), near)
			}
			return &v
		// The other built-in tools come and go with the version and the login, and bare has only a few.
		case !r.Agent.Bare && !r.Agent.TrustProject && slices.Contains([]string{"Read", "Grep", "Glob", "Edit", "Write", "Bash", "Agent"}, name):
			return new(job.Fail(job.ReasonStartFailed, "Claude Code did not give the agent its %s tool, so it was stopped.", name).
				Fix("On Windows, Bash needs Git for Windows. %s", overridden))
		}
	}
	return nil
}
