package sidecar

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/plugins/sdk"
	"example.com/orchestrator/plugins/sdk/pluginv1"
)

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestActions(t *testing.T) {
	f := newFixture(t)
	bundled, err := f.Actions(t.Context(), bundledProbe())
	equal(t, err, nil)
	equal(t, len(f.pools), 0)
	equal(t, bundled[0], job.Action{
		Name: "do", Phase: job.PhaseBefore, Doc: "Does as it is told", Cleanup: true, Isolates: true, Requires: "git.worktree",
		Options: []job.ActionOption{
			{Name: "what", Type: job.OptionString, Doc: "What to do", Required: true},
			{Name: "text", Type: job.OptionString},
			{Name: "size", Type: job.OptionInt, Default: "3"},
			{Name: "wait", Type: job.OptionDuration},
		},
	})

	own := f.playing("plugin").Plugin
	served, err := f.Actions(t.Context(), own)
	equal(t, err, nil)
	equal(t, served, bundled)

	f.Close()
	cached, err := f.Actions(t.Context(), own)
	equal(t, err, nil)
	equal(t, cached, bundled)

	_, err = f.Actions(t.Context(), Plugin{Plugin: job.Plugin{Name: "prob"}})
	equal(t, fmt.Sprint(err), `There is no plugin "prob". Use a bundled one (probe), or give [plugins.prob] a command.`)
}

func TestStepSeesTheCall(t *testing.T) {
	f := newFixture(t)
	c := f.doing("echo")
	c.Run.Cost, c.Run.Slot, c.Run.Output = 31*job.Cent, time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC), json.RawMessage("\"\xff\"")
	c.JobDir, c.ConfigDir, c.Keep, c.Env, c.State = "j", "c", "k", []string{"A=1"}, []byte{0, 255}
	c.Placeholders = job.Placeholders{Job: "review", Date: "d", Slot: "s", Task: "t"}
	c.Resumes = &job.Run{ID: "r0", Files: []job.File{{Name: "patch", Path: "p"}}}

	var s sdk.Step
	equal(t, json.Unmarshal([]byte(f.must(c).Message), &s), nil)
	equal(t, fmt.Sprintln(s.Run.ID, s.Run.CostUSD, s.Run.Slot.Hour(), s.Resumes.ID, s.Resumes.Files), "r1 0.31 3 r0 [{patch p}]\n")
	s.Run, s.Resumes = nil, nil
	equal(t, s, sdk.Step{
		Placeholders: sdk.Placeholders(c.Placeholders), Dir: c.Dir, JobDir: "j", ConfigDir: "c", Scratch: c.Scratch, Keep: "k",
		Env: c.Env, State: c.State,
	})

	c.Run.Status = job.Failed
	result, err := f.Cleanup(t.Context(), c)
	equal(t, err, nil)
	equal(t, result.Message, "cleaned up after failed")
}

func (f *fixture) returning(r sdk.Result) Call {
	raw, _ := json.Marshal(r)
	return f.newCall(map[string]any{"what": "return", "text": string(raw)})
}

func TestResult(t *testing.T) {
	f := newFixture(t)
	c := f.returning(sdk.Result{
		Inputs: []sdk.Input{{Text: "hello"}}, Dir: ".", Env: []string{"A=b=c"}, Skip: true, Message: "m", State: []byte("s"),
		Links: []sdk.Link{{Title: "t", URL: "u"}}, Files: []sdk.File{{Name: "n", Path: "f"}},
	})
	want := Result{
		Inputs: []job.Input{{Label: "probe.do", Text: "hello"}}, Dir: c.Dir, Env: []string{"A=b=c"}, Skip: true, Message: "m", State: []byte("s"),
		Links: []job.Link{{Title: "t", URL: "u"}}, Files: []job.File{{Name: "n", Path: filepath.Join(c.Dir, "f")}},
	}
	equal(t, f.must(c), want)

	c.Action = "later"
	want.Inputs, want.Dir, want.Env, want.Skip = nil, "", nil, false
	equal(t, f.must(c), want)

	equal(t, f.must(f.returning(sdk.Result{})).State, nil)
	equal(t, f.must(f.returning(sdk.Result{State: []byte{}})).State, []byte{})

	f.fails(f.returning(sdk.Result{Dir: "nowhere"}), "nowhere, which is not a folder")
	f.fails(f.returning(sdk.Result{Env: []string{"A"}}), "NAME=value")
	f.fails(f.returning(sdk.Result{Inputs: []sdk.Input{{Path: "absent"}}}), "absent, which is not a file")
	f.fails(f.returning(sdk.Result{Inputs: []sdk.Input{{Path: "p", Text: "t"}}}), "both")
}

func TestFailureKeepsTheSidecar(t *testing.T) {
	f := newFixture(t)
	first := f.must(f.doing("nothing")).Message

	c := f.newCall(map[string]any{"what": "fail", "text": "it"})
	result, err := f.Step(t.Context(), c)
	equal(t, wantFailure(t, err), Failure{Message: "It broke: it\uFFFD.", Remedy: "Mend it.", Reported: true})
	equal(t, result, Result{Files: []job.File{{Name: "report", Path: filepath.Join(c.Dir, "report.txt")}}})

	c = f.doing("panic")
	f.fails(c, "panicked: out of cheese")
	equal(t, strings.Contains(fmt.Sprint(c.Log), "main_test.go"), true)

	f.fails(f.newCall(map[string]any{"whot": "x"}), `no option "whot"`)
	c.Action = "tell"
	f.fails(c, `no action "tell"`, "do, later")
	equal(t, f.must(f.doing("nothing")).Message, first)
}

