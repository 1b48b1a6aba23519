// Package steps_test drives steps, clean-up, secrets, followers and notifiers
// through the real binary, on every system.
package steps_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
	"example.com/orchestrator/plugins/sdk"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "-plugin" {
		sdk.Serve(probe)
	}
	rig.Main(m)
}

type options struct {
	Do    string   `option:"do,required" doc:"What to do"`
	Text  string   `option:"text" doc:"An input"`
	Times int      `option:"times" doc:"A number" default:"1"`
	Loud  bool     `option:"loud" doc:"A flag"`
	Tags  []string `option:"tags" doc:"A list"`
}

// probe is a user's plugin: this test binary again.
var probe = sdk.Plugin{Actions: []sdk.Action{
	sdk.Before[options]{Name: "before", Doc: "Acts before", Run: act},
	sdk.After[options]{Name: "after", Doc: "Acts after", Run: act},
	sdk.Before[options]{Name: "enter", Doc: "Acts, and is undone", Run: act,
		Cleanup: func(_ context.Context, s *sdk.Step, _ options) (sdk.Result, error) {
			return sdk.Result{}, os.WriteFile(filepath.Join(s.JobDir, "undone"), []byte(s.Run.ID), 0o600)
		}},
	sdk.Notify[options]{Name: "post", Doc: "Writes the title to a file", Run: func(_ context.Context, e *sdk.Event, o options) error {
		return os.WriteFile(o.Do, []byte(e.Title), 0o600)
	}},
}}

func act(ctx context.Context, s *sdk.Step, o options) (sdk.Result, error) {
	s.Logf("doing %s %s", o.Do, o.Text)
	result := sdk.Result{Message: fmt.Sprintf("state=%s times=%d loud=%t tags=%q", s.State, o.Times, o.Loud, o.Tags)}
	switch o.Do {
	case "store":
		result.State = []byte("kept")
	case "clear":
		result.State = []byte{}
	case "attach":
		result.Inputs = []sdk.Input{{Label: "Text", Text: o.Text}}
	case "move":
		result.Dir = filepath.Join(s.Scratch, "copy")
		return result, os.Mkdir(result.Dir, 0o700)
	case "refuse":
		return result, sdk.Failf("The work is wrong.")
	case "crash":
		os.Exit(7)
	case "panic":
		panic("a bug")
	case "hang":
		<-ctx.Done()
		return result, ctx.Err()
	}
	return result, nil
}

// file formats a schedules.toml that has the plugin.
func file(format string, args ...any) string {
	self, _ := os.Executable()
	return fmt.Sprintf(format, args...) + "\n[plugins.probe]\ncommand = [" + rig.Quote(self) + ", \"-plugin\"]\n"
}

// gives is a deed that writes a step's result.
func gives(result string) string { return "write $ORCHESTRATOR_RESULT_FILE " + result }

// phases lists a run's steps, as in "before:succeeded after:failed".
func phases(run *job.Run) string {
	var words []string
	for _, step := range run.Steps {
		words = append(words, fmt.Sprintf("%s:%s", step.Phase, step.Status))
	}
	return strings.Join(words, " ")
}
