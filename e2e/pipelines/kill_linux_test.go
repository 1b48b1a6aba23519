package pipelines_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/e2e/rig"
	"example.com/orchestrator/plugins/sdk/pluginv1"
)

// pipeline is bump with a command for its agent. Each "git stage" only marks a place to stop at.
const pipeline = `
[jobs.bump]
dir = "app"
command = "echo left-pad 2.0.1 > deps.txt; git stage --dry-run work; true"
before = [{ use = "git.worktree", base = "origin/main" }, { use = "git.diff" }]
after = [
  { command = "git stage --dry-run check; sh test.sh" },
  { use = "git.publish", branch = "chore/bump", pull_request = true, FORGE },
  { command = "git stage --dry-run last; true" },
]
`

// stallGit puts a git on the path that hangs, once, when its arguments hold word:
// at once, or with after, once they have held that.
func (w *world) stallGit(after, word string) {
	git, _ := exec.LookPath("git")
	script := w.Write("bin/git", fmt.Sprintf(`#!/bin/sh
case " $* " in *'%s'*) : > '%s/armed';; esac
case " $* " in *'%s'*) if [ -e '%[2]s/armed' ] && [ ! -e '%[2]s/stalled' ]; then echo $$ > '%[2]s/stalled'; sleep 600; fi;; esac
case "$1" in stage) exit;; esac
exec '%[4]s' "$@"
`, after, w.Dir, word, git))
	if err := os.Chmod(script, 0o700); err != nil {
		w.T.Fatal(err)
	}
	w.Setenv("PATH=" + filepath.Dir(script) + ":" + os.Getenv("PATH"))
}

// stall leaves a request unanswered until its client has gone.
func (w *world) stall(_ http.ResponseWriter, r *http.Request) {
	w.Write("stalled", "yes")
	<-r.Context().Done()
}

// processes returns the command lines of the processes that have this test's home, by their ids.
func (w *world) processes() map[int]string {
	found := map[int]string{}
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		if slices.Contains(strings.Split(read(path+"/environ"), "\x00"), "HOME="+w.Home) {
			pid, _ := strconv.Atoi(filepath.Base(path))
			found[pid] = read(path + "/cmdline")
		}
	}
	return found
}

func (w *world) killSidecar(plugin string) {
	w.T.Helper()
	for pid, command := range w.processes() {
		if strings.Contains(command, pluginv1.BundledFlag+plugin) && syscall.Kill(pid, syscall.SIGKILL) == nil {
			return
		}
	}
	w.T.Fatalf("%s has no sidecar: %v", plugin, w.processes())
}

func (w *world) killDaemon(daemon *rig.Background) {
	w.T.Helper()
	daemon.Kill()
	w.Until("the daemon's processes are gone", func() bool { return len(w.processes()) == 0 })
}

// settled waits until a failure has been told and cleaned up, and returns the run.
func (w *world) settled(verdict, clone string) (run *job.Run) {
	w.T.Helper()
	w.Until("the failure is told", func() bool { return w.phone.Kinds() != "" })
	w.Until("the worktree is gone and that is recorded", func() bool {
		run = w.Await("bump", verdict)
		return w.scratch() == nil && slices.ContainsFunc(run.Steps, func(s job.StepRecord) bool {
			return s.Name == "git.worktree" && s.Phase == job.PhaseCleanup && s.Status == job.Succeeded
		})
	})
	if e := w.phone.Events()[0]; e.Kind != job.EventFailure || e.Run.ID != run.ID {
		w.T.Errorf("event: %+v", e)
	}
	for _, command := range w.processes() {
		if strings.HasPrefix(command, "sleep") {
			w.T.Error("the stalled process lives")
		}
	}
	w.tidy(clone)
	return run
}

func TestKillingAtEachStep(t *testing.T) {
	t.Parallel()
	for _, at := range []struct {
		name, after, word string
		// sidecar means that a plugin is at work; unpublished, that there is work to keep.
		sidecar, unpublished bool
	}{
		{"fetch", "", " fetch ", true, false},
		{"checkout", "", " read-tree ", true, false},
		{"diff", "", " rev-list ", true, false},
		{"work", "", "--dry-run work", false, true},
		{"check", "", "--dry-run check", false, true},
		{"push", "", " push ", true, true},
		{"pull request", "", "no such word", true, false},
		{"clean-up", "--dry-run last", " rev-parse ", true, false},
	} {
		for _, victim := range []string{"daemon", "sidecar"} {
			if victim == "sidecar" && !at.sidecar {
				continue
			}
			t.Run(victim+" at "+at.name, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, pipeline)
				clone := w.clone()
				w.stallGit(at.after, at.word)
				w.forge.Intercept(func(out http.ResponseWriter, r *http.Request, next http.Handler) {
					if at.name == "pull request" && w.Read("stalled") == "" {
						w.stall(out, r)
					} else {
						next.ServeHTTP(out, r)
					}
				})
				daemon := w.Serve()
				w.OK("submit", "bump")
				w.AwaitFile("stalled")

				verdict := "failed: step_failed"
				if victim == "daemon" {
					w.killDaemon(daemon)
					daemon, verdict = w.Serve(), "failed: interrupted"
				} else {
					w.killSidecar("git")
				}
				if victim == "sidecar" && at.name == "clean-up" {
					w.published(w.Await("bump", "succeeded"))
					w.tidy(clone)
				} else if run := w.settled(verdict, clone); at.unpublished {
					rig.Contains(t, unpublished(run), "+left-pad 2.0.1")
				}
				w.push("news.txt", "There is more to do.\n")
				w.published(w.Run("bump", "succeeded"))
				w.killDaemon(daemon)
			})
		}
	}
}

func TestKillingTheDaemonUnderAnAgent(t *testing.T) {
	t.Parallel()
	w := bumpWorld(t, bump)
	hold := scripted.NewHold()
	api, clone := w.Real(readDeps, edit("deps.txt", "1.0.0", "2.0.1"), scripted.Step{Hold: hold}), w.clone()
	daemon := w.Serve()
	w.OK("submit", "bump")
	w.Until("the agent has edited", func() bool { return len(api.Requests()) == 3 })
	w.killDaemon(daemon)

	w.Serve()
	run := w.settled("failed: interrupted", clone)
	api.Script(scripted.Say("Done."))
	resumed, _ := rig.JSON[*job.Run](w.Rig, "resume", run.ID)
	w.published(resumed)
	w.tidy(clone)
}

func TestKillingDuringADeliveryLosesNoNotification(t *testing.T) {
	t.Parallel()
	for _, victim := range []string{"daemon", "sidecar"} {
		t.Run(victim, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "[jobs.backup]\ncommand = \"exit 1\"\n")
			var once sync.Once
			w.phone.Answer(func(out http.ResponseWriter, r *http.Request) { once.Do(func() { w.stall(out, r) }) })
			daemon := w.Serve()
			w.Run("backup", "failed: exit_code")
			w.AwaitFile("stalled")
			if victim == "daemon" {
				w.killDaemon(daemon)
				w.Serve()
			} else {
				w.killSidecar("notify")
			}
			w.Until("it is delivered", func() bool { return len(w.phone.Events()) == 2 })
			if events := w.phone.Events(); events[0].ID != events[1].ID || len(w.History("backup")) != 1 {
				t.Errorf("events: %+v", events)
			}
		})
	}
}
