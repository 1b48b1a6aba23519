package git

import (
	"io"
	"os"
	"testing"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/sidecar"
)

// Each call has a sidecar of its own, as if the one before had been killed.
func TestThroughRealSidecars(t *testing.T) {
	w := newWorld(t)
	w.land("fresh", "c.txt", "tres\n")
	pool := process.NewPool()
	defer pool.Close()
	call := sidecar.Call{
		Plugin: sidecar.Plugin{Plugin: job.Plugin{Name: "git"}, Environ: os.Environ()},
		Run:    &job.Run{ID: w.Run.ID, Job: "bump", Result: "All done."}, Placeholders: job.Placeholders{Job: "bump"},
		Dir: w.user, JobDir: w.user, ConfigDir: w.ConfigDir, Scratch: w.Scratch, Keep: w.Keep, Log: io.Discard,
	}
	do := func(action, options string, cleanup bool) sidecar.Result {
		t.Helper()
		host := sidecar.NewHost(pool, logrus.New())
		defer host.Close()
		call.Action, call.Options = action, []byte(options)
		method := host.Step
		if cleanup {
			method = host.Cleanup
		}
		result, err := method(t.Context(), call)
		w.ok(err)
		return result
	}
	call.Dir = do("worktree", `{"base": "origin/main"}`, false).Dir
	w.has(do("diff", `{}`, false).Inputs[0].Text, "+tres")
	w.write(call.Dir, "a.txt", "two\n")
	w.equal(do("publish", `{"branch": "{job}/x"}`, false).Files[0].Name, "changes.diff")
	w.has(w.git(w.remote, "show", "bump/x"), "All done.", "+two")
	w.write(call.Dir, "a.txt", "later\n")
	w.has(w.read(do("worktree", `{}`, true).Files[0].Path), "+later")
	w.end(false)
}
