package claude

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
)

const (
	envToken   = "CLAUDE_CODE_OAUTH_TOKEN"
	envKey     = "ANTHROPIC_API_KEY"
	envBearer  = "ANTHROPIC_AUTH_TOKEN"
	envBaseURL = "ANTHROPIC_BASE_URL"
	envHeaders = "ANTHROPIC_CUSTOM_HEADERS"
	envOAuth   = "CLAUDE_CODE_OAUTH_"
	envKeyFile = "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR"

	// TokenSecret names the secret that holds a subscription's one-year token.
	TokenSecret = "claude-token"
	secretKey   = "anthropic-api-key"

	howToSubscribe = "run claude setup-token and store the token with: orchestrator secret set " + TokenSecret
	howToSetKey    = "store an API key with: orchestrator secret set " + secretKey
)

// A name that ends in _ stands for all that begin with it.
var (
	// credentialNames pay for Claude and for nothing else.
	credentialNames = []string{
		envKey, envBearer, envHeaders, envOAuth, envKeyFile,
		"ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN", "ANTHROPIC_AWS_API_KEY", "AWS_BEARER_TOKEN_BEDROCK",
	}
	// companions go with every credential.
	companions = []string{envBaseURL, envHeaders, "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_GIT_BASH_PATH"}
	modelNames = []string{"ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_", "ANTHROPIC_SMALL_FAST_MODEL", "CLAUDE_CODE_SKIP_"}
	google     = []string{"CLOUD_ML_REGION", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_"}

	// providers are the variables that choose a cloud, each with those that it needs.
	providers = []struct {
		name, label string
		needs       []string
	}{
		{"CLAUDE_CODE_USE_BEDROCK", "Amazon Bedrock", []string{"AWS_", "ANTHROPIC_BEDROCK_"}},
		{"CLAUDE_CODE_USE_MANTLE", "Amazon Bedrock", []string{"AWS_", "ANTHROPIC_BEDROCK_"}},
		{"CLAUDE_CODE_USE_ANTHROPIC_AWS", "Claude on AWS", []string{"AWS_", "ANTHROPIC_AWS_"}},
		{"CLAUDE_CODE_USE_VERTEX", "Google Vertex AI", append([]string{"ANTHROPIC_VERTEX_", "VERTEX_REGION_"}, google...)},
		{"CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "Claude on Google Cloud", append([]string{"ANTHROPIC_GOOGLE_CLOUD_"}, google...)},
		{"CLAUDE_CODE_USE_FOUNDRY", "Microsoft Foundry", []string{"ANTHROPIC_FOUNDRY_", "AZURE_"}},
		{"CLAUDE_CODE_USE_GATEWAY", "a gateway", []string{envBearer}},
	}
)

// ResolveCredential finds the credential for a way of billing. With none given
// it takes the subscription, else the API key, else a provider. The secrets
// claude-token and anthropic-api-key go before env; secret may be nil.
func ResolveCredential(want job.Billing, env []string, secret func(name string) (string, bool)) (Credential, error) {
	if secret == nil {
		secret = func(string) (string, bool) { return "", false }
	}
	if want == "" || want == job.BillingSubscription {
		if c, ok := single(job.BillingSubscription, envToken, TokenSecret, env, secret); ok {
			return c, nil
		}
		if c, ok := storedLogin(env); ok {
			return c, nil
		}
	}
	key, hasKey := single(job.BillingAPIKey, envKey, secretKey, env, secret)
	if hasKey && (want == "" || want == job.BillingAPIKey) {
		return key, nil
	}
	if want == "" || want == job.BillingProvider {
		if c, ok := provider(env); ok {
			return c, nil
		}
		if hasKey && process.Getenv(env, envBaseURL) != "" {
			key.Billing = job.BillingProvider
			return key, nil
		}
	}
	switch want {
	case job.BillingSubscription:
		return Credential{}, errors.New("No Claude subscription login was found. To give one, " + howToSubscribe)
	case job.BillingAPIKey:
		return Credential{}, errors.New("No Anthropic API key was found. Set " + envKey + ", or " + howToSetKey)
	case job.BillingProvider:
		return Credential{}, errors.New("No provider is set up. Set CLAUDE_CODE_USE_BEDROCK, CLAUDE_CODE_USE_VERTEX or CLAUDE_CODE_USE_FOUNDRY, or for a gateway " +
			envBaseURL + " and " + envBearer)
	}
	return Credential{}, errors.New("No Claude login or API key was found. For a subscription, " + howToSubscribe + ". Or " + howToSetKey)
}

// single is a credential that is one value, in a secret or in a variable.
func single(billing job.Billing, variable, name string, env []string, secret func(string) (string, bool)) (Credential, bool) {
	value, _ := secret(name)
	source := "the secret " + name
	if value = strings.TrimSpace(value); value == "" {
		value, source = strings.TrimSpace(process.Getenv(env, variable)), variable
	}
	return credential(billing, source, value, env, variable+"="+value), value != ""
}

func storedLogin(env []string) (Credential, bool) {
	var stored struct {
		Login struct{ AccessToken, RefreshToken string } `json:"claudeAiOauth"`
	}
	dir := configDir(env)
	if dir == "" {
		return Credential{}, false
	}
	data, err := os.ReadFile(filepath.Join(dir, ".credentials.json"))
	if err != nil || json.Unmarshal(data, &stored) != nil || stored.Login.AccessToken == "" {
		return Credential{}, false
	}
	c := credential(job.BillingSubscription, "the login stored by claude", stored.Login.AccessToken+stored.Login.RefreshToken, env)
	c.StoredLogin = true
	c.Secrets = append(c.Secrets, stored.Login.AccessToken)
	if stored.Login.RefreshToken != "" {
		c.Secrets = append(c.Secrets, stored.Login.RefreshToken)
	}
	return c, true
}

func provider(env []string) (Credential, bool) {
	label, names := "the gateway token in "+envBearer, []string{envBearer}
	found := process.Getenv(env, envBearer) != ""
	for _, p := range providers {
		if slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(process.Getenv(env, p.name))) {
			label, names, found = p.label, append([]string{p.name, envBearer}, p.needs...), true
			break
		}
	}
	own := only(env, names)
	slices.Sort(own)
	return credential(job.BillingProvider, label, strings.Join(own, "\x00"), env, append(own, only(env, modelNames)...)...), found
}

func credential(billing job.Billing, source, identity string, env []string, own ...string) Credential {
	sum := sha256.Sum256([]byte(identity + "\x00" + process.Getenv(env, envBaseURL)))
	c := Credential{
		Billing: billing, Source: source, Fingerprint: hex.EncodeToString(sum[:8]),
		Env: process.Merge(only(env, companions), own...),
	}
	for _, entry := range only(c.Env, append([]string{"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AZURE_CLIENT_SECRET"}, credentialNames...)) {
		if _, value, _ := strings.Cut(entry, "="); value != "" {
			c.Secrets = append(c.Secrets, value)
		}
	}
	return c
}

// WithoutCredentials is env less all that pays for Claude.
func WithoutCredentials(env []string) []string { return without(env, credentialNames) }

// withOnly is env with the credential, and with nothing that could pay in its place.
func (c Credential) withOnly(env []string) []string {
	return process.Merge(without(env, payers()), c.Env...)
}

// payers are the variables that give a credential or choose a cloud.
func payers() []string {
	names := slices.Clone(credentialNames)
	for _, p := range providers {
		names = append(names, p.name)
	}
	return names
}

// CredentialPaths lists the files and folders where the CLI keeps logins and keys.
func CredentialPaths(env []string) []string {
	var paths []string
	dirs := []string{configDir(env)}
	if h := Home(env); h != "" {
		dirs = append(dirs, filepath.Join(h, ".claude"))
		paths = append(paths, filepath.Join(h, ".claude.json"), filepath.Join(h, ".claude.json.backup"))
	}
	for _, dir := range slices.Compact(dirs) {
		// Not the whole folder: the CLI has the agent read long tool results from there.
		for _, name := range []string{".credentials.json", ".claude.json", "settings.json", "backups"} {
			if filepath.IsAbs(dir) {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}

// Home is the folder that the CLI takes "~" for.
func Home(env []string) string {
	if runtime.GOOS == "windows" {
		return process.Getenv(env, "USERPROFILE")
	}
	return process.Getenv(env, "HOME")
}

// configDir is the CLI's own folder, or "" if env does not say.
func configDir(env []string) string {
	if dir := process.Getenv(env, "CLAUDE_CONFIG_DIR"); dir != "" {
		return dir
	}
	if h := Home(env); h != "" {
		return filepath.Join(h, ".claude")
	}
	return ""
}

func only(env, names []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return !named(entry, names) })
}

func without(env, names []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return named(entry, names) })
}

func named(entry string, names []string) bool {
	name, _, _ := strings.Cut(entry, "=")
	if runtime.GOOS == "windows" {
		name = strings.ToUpper(name)
	}
	return slices.ContainsFunc(names, func(n string) bool {
		return name == n || strings.HasSuffix(n, "_") && strings.HasPrefix(name, n)
	})
}
