package sidecar

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"

	"example.com/orchestrator/core/job"
)

const examples = "../../examples/plugins"

func lacking(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil {
		return
	}
	if os.Getenv("CI") != "" && os.Getenv("ORCHESTRATOR_TEST_ALL") == "1" {
		t.Fatalf("this test needs %s: %v", what, err)
	}
	t.Skipf("this test needs %s: %v", what, err)
}

func TestGoExample(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("this test needs go")
	}
	f := newFixture(t)
	var page atomic.Value
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page.Load() == "" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, page.Load())
	}))
	defer site.Close()

	c := f.newCall(map[string]any{"url": site.URL})
	if out, err := exec.Command("go", "build", "-o", c.Dir, examples+"/page").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	c.Plugin.Plugin, c.Action = job.Plugin{Name: "page", Dir: c.Dir, Command: job.Command{Args: []string{"./page"}}}, "changed"

	page.Store("v1")
	first := f.must(c)
	equal(t, first.Inputs, []job.Input{{Label: "page", Text: "v1"}})
	c.State = first.State
	equal(t, f.must(c).Skip, true)
	page.Store("v2")
	equal(t, f.must(c).Inputs[0].Text, "v2")
	page.Store("")
	f.fails(c, "404")
}

func TestNodeExample(t *testing.T) {
	dir, _ := filepath.Abs(examples + "/journal")
	_, err := exec.LookPath("node")
	if err != nil && runtime.GOOS == "windows" {
		t.Skip("this test needs node, which Wine does not have")
	}
	lacking(t, "node", err)
	_, err = os.Stat(filepath.Join(dir, "node_modules"))
	lacking(t, "npm ci in "+dir, err)

	// The second pass takes the way that Windows does.
	for _, forceTLS := range []bool{false, true} {
		f := newFixture(t)
		f.mutualTLS = f.mutualTLS || forceTLS
		c := f.newCall(map[string]any{"file": "journal.jsonl"})
		c.ConfigDir = c.Dir
		c.Plugin.Plugin = job.Plugin{Name: "journal", Dir: dir, Command: job.Command{Line: "node plugin.js"}}

		actions, err := f.Actions(t.Context(), c.Plugin)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, fmt.Sprintln(actions[0].Name, actions[0].Phase, actions[0].Options[1].Type, actions[1].Name), "recall before int append\n")

		c.Action = "recall"
		equal(t, f.must(c).Inputs, nil)
		c.Action = "append"
		for _, answer := range []string{"one", "twö"} {
			c.Run.Result = answer
			f.must(c)
		}
		c.Action, c.Options = "recall", json.RawMessage(`{"file":"journal.jsonl","last":1}`)
		equal(t, f.must(c).Inputs, []job.Input{{Label: "earlier answers", Text: `{"slot":"0001-01-01T00:00:00Z","answer":"twö"}`}})
		equal(t, fmt.Sprint(c.Log), "recalling 0 of 0 answers\nrecalling 1 of 2 answers\n")

		c.Options = json.RawMessage(`{"file":"."}`)
		f.fails(c, "EISDIR")
	}
}
