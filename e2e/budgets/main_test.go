// Package budgets_test follows money, holds and recovery across attempts and
// runs, through the real binary and the real CLI against the scripted API.
package budgets_test

import (
	"testing"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// agents ends in job a's table. The CLI's own retries would take minutes.
const agents = `
[defaults]
dir = "."
model = "sonnet"
retry_delay = "10ms"
env = { CLAUDE_CODE_MAX_RETRIES = "0" }
[jobs.b]
prompt = "TASK-B"
[jobs.a]
prompt = "TASK-A"
`

const token = "CLAUDE_CODE_OAUTH_TOKEN=sk-ant-oat01-made-up"

var (
	done = scripted.Say("Done.")
	look = scripted.Together(scripted.Say("LOOKED"), scripted.Call("Glob", `{"pattern":"*"}`))
)

// costing makes a response cost so many cents at sonnet's prices.
func costing(step scripted.Step, cents int) scripted.Step { return step.Using(cents*5000-50, 10) }

func write(path string) scripted.Step {
	return scripted.Call("Write", map[string]string{"file_path": path, "content": "written"})
}

// lastText is all that the model was given in the latest request.
func lastText(api *scripted.Server) string {
	requests := api.Requests()
	return requests[len(requests)-1].Text()
}

// expect runs a command that prints a run, and requires its verdict and exit code.
func expect(r *rig.Rig, verdict string, code int, args ...string) *job.Run {
	r.T.Helper()
	run, got := rig.JSON[*job.Run](r, args...)
	if run.Label() != verdict || got != code {
		r.T.Fatalf("%q: exit %d, %s, want %d, %s\n%s\n%s", args, got, run.Label(), code, verdict, run.Message, r.Do("logs", run.ID).Stdout)
	}
	return run
}

// alerts is a webhook that takes attention events.
type alerts struct {
	*rig.Receiver
	// table is the notifier, for the file.
	table string
}

func listen(t *testing.T) alerts {
	receiver := rig.NewReceiver(t)
	return alerts{receiver, "[notify.me]\nurl = " + rig.Quote(receiver.URL) + "\non = ['attention']\n"}
}

// are waits for n alerts, requires that there are no more, and returns their text.
func (a alerts) are(r *rig.Rig, n int) (text string) {
	r.T.Helper()
	r.Until("the alerts have come", func() bool { return len(a.Events()) >= n })
	events := a.Events()
	for _, e := range events {
		text += e.Title + "\n" + e.Message + "\n" + e.Remedy + "\n\n"
	}
	if len(events) != n {
		r.T.Fatalf("got %d alerts, want %d:\n%s", len(events), n, text)
	}
	return text
}
