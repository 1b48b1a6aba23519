package job_test

import (
	"context"
	"encoding/json"
	"flag"
	"testing"

	"pgregory.net/rapid"

	"example.com/orchestrator/core/job"
)

// The same cases on every run, unless -rapid.seed asks for others.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestMoneySurvivesJSONExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := job.Money(rapid.Int64Range(0, int64(1e9*job.Dollar)).Draw(t, "micro-dollars"))
		var got job.Money
		data, err := json.Marshal(want)
		if err != nil || json.Unmarshal(data, &got) != nil || got != want {
			t.Fatalf("%d came back from %s as %d", want, data, got)
		}
	})
}

func TestRealSpendNeverShowsAsNothing(t *testing.T) {
	for amount, want := range map[job.Money]string{0: "$0.00", 1: "$0.000001", 4000: "$0.004", 314_000: "$0.31", 20 * job.Dollar: "$20.00"} {
		if got := amount.String(); got != want {
			t.Errorf("%d is %s, want %s", amount, got, want)
		}
	}
}

func TestAContextRemembersWhyItWasStopped(t *testing.T) {
	want := job.Fail(job.ReasonTimeout, "Too slow.")
	for cause, reason := range map[error]job.Reason{want.Err(): job.ReasonTimeout, context.Canceled: job.ReasonInterrupted} {
		ctx, stop := context.WithCancelCause(t.Context())
		if stop(cause); job.Stopped(ctx).Reason != reason {
			t.Errorf("%v gave %s", cause, job.Stopped(ctx).Label())
		}
	}
}

func TestAPlaceholdersValueIsNotFilledInAgain(t *testing.T) {
	if got := (job.Placeholders{Job: "j", Task: "{job}"}).Fill(`{task} {job} {"a": 1}`); got != `{job} j {"a": 1}` {
		t.Errorf("got %s", got)
	}
}
