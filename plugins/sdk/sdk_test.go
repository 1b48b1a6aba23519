package sdk_test

import (
	"context"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/plugins/sdk"
	"example.com/orchestrator/plugins/sdk/sdktest"
)

type shared struct {
	Remote string `option:"remote" default:"origin"`
}

type options struct {
	shared
	Ref     string        `option:"ref,required"`
	Fetch   bool          `option:"fetch" default:"true"`
	Limit   uint8         `option:"limit" default:"5"`
	Share   float64       `option:"share" default:"0.5"`
	Since   time.Duration `option:"since" default:"24h"`
	Paths   []string      `option:"paths" default:"a, b"`
	Ignored func()        `option:"-"`
}

func before[O any](run func(*sdk.Step, O) sdk.Result) sdk.Plugin {
	return sdk.Plugin{Actions: []sdk.Action{sdk.Before[O]{
		Name: "a",
		Run:  func(_ context.Context, s *sdk.Step, o O) (sdk.Result, error) { return run(s, o), nil },
	}}}
}

func TestOptions(t *testing.T) {
	var got options
	h := sdktest.New(t, before(func(_ *sdk.Step, o options) sdk.Result {
		got = o
		return sdk.Result{}
	}))
	for _, c := range []struct {
		given sdktest.Options
		want  options
	}{
		{sdktest.Options{"ref": "main"}, options{shared{"origin"}, "main", true, 5, 0.5, 24 * time.Hour, []string{"a", "b"}, nil}},
		{
			sdktest.Options{"remote": "", "ref": "", "fetch": false, "limit": 0, "share": 0, "since": "0s", "paths": []string{}},
			options{Paths: []string{}},
		},
	} {
		if _, err := h.Call("a", c.given); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%v: got %+v, %v", c.given, got, err)
		}
	}
	for want, given := range map[string]sdktest.Options{
		`The option "ref" is required.`:               nil,
		`There is no option "Ref".`:                   {"Ref": "main"},
		`The option "since" is not a valid duration.`: {"ref": "main", "since": "hunter2"},
		`The option "limit" is not a valid int.`:      {"ref": "main", "limit": 256},
	} {
		_, err := h.Call("a", given)
		if f, ok := errors.AsType[*sdk.Failure](err); !ok || !f.Permanent || !strings.HasPrefix(f.Message, want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestFaultyDeclarations(t *testing.T) {
	one := before[struct{}](nil).Actions[0]
	for want, p := range map[string]sdk.Plugin{
		"use a struct":          before[string](nil),
		"needs the tag":         before[struct{ A string }](nil),
		"must be an exported":   before[struct{ A map[string]int }](nil),
		"needs a Name and":      {Actions: []sdk.Action{sdk.After[struct{}]{Name: "a"}}},
		"two actions are named": {Actions: []sdk.Action{one, one}},
		"is not of type duration": before[struct {
			A time.Duration `option:"a" default:"5"`
		}](nil),
		"orchestrator's own keys": before[struct {
			A time.Duration `option:"timeout"`
		}](nil),
		"two options are named": before[struct {
			A, B string `option:"a"`
		}](nil),
		"cannot have a default": before[struct {
			A string `option:"a,required" default:"x"`
		}](nil),
	} {
		if _, err := p.Describe(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestHarnessStoresStateOnlyAfterSuccess(t *testing.T) {
	h := sdktest.New(t, before(func(s *sdk.Step, _ struct{}) sdk.Result {
		s.Logf("state %q", s.State)
		return sdk.Result{State: []byte(s.Run.ID)}
	}))
	for _, run := range []struct {
		want     string
		succeeds bool
	}{{`state ""`, false}, {`state ""`, true}, {`state "run2"`, false}, {`state "run2"`, true}} {
		if _, err := h.Call("a", nil); err != nil || h.Logged() != run.want+"\n" {
			t.Errorf("%s: got %q, %v; want %s", h.Run.ID, h.Logged(), err, run.want)
		}
		h.NextRun(run.succeeds)
	}
}

func TestStepEnvironmentWins(t *testing.T) {
	t.Setenv("A", "plugin")
	t.Setenv("B", "plugin")
	s := &sdk.Step{Dir: t.TempDir(), Env: []string{"A=first", "A=step"}}
	if got := s.Getenv("A") + " " + s.Getenv("B"); got != "step plugin" {
		t.Errorf("got %q", got)
	}
	env := strings.Join(s.Command(t.Context(), os.Args[0]).Environ(), "\n") + "\n"
	if !strings.Contains(env, "\nA=step\n") || strings.Contains(env, "\nA=plugin\n") {
		t.Error("a command does not get the step's A")
	}
}
