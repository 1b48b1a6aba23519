// Package sdktest calls a plugin's actions from a test, in the test's own
// process. Options are checked and given their defaults as in a real run.
package sdktest

import (
	"context"
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/orchestrator/plugins/sdk"
)

// Options are an action's options as schedules.toml gives them. A duration is a
// string such as "90s".
type Options map[string]any

// Harness is one job, and its current run. Set any field before a call.
type Harness struct {
	// Step is what the next step is given. Its folders are temporary, and its
	// State is taken from States.
	sdk.Step
	// States holds the stored state of each action.
	States map[string][]byte
	// Context is given to every call.
	Context context.Context

	t       testing.TB
	plugin  sdk.Plugin
	runs    int
	pending map[string][]byte
	log     *record
}

// New checks the plugin's declarations and begins a run of a job named "test".
func New(t testing.TB, p sdk.Plugin) *Harness {
	t.Helper()
	if _, err := p.Describe(); err != nil {
		t.Fatal(err)
	}
	h := &Harness{States: map[string][]byte{}, Context: t.Context(), t: t, plugin: p}
	h.JobDir, h.ConfigDir = t.TempDir(), t.TempDir()
	h.NextRun(false)
	return h
}

// NextRun begins another run in JobDir, with a new id, Scratch, Keep, Env and
// log. If the last one succeeded, the states that its steps returned are stored.
func (h *Harness) NextRun(succeeded bool) {
	if succeeded {
		for action, state := range h.pending {
			h.States[action] = state
		}
	}
	h.runs++
	h.pending, h.log = map[string][]byte{}, &record{}
	now := time.Now().Truncate(time.Second)
	id, slot := "run"+strconv.Itoa(h.runs), now.Format(time.RFC3339)
	h.Step = sdk.Step{
		Run:          &sdk.Run{ID: id, Job: "test", Kind: "agent", Trigger: "manual", Status: "running", Slot: now, StartedAt: now},
		Placeholders: sdk.Placeholders{Job: "test", Date: now.Format(time.DateOnly), Slot: slot},
		Dir:          h.JobDir, JobDir: h.JobDir, ConfigDir: h.ConfigDir,
		Scratch: h.t.TempDir(), Keep: filepath.Join(h.t.TempDir(), "files"),
		Env: []string{"ORCHESTRATOR_JOB=test", "ORCHESTRATOR_RUN=" + id, "ORCHESTRATOR_SLOT=" + slot},
		Log: io.MultiWriter(h.log, h.t.Output()),
	}
}

// Call runs a before or after action. As in a real run, the Dir, Links and
// Files of its result are seen by later calls.
func (h *Harness) Call(action string, options Options) (sdk.Result, error) {
	h.t.Helper()
	result, err := h.plugin.Step(h.Context, action, h.encode(options), h.step(action))
	if err == nil && result.Dir != "" {
		h.Dir = result.Dir
	}
	if err == nil && result.State != nil {
		h.pending[action] = result.State
	}
	return h.attach(result), err
}

// Cleanup runs the clean-up of a before action. Set Run.Status first if it matters.
func (h *Harness) Cleanup(action string, options Options) (sdk.Result, error) {
	h.t.Helper()
	result, err := h.plugin.Cleanup(h.Context, action, h.encode(options), h.step(action))
	return h.attach(result), err
}

// Notify delivers an event. Its JSON is made from its fields unless it is set.
func (h *Harness) Notify(action string, options Options, e sdk.Event) error {
	h.t.Helper()
	if e.JSON == nil {
		e.JSON = h.encode(e)
	}
	return h.plugin.Notify(h.Context, action, h.encode(options), &e)
}

// Logged returns what the steps of this run wrote to its log.
func (h *Harness) Logged() string {
	h.log.mu.Lock()
	defer h.log.mu.Unlock()
	return h.log.text.String()
}

func (h *Harness) step(action string) *sdk.Step {
	s, run := h.Step, *h.Run
	run.JSON = h.encode(run)
	s.Run, s.State, s.Env = &run, slices.Clone(h.States[action]), slices.Clone(h.Env)
	return &s
}

func (h *Harness) attach(result sdk.Result) sdk.Result {
	h.Run.Links = append(h.Run.Links, result.Links...)
	h.Run.Files = append(h.Run.Files, result.Files...)
	return result
}

func (h *Harness) encode(value any) json.RawMessage {
	h.t.Helper()
	raw, err := json.Marshal(value)
	if err != nil {
		h.t.Fatal(err)
	}
	return raw
}

type record struct {
	mu   sync.Mutex
	text strings.Builder
}

func (r *record) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.Write(p)
}
