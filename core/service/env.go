package service

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/orchestrator/core/text"
)

// recordable picks the variables that decide whether what works in a terminal
// works in the service, and names those left out for holding a credential.
func recordable(environ []string) (env, withheld []string) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if value == "" {
			continue
		}
		switch strings.ToUpper(name) {
		case "PATH", "PATHEXT", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "NO_PROXY", "SSL_CERT_DIR",
			"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
			"AWS_PROFILE", "AWS_REGION", "CLOUD_ML_REGION", "ANTHROPIC_VERTEX_PROJECT_ID":
			env = append(env, entry)
		case "HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
			"CLAUDE_CONFIG_DIR", "CLAUDE_CODE_GIT_BASH_PATH",
			"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO":
			if path, err := filepath.Abs(value); err == nil {
				value = path
			}
			env = append(env, name+"="+value)
		case "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "ANTHROPIC_BASE_URL":
			if strings.Contains(value, "@") {
				withheld = append(withheld, name)
			} else {
				env = append(env, entry)
			}
		case "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN",
			"AWS_SECRET_ACCESS_KEY", "AWS_BEARER_TOKEN_BEDROCK":
			withheld = append(withheld, name)
		}
	}
	slices.Sort(env)
	slices.Sort(withheld)
	return env, withheld
}

// withheldNote tells how to give the daemon a credential that was not recorded.
func withheldNote(name, otherwise string) string {
	fix := otherwise
	switch name {
	case "CLAUDE_CODE_OAUTH_TOKEN":
		fix = "run: orchestrator secret set claude-token"
	case "ANTHROPIC_API_KEY":
		fix = "run: orchestrator secret set anthropic-api-key"
	}
	return fmt.Sprintf("%s holds a credential, so it was not recorded. If the daemon needs it, %s", name, fix)
}

// assignment matches NAME=value, with optional quotes and a comment. There are
// no escapes, so a Windows path means what it says.
var assignment = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:export\s+)?([^\s=]+)\s*=(?:\s*"(.*?)"|\s*'(.*?)'|(.*?))(?:\s+#.*)?$`)
})

// LoadEnv sets the variables in a file of NAME=value lines, or none of them if
// a line is wrong. Nothing in a value is expanded.
func LoadEnv(path string) error {
	content, err := text.ReadFile(path, 1<<20)
	if err != nil {
		return fmt.Errorf("cannot read the environment in %s: %w", path, err)
	}
	var sets [][2]string
	for i, line := range strings.Split(content, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		parts := assignment().FindStringSubmatch(line)
		if parts == nil {
			return fmt.Errorf("%s:%d: write NAME=value", path, i+1)
		}
		sets = append(sets, [2]string{parts[1], parts[2] + parts[3] + strings.TrimSpace(parts[4])})
	}
	for _, set := range sets {
		err = errors.Join(err, os.Setenv(set[0], set[1]))
	}
	return err
}
