package recipes

import (
	"strings"
	"testing"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/e2e/rig"
	"example.com/orchestrator/recipes"
)

func TestEachPassesCheckAndIsOffered(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "")
	unknown := r.Do("init", "reviw")
	if rig.Contains(t, unknown.Stderr, `did you mean "review"`); unknown.Code != 2 || r.Read("schedules.toml") != "" {
		t.Error(unknown)
	}
	r.OK("init")
	starter := r.Read("schedules.toml")
	for _, offer := range []string{unknown.Stderr, r.OK("init", "--help"), r.OK("__complete", "init", "")} {
		for _, recipe := range recipes.All() {
			rig.Contains(t, offer, recipe.Name, recipe.Summary)
		}
	}
	for _, recipe := range recipes.All() {
		r.OK("init", recipe.Name)
	}
	rig.Contains(t, r.OK("check", "--strict"), "10 jobs, 0 warnings")
	whole := r.Read("schedules.toml")
	again := r.Do("init", "review")
	if rig.Contains(t, again.Stderr, "nothing was changed", "already"); again.Code != 2 || r.Read("schedules.toml") != whole || !strings.HasPrefix(whole, starter) {
		t.Error(again)
	}
}

func TestReview(t *testing.T) {
	p := newProject(t, "review", scripted.Call("Read", `{"file_path": "app.js"}`), scripted.Say("app.js:1 calls what is not defined."))
	rig.Contains(t, p.Run("review", "succeeded").Result, "app.js:1")
	p.given("Glob Grep Read", "Begin the app", "+old()", job.NothingToReport)
	rig.Contains(t, p.api.Requests()[1].ToolResults()[0].Text, "old()")
	p.idle("review")
}

func TestBump(t *testing.T) {
	p := newProject(t, "bump", scripted.Call("Bash", `{"command": "npm test"}`), scripted.Say("All good, surely."),
		write("shim.js", "mended\n"), scripted.Say("left 1.0.0 to 1.2.0, with a shim."))
	forge := p.forge()
	p.program("npm", `case $1 in
update) if [ -e "$state/released" ]; then echo '{"dependencies": {"left": "^1.2.0"}}' > package.json; fi; echo done ;;
test) [ -e shim.js ] || { echo "old is not a function"; exit 1; } ;;
*) exit 9 ;;
esac`)
	p.idle("bump")
	p.Write("released", "yes")
	run := p.Run("bump", "succeeded")
	p.given("Bash Edit Glob Grep Read Write", "^1.2.0", "weaken a test")
	rig.Contains(t, p.api.Requests()[1].ToolResults()[0].Text, "old is not a function")
	if len(run.Attempts) != 2 || run.Attempts[1].Cause != job.CauseRepair {
		t.Errorf("the failing tests were not sent back: %+v", run.Attempts)
	}
	rig.Contains(t, p.Git(".", "-C", p.remote, "diff", "main", "orchestrator/bump"), "^1.2.0", "+mended")
	if pulls := forge.Pulls(); len(pulls) != 1 || pulls[0].Title != "Update dependencies" || !strings.Contains(pulls[0].Body, "with a shim") {
		t.Errorf("pull requests: %+v", pulls)
	}
	if strings.Contains(p.Read("package.json"), "1.2.0") {
		t.Error("the user's clone was changed")
	}
}

func TestTriage(t *testing.T) {
	p := newProject(t, "triage",
		scripted.Call("StructuredOutput", `{"issues": [{"number": 7, "label": "wontfix", "urgent": false, "reason": "Not a label on offer."}]}`),
		scripted.Call("StructuredOutput", `{"issues": [{"number": 7, "label": "bug", "urgent": true, "reason": "It loses data."},
			{"number": 1, "label": "question", "urgent": false, "reason": "Not one that was attached."}]}`), scripted.Say("Done."))
	p.program("gh", `case "$*" in
"issue list"*--jq*) [ -e "$state/edits" ] || echo '{"number":7,"title":"Saving eats my file","body":""}' ;;
"issue list"*) echo '[{"number":7}]' ;;
*) echo "$*" >> "$state/edits" ;;
esac`)
	rig.Contains(t, string(p.Run("triage", "succeeded").Output), "It loses data.")
	p.given("StructuredOutput", "Saving eats my file")
	if edits := p.Read("edits"); edits != "issue edit 7 --add-label bug\n" {
		t.Errorf("gh was asked: %q", edits)
	}
	p.idle("triage")
}

