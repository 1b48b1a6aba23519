package overshoot

import (
	"flag"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
)

var seeds = flag.Int("seeds", 1, "seeds of each workload")

func TestTargetsAreMet(t *testing.T) {
	if err := Run(t.Context(), claudetest.Real(t), *seeds, t.Output()); err != nil {
		t.Fatal(err)
	}
}
