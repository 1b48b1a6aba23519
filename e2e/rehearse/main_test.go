// Package rehearse_test checks rehearse, explain and check against the real
// Claude Code, and the facts about its permissions that they rest on.
package rehearse_test

import (
	"testing"

	"example.com/orchestrator/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}
