package scaffold_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sirupsen/logrus/hooks/test"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/sidecar"
	"example.com/orchestrator/plugins/scaffold"
)

var update = flag.Bool("update", false, "give the template the versions in the project's go.mod")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(data)
}

func runGo(t *testing.T, dir string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("this test needs go")
	}
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOFLAGS=-buildvcs=false", "GOWORK=off")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", args[0], err, out)
	}
	return string(out)
}

func updateTemplate(t *testing.T) {
	dir := t.TempDir()
	check(t, scaffold.New(dir, "PLUGIN"))
	check(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte(read(t, "../../go.mod")), 0o600))
	runGo(t, dir, "mod", "edit", "-module=example.com/plugin/PLUGIN",
		"-require=example.com/orchestrator@v0.0.0", "-replace=example.com/orchestrator=./third_party/orchestrator")
	runGo(t, dir, "mod", "tidy")
	for _, name := range []string{"go.mod", "go.sum"} {
		check(t, os.WriteFile("template/"+name+".txt", []byte(read(t, dir, name)), 0o600))
	}
}

func TestNewPluginBuildsPassesAndServes(t *testing.T) {
	if *update {
		updateTemplate(t)
		return
	}
	home := t.TempDir()
	dir := filepath.Join(home, "my plugins", "my-notes")
	check(t, scaffold.New(dir, "my-notes"))
	if out := runGo(t, dir, "test", "-v", "./..."); !strings.Contains(out, "--- PASS: TestChanged") {
		t.Fatalf("its test did not run:\n%s", out)
	}
	runGo(t, dir, "build")

	pool := process.NewPool()
	defer pool.Close()
	logger, _ := test.NewNullLogger()
	host := sidecar.NewHost(pool, logger)
	defer host.Close()
	check(t, os.WriteFile(filepath.Join(home, "notes.md"), []byte("hello"), 0o600))
	result, err := host.Step(t.Context(), sidecar.Call{
		Plugin: sidecar.Plugin{
			Plugin:  job.Plugin{Name: "my-notes", Dir: dir, Command: job.Command{Args: []string{"./my-notes"}}},
			Environ: os.Environ(),
		},
		Action: "changed", Options: json.RawMessage(`{"path":"notes.md"}`), Run: &job.Run{}, Dir: home,
	})
	check(t, err)
	if len(result.Inputs) != 1 || result.Inputs[0] != (job.Input{Label: "notes.md", Text: "hello"}) {
		t.Errorf("got %+v", result)
	}
}

func TestNewRefuses(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"", "a.b", "../up", "two words", "9lives", "NUL", "vendor", "v2"} {
		if err := scaffold.New(dir, name); err == nil || !strings.Contains(err.Error(), "cannot name a plugin") {
			t.Errorf("name %q: got %v", name, err)
		}
	}
	check(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte("mine"), 0o600))
	if err := scaffold.New(dir, "notes"); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("got %v", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || read(t, dir, "main.go") != "mine" {
		t.Errorf("the folder was changed: %v", entries)
	}
}

func TestTutorialShowsTheTemplate(t *testing.T) {
	template := read(t, "template/main.go.txt")
	if !strings.Contains(read(t, "../../docs/writing-plugins.md"), template[strings.Index(template, "var plugin"):]) {
		t.Error("docs/writing-plugins.md differs from template/main.go.txt")
	}
}
