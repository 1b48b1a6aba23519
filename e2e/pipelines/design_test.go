package pipelines_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/e2e/rig"
	"example.com/orchestrator/plugins/git/forgetest"
)

const review = `
[jobs.review]
schedule = "0 2 * * *"
dir = "app"
prompt = "Review these commits for bugs. Give file:line and one sentence for each."
model = "haiku"
budget_usd = 0.50
before = [{ use = "git.diff", ref = "origin/main" }]
`

const bump = `
[jobs.bump]
schedule = "0 6 * * MON"
dir = "app"
prompt_file = "prompts/bump.md"
access = "edit"
allow = ["Bash(npm install *)", "Bash(npm test *)"]
before = [{ use = "git.worktree", base = "origin/main" }]
after = [
  { command = "sh test.sh", repair = 2 },
  { use = "git.publish", branch = "chore/bump", pull_request = true, FORGE },
]
`

func TestReview(t *testing.T) {
	t.Parallel()
	w := newWorld(t, review)
	api, clone := w.Real(scripted.Say("deps.txt:1 pins an old version.")), w.clone()
	last := func() scripted.Request { return api.Requests()[len(api.Requests())-1] }

	w.Run("review", "succeeded")
	rig.Contains(t, last().Text(), "+left-pad 1.0.0")
	if events := w.phone.Events(); len(events) != 1 || events[0].Run.Result != "deps.txt:1 pins an old version." {
		t.Fatalf("the findings did not arrive: %+v", events)
	}

	asked := len(api.Requests())
	if quiet := w.Run("review", "skipped: nothing_to_do"); len(quiet.Attempts) > 0 || len(api.Requests()) > asked || quiet.Cost != 0 {
		t.Errorf("a quiet night started an agent: %+v", quiet)
	}

	w.push("monday.go", "package monday // @"+w.Path("schedules.toml")+"\n")
	api.Script(scripted.Fail(http.StatusBadRequest, "invalid_request_error", "Not tonight."))
	w.Run("review", "failed: api_error")

	w.push("tuesday.go", "package tuesday\n")
	api.Script(scripted.Call("Read", `{"file_path": "tuesday.go"}`), scripted.Say(job.NothingToReport))
	w.Run("review", "succeeded")
	rig.Contains(t, last().Text(), "+package monday", "+package tuesday")
	rig.Contains(t, last().ToolResults()[0].Text, "package tuesday")
	for _, unwanted := range []string{"+left-pad", "[notify.phone]"} {
		if strings.Contains(last().Text(), unwanted) {
			t.Errorf("the agent was given %q", unwanted)
		}
	}
	if kinds := w.phone.Kinds(); kinds != "report failure recovery " {
		t.Errorf("events: %s", kinds)
	}
	w.tidy(clone)
}

func edit(path, from, to string) scripted.Step {
	return scripted.Call("Edit", map[string]string{"file_path": path, "old_string": from, "new_string": to})
}

var readDeps = scripted.Call("Read", `{"file_path": "deps.txt"}`)

func TestBumpIsRepairedAndPublishedOnce(t *testing.T) {
	t.Parallel()
	w := bumpWorld(t, bump)
	api := w.Real(readDeps, edit("deps.txt", "1.0.0", "2.0.0"), scripted.Say("Bumped."),
		readDeps, edit("deps.txt", "2.0.0", "2.0.1"), scripted.Say("Bumped left-pad to 2.0.1."))
	w.Write("app/deps.txt", "the user's unfinished edit\n")
	clone := w.clone()

	run := w.Run("bump", "succeeded")
	if len(run.Attempts) != 2 || run.Attempts[1].Cause != job.CauseRepair || run.Cost != api.Cost() {
		t.Errorf("the API charged %s for %+v", api.Cost(), run)
	}
	requests := api.Requests()
	rig.Contains(t, requests[3].Text(), "Update the dependencies.", "left-pad 2.0.0 is broken")
	if strings.Contains(string(requests[len(requests)-1].Body), forgetest.Token) {
		t.Error("the agent saw the token")
	}
	w.published(run)
	if events := w.phone.Events(); len(events) != 1 || fmt.Sprint(events[0].Run.Links) != fmt.Sprint(run.Links) {
		t.Errorf("events: %+v", events)
	}
	w.tidy(clone)
}

func TestUnpublishedWorkIsKeptAndResumed(t *testing.T) {
	t.Parallel()
	w := bumpWorld(t, strings.Replace(bump, ", repair = 2", "", 1))
	api, clone := w.Real(readDeps, edit("deps.txt", "1.0.0", "2.0.0"), scripted.Say("Bumped.")), w.clone()
	failed := w.Run("bump", "failed: step_failed")
	if len(w.forge.Pulls()) > 0 {
		t.Fatalf("pull requests: %v", w.forge.Pulls())
	}
	rig.Contains(t, unpublished(failed), "+left-pad 2.0.0")
	rig.Contains(t, w.OK("show", "bump"), "unpublished.patch")
	w.tidy(clone)

	// An agent goes on with the absolute paths that it knows.
	path := failed.Dir + "/deps.txt"
	api.Script(scripted.Call("Read", map[string]string{"file_path": path}), edit(path, "2.0.0", "2.0.1"), scripted.Say("Mended."))
	resumed, _ := rig.JSON[*job.Run](w.Rig, "resume", failed.ID)
	w.published(resumed)
	w.tidy(clone)
}

// unpublished returns the patch that was kept with a run, or "".
func unpublished(run *job.Run) string {
	for _, f := range run.Files {
		if f.Name == "unpublished.patch" {
			return read(f.Path)
		}
	}
	return ""
}

func bumpWorld(t *testing.T, jobs string) *world {
	w := newWorld(t, jobs)
	w.Write("prompts/bump.md", "Update the dependencies.\n")
	return w
}

// published requires one commit with the mended file, and one pull request.
func (w *world) published(run *job.Run) {
	w.T.Helper()
	if pulls := w.forge.Pulls(); run.Status != job.Succeeded || len(pulls) != 1 || pulls[0].Branch != "chore/bump" || len(run.Links) != 1 {
		w.T.Fatalf("%s %s: pull requests %+v, links %v", run.Label(), run.Message, pulls, run.Links)
	}
	commits, deps := w.git("acme/app.git", "rev-list", "--count", "main..chore/bump"), w.git("acme/app.git", "show", "chore/bump:deps.txt")
	if commits != "1" || deps != "left-pad 2.0.1" {
		w.T.Errorf("the branch has %s commits and %q", commits, deps)
	}
}

func TestTryingAGitStepLeavesNoTrace(t *testing.T) {
	t.Parallel()
	w := newWorld(t, review)
	clone := w.clone()
	rig.Contains(t, w.OK("plugin", "test", "git.diff", "ref=origin/main", "--dir", "app"), "+left-pad 1.0.0")
	w.OK("plugin", "test", "git.worktree", "--dir", "app")
	if _, err := os.Stat(w.Path("app/.git/orchestrator")); err == nil || len(w.History("")) > 0 {
		t.Error("it left a starting point in the clone, or a run in the history")
	}
	w.tidy(clone)
}
