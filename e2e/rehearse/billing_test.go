package rehearse_test

import (
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/explain"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

func TestExplainTakesNoRefusedKeyForPinned(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "[jobs.a]\ndir = '.'\nprompt = 'Review.'\n")
	r.StandIn(claudetest.Recorded("auth"), claudetest.Recorded("answer"))
	rig.Equal(t, "what was refused", r.Run("a", "failed: auth").Billing, job.BillingAPIKey)

	r.Setenv("CLAUDE_CODE_OAUTH_TOKEN=sk-ant-oat01-made-up")
	e, _ := rig.JSON[explain.Explanation](r, "explain", "a")
	rig.Equal(t, "what pays", r.Run("a", "succeeded").Billing, job.BillingSubscription)
	rig.Equal(t, "what explain said would pay", e.Agent.Billing, job.BillingSubscription)
}
