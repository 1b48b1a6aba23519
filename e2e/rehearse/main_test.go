// Package rehearse_test checks rehearse, explain and check against the real
// Claude Code, and the facts about its permissions that they rest on.
package rehearse_test

import (
	"testing"

	"example.com/orchestrator/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