func TestNotify(t *testing.T) {
	f := newFixture(t)
	t.Cleanup(f.Close)
	e := &job.Event{ID: "e1", Kind: job.EventFailure, Title: "<b>", Run: &job.Run{Job: "review"}}
	verbatim, _ := json.Marshal(e)
	notify := func(options string) error {
		return f.Notify(t.Context(), bundledProbe(), "tell", json.RawMessage(options), e)
	}
	equal(t, notify(`{"what":"accept"}`), nil)
	equal(t, wantFailure(t, notify(`{"what":"later","wait":"1m30s"}`)), Failure{Message: string(verbatim), Remedy: "review", RetryAfter: 90 * time.Second, Reported: true})
	equal(t, wantFailure(t, notify(`{"what":"never"}`)).Permanent, true)
}

func TestLargeMessages(t *testing.T) {
	f := newFixture(t)
	const size = 5 << 20
	inputs := f.must(f.newCall(map[string]any{"what": "inputs", "size": size})).Inputs
	equal(t, inputs[0], job.Input{Label: "small", Text: "é"})
	for i, want := range []string{"\xe9", strings.Repeat("x", size)} {
		got, err := os.ReadFile(inputs[i+1].Path)
		if err != nil || string(got) != want {
			t.Errorf("input %s has %d bytes, want %d: %v", inputs[i+1].Label, len(got), len(want), err)
		}
	}

	c := f.doing("measure")
	c.Run.Result = strings.Repeat("x", size)
	equal(t, f.must(c).Message, fmt.Sprint(size))
	c.State = make([]byte, pluginv1.MaxMessage)
	f.fails(c, "too large", "64 MiB")
}

func TestLogIsCompleteAndInOrder(t *testing.T) {
	f := newFixture(t)
	c := f.newCall(map[string]any{"what": "count", "size": 2000})
	f.must(c)
	var want strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&want, "line %d\n", i)
	}
	equal(t, fmt.Sprint(c.Log) == want.String(), true)
	equal(t, fmt.Sprint(f.entry("line 1999").Data), "map[action:do job:review plugin:probe run:r1]")
}

func TestOutputIsMaskedAndStaysWithItsRun(t *testing.T) {
	f := newFixture(t)
	for i := range 20 {
		c := f.newCall(map[string]any{"what": "say,fail", "text": fmt.Sprintf("hunter2 \x1b[1mpass\x1b[0mword %d", i)})
		c.Mask, c.Plugin.Mask = strings.NewReplacer("hunter2", "***").Replace, strings.NewReplacer("password", "###").Replace
		want := fmt.Sprintf("*** ### %d", i)
		f.fails(c, "It broke: "+want, "Mend "+want)
		if log := fmt.Sprint(c.Log); strings.Count(log, want+"\n") != 4 || strings.Count(log, "\n") != 4 {
			t.Fatalf("the log of call %d is %q", i, log)
		}
	}
	for _, e := range f.logged.AllEntries() {
		if !strings.Contains(e.Message, "*** ###") {
			t.Errorf("logrus got %q", e.Message)
		}
	}
}

func TestSecretIsMaskedWhereALongLineBreaks(t *testing.T) {
	var got []string
	l := &lines{each: func(s string) { got = append(got, s) }, mask: strings.NewReplacer("hunter2", "***").Replace}
	fmt.Fprint(l, strings.Repeat("x", longLine)+"hun")
	fmt.Fprint(l, "ter2\n")
	equal(t, len(got), 2)
	equal(t, strings.TrimLeft(l.mask(got[0])+l.mask(got[1]), "x"), "***")
}

func TestEnvironmentIsOnlyWhatIsGiven(t *testing.T) {
	t.Setenv("HOST_ONLY", "1")
	f := newFixture(t)
	c := f.doing("environ")
	c.Env, c.Plugin.Environ = []string{"STEP_ONLY=1"}, []string{"GIVEN=1"}
	if runtime.GOOS == "windows" {
		c.Plugin.Environ = append(c.Plugin.Environ, "SYSTEMROOT="+os.Getenv("SYSTEMROOT"))
	}
	got := f.must(c).Message
	// Windows adds variables of its own.
	if runtime.GOOS != "windows" && got != "GIVEN=1" || !strings.Contains(got, "GIVEN=1") || strings.Contains(got, "_ONLY") || strings.Contains(got, "PLUGIN") {
		t.Errorf("the environment is %q", got)
	}
}

func BenchmarkWarmStep(b *testing.B) {
	f := newFixture(b)
	c := f.doing("nothing")
	f.must(c)
	for b.Loop() {
		f.must(c)
	}
}

func BenchmarkColdStep(b *testing.B) {
	f := newFixture(b)
	c := f.doing("nothing")
	for b.Loop() {
		h := NewHost(f.processes, f.log)
		if _, err := h.Step(b.Context(), c); err != nil {
			b.Fatal(err)
		}
		h.Close()
	}
}
