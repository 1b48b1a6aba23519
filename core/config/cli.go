package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// checkModel gives Anthropic's names their letter case. A provider's own names
// for its deployments keep theirs.
func checkModel(l *loader, s string) (string, error) {
	s, err := checkWord(l, s)
	if strings.HasSuffix(s, ".") || strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII }) {
		return "", fmt.Errorf(`%s is not a model's name; write one in plain letters with no full stop, such as "haiku"`, text.TOMLString(s))
	}
	lower := strings.ToLower(s)
	if alias, _, _ := strings.Cut(lower, "["); strings.HasPrefix(lower, "claude-") || slices.Contains([]string{"haiku", "sonnet", "opus", "fable"}, alias) {
		return lower, err
	}
	return s, err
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
