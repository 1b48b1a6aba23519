package config

import (
	"strconv"
	"strings"
	"time"

	"example.com/orchestrator/core/job"
)

// billedTo says which way of paying a variable gives or selects, if any.
func billedTo(name string) job.Billing {
	switch name = strings.ToUpper(name); name {
	case "ANTHROPIC_API_KEY", "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR":
		return job.BillingAPIKey
	case "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_OAUTH_REFRESH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR":
		return job.BillingSubscription
	case "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK",
		"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY":
		return job.BillingProvider
	}
	return ""
}

// timerNames are the variables that bound how long the CLI may wait in silence.
func timerNames() []string {
	return []string{"BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS", "API_TIMEOUT_MS", "MCP_TIMEOUT", "MCP_TOOL_TIMEOUT", "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS"}
}

// timer is the value of one of timerNames, or 0 if the file does not show it.
func timer(j *job.Job, name string) time.Duration {
	ms, err := strconv.ParseUint(strings.TrimSpace(j.Env[name].Text), 10, 40)
	if err != nil {
		return 0
	}
	return time.Duration(ms) * time.Millisecond
}

const (
	// cliLongestCall is the CLI's own limit on a shell command and on a request.
	cliLongestCall = 10 * time.Minute
	// cliSilentRetry is how long it waits, printing nothing, on a stalled response.
	cliSilentRetry = 5 * time.Minute
)

// longestSilence is how long a healthy agent may print nothing, given floor
// and the job's own timers.
func longestSilence(j *job.Job, floor time.Duration) time.Duration {
	longest := max(floor, j.Agent.BashTimeout)
	for _, name := range timerNames() {
		longest = max(longest, timer(j, name))
	}
	return longest
}

func defaultIdle(j *job.Job) time.Duration {
	for _, name := range timerNames() {
		// A timer that is looked up could be of any length, so timeout alone rules.
		if j.Env[name].Indirect() {
			return 0
		}
	}
	return longestSilence(j, cliLongestCall) + time.Minute
}
