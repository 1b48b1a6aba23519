package claude

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
)

func TestResolveCredential(t *testing.T) {
	t.Parallel()
	const key, login, url = envKey + "=key", envToken + "=token", envBaseURL + "=http://gateway.test"
	bedrock := []string{"AWS_REGION=eu", "AWS_SECRET_ACCESS_KEY=aws", "CLAUDE_CODE_USE_BEDROCK=1"}
	for name, c := range map[string]struct {
		want, billing job.Billing
		env, passed   []string
		secret        string
	}{
		"subscription first": {"", job.BillingSubscription, []string{key, login, url, "AWS_REGION=eu"}, []string{url, login}, ""},
		"then the key":       {"", job.BillingAPIKey, []string{key}, []string{key}, ""},
		"key by choice":      {job.BillingAPIKey, job.BillingAPIKey, []string{key, login}, []string{key}, ""},
		"secret first":       {job.BillingAPIKey, job.BillingAPIKey, []string{key}, []string{envKey + "=stored"}, secretKey},
		"cloud":              {job.BillingProvider, job.BillingProvider, append([]string{key, "AZURE_X=1"}, bedrock...), bedrock, ""},
		"gateway with a key": {job.BillingProvider, job.BillingProvider, []string{key, url}, []string{key, url}, ""},
		"lost login":         {job.BillingSubscription, "", []string{key}, nil, secretKey},
		"no provider":        {job.BillingProvider, "", []string{key}, nil, ""},
		"nothing":            {"", "", []string{envKey + "="}, nil, ""},
	} {
		got, err := ResolveCredential(c.want, c.env, func(name string) (string, bool) {
			return map[string]string{c.secret: "stored\r\n"}[name], name == c.secret
		})
		equal(t, name+": billing", got.Billing, c.billing)
		equal(t, name+": failed", err != nil, c.billing == "")
		equal(t, name+": env", strings.Join(slices.Sorted(slices.Values(got.Env)), " "), strings.Join(c.passed, " "))
		equal(t, name+": secrets", len(got.Secrets), min(len(c.passed), 1))
	}
}

func TestStoredLogin(t *testing.T) {
	t.Parallel()
	env := claudetest.Env(t, "http://127.0.0.1:1")
	fingerprint := func(token string) string {
		path := claudetest.Write(t, configDir(env), ".credentials.json", `{"claudeAiOauth":{"accessToken":"`+token+`"}}`)
		c, err := ResolveCredential("", env, nil)
		equal(t, "stored login", err == nil && c.StoredLogin && slices.Contains(c.Secrets, token), true)
		equal(t, "protected", slices.Contains(CredentialPaths(env), path), true)
		return c.Fingerprint
	}
	first := fingerprint("one")
	equal(t, "same", fingerprint("one"), first)
	equal(t, "changed", fingerprint("two") != first, true)
}

func TestWithoutCredentials(t *testing.T) {
	t.Parallel()
	env := []string{"AWS_SECRET_ACCESS_KEY=for-backups", envKey + "=k", envToken + "=t", envBearer + "=b", "PATH=/bin"}
	equal(t, "env", strings.Join(WithoutCredentials(env), " "), "AWS_SECRET_ACCESS_KEY=for-backups PATH=/bin")
}

func TestFind(t *testing.T) {
	t.Parallel()
	path := claudetest.StandIn(t, finished)
	env := append(without(claudetest.Env(t, ""), []string{"PATH"}), "PATH="+filepath.Dir(path))
	cli, err := Find(t.Context(), pool, "", env)
	equal(t, "error", err, nil)
	equal(t, "CLI", cli.Version == claudetest.Version && strings.EqualFold(cli.Path, path), true)
	_, err = Find(t.Context(), pool, path+"-gone", env)
	holds(t, err.Error(), howToInstall)
	equal(t, "old", tooOld("2.1.99") && tooOld("1.9.999") && !tooOld("2.10.0-beta") && !tooOld(MinVersion), true)
}

func TestFindTheRealOne(t *testing.T) {
	t.Parallel()
	cli, err := Find(t.Context(), pool, claudetest.Real(t), claudetest.Env(t, "http://127.0.0.1:1"))
	equal(t, "error", err, nil)
	equal(t, "version", cli.Version, claudetest.Version)
}

func TestBatchFileIsPassedOver(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	batch := claudetest.Write(t, dir, "claude.cmd", "")
	_, err := native(batch)
	holds(t, err.Error(), "claude.exe")
	exe := claudetest.Write(t, dir, "node_modules/@anthropic-ai/claude-code/bin/claude.exe", "")
	got, _ := native(batch)
	equal(t, "program", got, exe)
}
