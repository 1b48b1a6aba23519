package jobs_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator"
	"example.com/orchestrator/e2e/rig"
)

func TestTheStarterFileFiresItsCommandAndNoAgent(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "")
	r.OK("init")
	if r.Read("schedules.toml") != orchestrator.Starter {
		t.Error("init did not write the shipped file")
	}
	if res := r.Do("init"); res.Code != 2 {
		t.Errorf("a second init: %s", res)
	}
	rig.Contains(t, r.OK("check", "--strict"), "2 jobs, 0 warnings", "at most $0.00 in a day")
	r.Serve().AwaitOutput("hello from orchestrator")
	if runs := r.History("summary"); len(runs) > 0 {
		t.Errorf("the agent ran by itself: %+v", runs[0])
	}
}

func TestABrokenFileIsReportedWholeAndChangesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "[jobs.a]\ncommand = 'x'\ntimeout = 600\n[jobs.b]\nprompt = 'x'\ndir = '.'\nmax_turn = 3\nschedule = '0 0 30 2 *'\n")
	for _, args := range [][]string{{"check"}, {"serve"}, {"run", "a"}, {"next", "b"}} {
		res := r.Do(args...)
		if res.Code != 2 || res.Stdout != "" {
			t.Errorf("%v: %s", args, res)
		}
		rig.Contains(t, res.Stderr, "schedules.toml:3: jobs.a", "schedules.toml:7: jobs.b", `did you mean "max_turns"`, "schedules.toml:8: jobs.b")
	}
	if left, _ := os.ReadDir(r.Home); len(left) > 0 {
		t.Errorf("%s was made in the home folder", left[0].Name())
	}
}

func TestBadUsageSaysWhatToDo(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("backup", "schedule = '@daily'"))
	for line, says := range map[string]string{
		"run":                                 "the usage is: orchestrator run JOB",
		"run backop":                          `did you mean "backup"`,
		"run backup extra":                    "too many arguments",
		"run backup --fast":                   "orchestrator run --help",
		"show backup":                         "orchestrator run backup",
		"show 0000":                           "no run's id begins with",
		"history nobody":                      "there is no job",
		"history --status broken":             "status must be",
		"history -n 0":                        "-n must be",
		"next backup --from tomorrow":         "write it as",
		"pause nobody":                        "there is no job",
		"serve --log-format xml":              "text or json",
		"service":                             "install|uninstall",
		"status -c nowhere.toml":              "nowhere.toml",
		"completion tcsh":                     "bash|zsh|fish|powershell",
		"cancel nobody":                       "nobody",
		"service install --print --label a,b": "is not a label",
		"statsu":                              "status",
	} {
		if res := r.Do(strings.Fields(line)...); res.Code != 2 || !strings.Contains(res.Stderr, says) {
			t.Errorf("%s should say %q: %s", line, says, res)
		}
	}
}

func TestNextCrossesAChangeOfClocksOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "timezone = 'Europe/Berlin'\n"+table("j", "schedule = '30 2 * * *'"))
	for from, want := range map[string][]string{
		"2027-03-27 12:00":     {"2027-03-28T03:00:00+02:00", "2027-03-29T02:30:00+02:00"},
		"2027-10-30T12:00:00Z": {"2027-10-31T02:30:00+02:00", "2027-11-01T02:30:00+01:00"},
	} {
		if got, _ := rig.JSON[[]string](r, "next", "j", "--from", from, "-n", "2"); !slices.Equal(got, want) {
			t.Errorf("from %s: %v, want %v", from, got, want)
		}
	}
}

func TestEveryKeepsItsRhythmAcrossRestarts(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("j", "schedule = '@every 1h'")+table("tick", "schedule = '@every 2s'"))
	first := r.Serve()
	before, _ := rig.JSON[[]time.Time](r, "next", "j")
	r.Await("tick", "succeeded")
	first.Kill()
	r.Serve()
	if after, _ := rig.JSON[[]time.Time](r, "next", "j"); !slices.EqualFunc(before, after, time.Time.Equal) {
		t.Errorf("the slots moved from %v to %v", before, after)
	}
}

func TestPathsAreRelativeToTheFileAndMayHaveSpacesAndAccents(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "")
	config := r.Write(filepath.Join("mes tâches #1 100%", "jobs.toml"), "state_dir = 'état ?'\n"+table("j", "", "write here yes"))
	if filepath.Separator == '\\' {
		config = r.Write(filepath.Join("mes tâches #1 100%", "jobs.toml"), "state_dir = 'état'\n"+table("j", "", "write here yes"))
	}
	r.OK("-c", config, "run", "j")
	if r.Read(filepath.Join("mes tâches #1 100%", "here")) != "yes" {
		t.Error("the command did not run in the file's folder")
	}
	if found, _ := filepath.Glob(filepath.Join(filepath.Dir(config), "état*", "history.db")); len(found) != 1 {
		t.Errorf("the history is not in state_dir: %v", found)
	}
	// The history stays within reach while the file cannot say where it is.
	r.Write(filepath.Join("mes tâches #1 100%", "jobs.toml"), "[jobs.j")
	rig.Contains(t, r.OK("-c", config, "history"), "succeeded")
}

func TestVersionAndCompletions(t *testing.T) {
	t.Parallel()
	r := rig.New(t, table("backup", ""))
	rig.Contains(t, r.OK("--version"), "orchestrator version ")
	rig.Contains(t, r.OK("completion", "powershell"), "Register-ArgumentCompleter")
	rig.Contains(t, r.OK("__complete", "run", ""), "backup\n")
}