func TestFlaky(t *testing.T) {
	p := newProject(t, "flaky", scripted.Say("app.js:1 races."))
	p.program("npm", `[ "$1" = test ] || exit 0
echo >> "$state/rounds"
if [ $(wc -l < "$state/rounds") -eq 4 ]; then echo "not ok: saves in order"; exit 1; fi`)
	rig.Contains(t, p.Run("flaky", "succeeded").Result, "races")
	p.given("Glob Grep Read", "Round 4 failed", "not ok: saves in order", "1 of 10 rounds failed")
	p.idle("flaky")
	if rounds := len(p.Read("rounds")); rounds != 20 {
		t.Errorf("%d rounds in two runs", rounds)
	}
}

func TestDigest(t *testing.T) {
	p := newProject(t, "digest", scripted.Say("The app has begun."))
	rig.Contains(t, p.Run("digest", "succeeded").Result, "has begun")
	p.given("", "Test: Begin the app", "2 files changed")
	p.Setenv("GIT_COMMITTER_DATE=2020-01-01T00:00:00Z")
	p.Git(".", "commit", "--amend", "--no-edit")
	p.Git(".", "push", "--force", "origin", "main")
	p.idle("digest")
}

func TestTasks(t *testing.T) {
	p := newProject(t, "tasks", write("NOTES.md", "Notes\n"), scripted.Say("Added the notes."))
	forge := p.forge()
	p.Serve()
	p.OK("submit", "tasks", p.Write("notes.md", "Add a file of notes."), "--wait")
	p.given("Edit Glob Grep Read Write", "Add a file of notes.", "smallest change")
	pulls := forge.Pulls()
	if len(pulls) != 1 || !strings.Contains(pulls[0].Title, "notes") {
		t.Fatalf("pull requests: %+v", pulls)
	}
	if changed := p.Git(".", "-C", p.remote, "diff", "--name-only", "main", pulls[0].Branch); changed != "NOTES.md\n" || p.Read("NOTES.md") != "" {
		t.Errorf("the branch changes %q", changed)
	}
}

func TestBackup(t *testing.T) {
	p := newProject(t, "backup", scripted.Say("The disk is full."))
	p.Config(strings.Replace(p.Read("schedules.toml"), `retry_delay = "1m"`, `retry_delay = "none"`, 1))
	p.Feed("/made/up/repository", "secret", "set", "restic-repository")
	p.Feed("made-up-password", "secret", "set", "restic-password")
	p.program("restic", `[ -e "$state/full" ] || { echo "$* to $RESTIC_REPOSITORY" > "$state/saved"; exit; }
echo "Fatal: no space left on device, with $RESTIC_PASSWORD" >&2; exit 1`)
	p.Serve()
	p.Run("backup", "succeeded")
	rig.Contains(t, p.Read("saved"), "backup --exclude-caches . to /made/up/repository")
	p.Write("full", "yes")
	p.Run("backup", "failed: exit_code")
	p.Run("backup", "failed: exit_code")
	rig.Contains(t, p.Await("backup-diagnosis", "succeeded").Result, "disk is full")
	p.given("", "no space left on device")
	if n := len(p.History("backup-diagnosis")); n != 1 || strings.Contains(p.api.Requests()[0].Text(), "made-up-password") {
		t.Errorf("%d diagnoses, from:\n%s", n, p.api.Requests()[0].Text())
	}
}
