// Package claudetest lets tests run agents: with the real Claude Code against
// the scripted API, or with a stand-in that replays what the real one said.
package claudetest

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/orchestrator/core/scripted"
)

// Key is the made-up API key in Env.
const Key = "sk-ant-made-up-for-tests"

// Real returns the path of the real CLI, from $ORCHESTRATOR_TEST_CLAUDE.
// Without one it skips the test, or fails it where CI is to run everything.
func Real(t testing.TB) string {
	t.Helper()
	path := os.Getenv("ORCHESTRATOR_TEST_CLAUDE")
	if path != "" {
		return path
	}
	if os.Getenv("CI") != "" && os.Getenv("ORCHESTRATOR_TEST_ALL") == "1" {
		t.Fatal("ORCHESTRATOR_TEST_CLAUDE must name the claude program")
	}
	t.Skip("set ORCHESTRATOR_TEST_CLAUDE to the claude program to run this test")
	return ""
}

// Env is a whole environment for the CLI: a throwaway home, a made-up key and the API at apiURL.
func Env(t testing.TB, apiURL string) []string {
	t.Helper()
	return scripted.Env(t.TempDir(), apiURL, Key)
}

// API starts the scripted API for the length of the test.
func API(t testing.TB, steps ...scripted.Step) *scripted.Server {
	t.Helper()
	api, err := scripted.Start(steps...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(api.Close)
	return api
}

// Write makes a file with its folders, and returns its path.
func Write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
