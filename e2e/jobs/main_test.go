// Package jobs_test follows command jobs through the real binary.
package jobs_test

import (
	"testing"

	"example.com/orchestrator/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// table writes a job that does these deeds, with more keys.
func table(name, keys string, deeds ...string) string {
	return "[jobs." + name + "]\ncommand = " + rig.Act(deeds...) + "\n" + keys + "\n"
}
