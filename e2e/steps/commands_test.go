package steps_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

func TestStepsShapeARunAndAreShownIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file(`
[jobs.j]
command = %s
before = [{ command = %s }, { command = %s }]
after = [{ command = %s }, { command = %s }]`,
		rig.Act("cat", "env ADDED", "write report.txt inner"),
		rig.Act("print one", "warn noise"), rig.Act("print two", gives(`{"dir": "sub", "env": {"ADDED": "yes"}, "message": "Moved."}`)),
		rig.Act("write run.json -", gives(`{"files": ["report.txt", "../report.txt"], "links": [{"title": "Old", "url": "https://example.com/1"}]}`)),
		rig.Act("write report.txt newer", gives(`{"files": ["report.txt"], "links": [{"title": "New", "url": "https://example.com/1"}]}`))))
	r.Write("sub/keep", "")
	r.Write("report.txt", "outer")

	run := r.Run("j", "succeeded")
	rig.Equal(t, "result", run.Result, "one\ntwo\nyes\n")
	rig.Equal(t, "message", run.Steps[1].Message, "Moved.")
	var shown job.Run
	if err := json.Unmarshal([]byte(r.Read("sub/run.json")), &shown); err != nil || shown.ID != run.ID || shown.Result != run.Result || shown.Status != job.Succeeded {
		t.Errorf("the after step was shown %+v: %v", shown, err)
	}
	var files []string
	for _, f := range run.Files {
		content, _ := os.ReadFile(f.Path)
		files = append(files, f.Name+"="+string(content))
	}
	rig.Equal(t, "files", strings.Join(files, " "), "report.txt=newer report-2.txt=outer")
	if len(run.Links) != 1 || run.Links[0].Title != "New" {
		t.Errorf("links: %v", run.Links)
	}
	rig.Contains(t, r.OK("logs", "j"), "noise")
}

func TestAGateTellsNoWorkFromFailure(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file(`
[jobs.quiet]
command = %s
before = [{ command = %s, skip_if_empty = true }]
[jobs.broken]
command = %[1]s
before = [{ command = %[3]s, skip_if_empty = true }]`, rig.Act("write ran yes"), rig.Act("print  "), rig.Act("warn no route", "exit 1")))
	r.Run("quiet", "skipped: nothing_to_do")
	rig.Contains(t, r.Run("broken", "failed: step_failed").Message, "exited with code 1: no route")
	rig.Equal(t, "ran", r.Read("ran"), "")
}

func TestABadResultFailsItsStep(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "")
	for result, want := range map[string]string{
		`{"skipp": true}`:          `unknown field "skipp"`,
		`{} {"skip": true}`:        "more after the first",
		`{"dir": "nowhere"}`:       "is not a folder",
		`{"env": {"A=B": "c"}}`:    `The variable "A=B"`,
		`{"files": ["absent"]}`:    "Keeping the file absent",
		`{"links": [{"url": ""}]}`: "A link has no url",
	} {
		r.Config(file("[jobs.j]\ncommand = %s\nbefore = [{ command = %s }]", rig.Act(), rig.Act(gives(result))))
		rig.Contains(t, r.Run("j", "failed: step_failed").Message, want)
	}
	r.Config(file("[jobs.j]\ncommand = %s\nafter = [{ command = %s }]", rig.Act(), rig.Act(gives(`{"skip": true}`))))
	rig.Contains(t, r.Run("j", "failed: step_failed").Message, "Only a before step")
}

func TestStateIsStoredOnlyOnSuccess(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file(`
[jobs.j]
command = %s
before = [{ command = %s }]`, rig.Act("cat", "need ok"), rig.Act("show $ORCHESTRATOR_STATE_FILE", "append $ORCHESTRATOR_STATE_FILE $ORCHESTRATOR_RUN")))
	r.Run("j", "failed: exit_code")
	r.Write("ok", "")
	first := r.Run("j", "succeeded")
	rig.Equal(t, "state after a failure", first.Result, "")
	rig.Equal(t, "state after a success", r.Run("j", "succeeded").Result, first.ID+"\n")
}

func TestAfterStepsRunOnTheirEndings(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file(`
[defaults]
after = [{ command = %s }, { command = %s, on = "failure" }, { command = %s, on = "always" }]
[jobs.good]
command = %s
[jobs.checked]
command = %[4]s
[jobs.late]
command = %[5]s
timeout = "1s"
grace = "1s"`, rig.Act("append $ORCHESTRATOR_JOB.txt check", gives(`{"files": ["schedules.toml"]}`), "need $ORCHESTRATOR_JOB.ok"),
		rig.Act("append $ORCHESTRATOR_JOB.txt failure"), rig.Act("append $ORCHESTRATOR_JOB.txt always"), rig.Act(), rig.Act("hang")))
	r.Write("good.ok", "")
	r.Run("good", "succeeded")
	rig.Equal(t, "a failing check's files", len(r.Run("checked", "failed: step_failed").Files), 1)
	r.Run("late", "failed: timeout")
	rig.Equal(t, "good", r.Read("good.txt"), "check\nalways\n")
	rig.Equal(t, "checked", r.Read("checked.txt"), "check\nfailure\nalways\n")
	rig.Equal(t, "late", r.Read("late.txt"), "failure\nalways\n")
}

func TestAStepLeavesNoProcess(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file("[jobs.j]\ngrace = \"1s\"\ncommand = %s\nbefore = [{ command = %s }]", rig.Act(), rig.Act("spawn child")))
	r.Run("j", "succeeded")
	rig.Equal(t, "the child lives", r.Held("child"), false)
}

func TestAFollowerGetsTheRunAndItsStderr(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file(`
[jobs.backup]
command = %s
[jobs.diagnose]
follows = { job = "backup", on = "failure" }
command = %s
[jobs.verify]
follows = "backup"
command = %s`, rig.Act("print 12 files", "warn <repository> is locked", "need ok"), rig.Act("write input.json -"), rig.Act()))
	failed := r.Run("backup", "failed: exit_code")
	r.Run("backup", "failed: exit_code")
	var input struct {
		job.Run
		LogTail string `json:"log_tail"`
	}
	if err := json.Unmarshal([]byte(r.Read("input.json")), &input); err != nil {
		t.Fatal(err)
	}
	rig.Equal(t, "the followed run", input.ID, failed.ID)
	rig.Contains(t, input.LogTail, "12 files", "<repository> is locked")
	rig.Equal(t, "diagnoses of one streak", len(r.History("diagnose")), 1)
	rig.Equal(t, "verifications of a failure", len(r.History("verify")), 0)
	r.Write("ok", "")
	good := r.Run("backup", "succeeded")
	rig.Equal(t, "parent", r.Await("verify", "succeeded").Parent, good.ID)

	r.Config("[jobs.a]\ncommand = \"x\"\nfollows = \"b\"\n[jobs.b]\ncommand = \"x\"\nfollows = \"a\"\n")
	rig.Equal(t, "check of a cycle", r.Do("check").Code, 2)
}
