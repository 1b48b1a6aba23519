package claude

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/scripted"
)

var pool *process.Pool

func TestMain(m *testing.M) {
	pool = process.NewPool()
	code := m.Run()
	pool.Close()
	os.Exit(code)
}

// trial is a request with its surroundings.
type trial struct {
	Request
	t       *testing.T
	api     *scripted.Server
	ctx     context.Context
	cancel  context.CancelCauseFunc
	entries []job.Entry
}

// live is a trial of the real CLI against the steps.
func live(t *testing.T, steps ...scripted.Step) *trial {
	return newTrial(t, claudetest.Real(t), steps...)
}

// replay is a trial of the stand-in.
func replay(t *testing.T, tape claudetest.Tape) *trial {
	return newTrial(t, claudetest.StandIn(t, tape))
}

func newTrial(t *testing.T, cli string, steps ...scripted.Step) *trial {
	x := &trial{t: t, api: claudetest.API(t, steps...)}
	x.ctx, x.cancel = context.WithCancelCause(t.Context())
	deadline := time.AfterFunc(time.Minute, func() { x.cancel(nil) })
	t.Cleanup(func() { deadline.Stop() })
	x.Request = Request{
		CLI: CLI{Path: cli}, Job: "review", Dir: t.TempDir(), Scratch: t.TempDir(), Env: claudetest.Env(t, x.api.URL),
		Agent:  &job.Agent{Model: "sonnet", Access: job.AccessRead, Budget: job.Dollar, MaxTurns: 40},
		Prompt: "Review the code.", Budget: job.Dollar, Grace: time.Minute, Since: time.Now(),
		Log: func(e job.Entry) { x.entries = append(x.entries, e) },
	}
	x.bill(job.BillingAPIKey)
	return x
}

func (x *trial) bill(billing job.Billing, env ...string) {
	x.t.Helper()
	x.Env = process.Merge(x.Env, env...)
	var err error
	if x.Credential, err = ResolveCredential(billing, x.Env, nil); err != nil {
		x.t.Fatal(err)
	}
}

const token = "sk-ant-oat01-made-up"

func (x *trial) subscribe() { x.bill(job.BillingSubscription, envToken+"="+token) }

func (x *trial) write(name, content string) string {
	return claudetest.Write(x.t, x.Dir, name, content)
}

func (x *trial) path(name string) string { return filepath.Join(x.Dir, name) }

// expect runs the attempt, which must end for that reason, or succeed if it is "".
func (x *trial) expect(reason job.Reason) Outcome {
	x.t.Helper()
	o := Run(x.ctx, pool, x.Request)
	if o.Reason != reason || (o.Status == job.Succeeded) != (reason == "") {
		x.t.Fatalf("got %s (%s), want reason %q\nlog: %+v", o.Label(), o.Message, reason, x.entries)
	}
	if reason != "" && (o.Message == "" || o.Remedy == "") {
		x.t.Errorf("verdict lacks a message or a remedy: %+v", o.Verdict)
	}
	var split job.Money
	for _, cost := range o.ByModel {
		split += cost
	}
	if split != o.Cost {
		x.t.Errorf("ByModel %v does not add up to %s", o.ByModel, o.Cost)
	}
	return o
}

// last is the last request that the API got.
func (x *trial) last() scripted.Request {
	x.t.Helper()
	requests := x.api.Requests()
	if len(requests) == 0 {
		x.t.Fatal("the API got no request")
	}
	return requests[len(requests)-1]
}

var timedOut = job.Fail(job.ReasonTimeout, "Time is up.").Fix("Raise timeout.")

// timeOutAt ends the trial's context at the first log entry that holds text.
func (x *trial) timeOutAt(text string) {
	x.Log = func(e job.Entry) {
		if strings.Contains(e.Text, text) {
			x.cancel(timedOut.Err())
		}
	}
}

type input = map[string]string

var (
	answer = scripted.Say(claudetest.Answer)
	look   = scripted.Call("Glob", input{"pattern": "*"})
)

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text[max(0, len(text)-1500):])
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if i := strings.Index(text, part); i >= 0 {
			t.Errorf("%q is in …%q", part, text[max(0, i-200):i+len(part)])
		}
	}
}
