package git

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/plugins/git/internal/repo"
	"example.com/orchestrator/plugins/sdk"
	"example.com/orchestrator/plugins/sdk/sdktest"
)

type options = sdktest.Options

func TestMain(m *testing.M) {
	repo.Waits = []time.Duration{0, 0}
	for _, v := range os.Environ() {
		if name, _, _ := strings.Cut(v, "="); strings.HasPrefix(name, "GIT") || strings.HasPrefix(name, "GH_") || name == "EMAIL" {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("GIT_CONFIG_GLOBAL", repo.Null)
	_ = os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Exit(m.Run())
}

// world is a bare remote, the user's clone of it, which is the job's dir, and a colleague's.
type world struct {
	*sdktest.Harness
	t                   *testing.T
	root                string
	remote, user, other string
	// age is how long ago the next commits are made.
	age time.Duration
}

func emptyWorld(t *testing.T, initFlags ...string) *world {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	t.Parallel()
	root := t.TempDir()
	w := &world{Harness: sdktest.New(t, Plugin()), t: t, root: root,
		remote: filepath.Join(root, "acme", "app.git"), user: filepath.Join(root, "my app"), other: filepath.Join(root, "other")}
	w.git(root, append([]string{"init", "--bare", "--template=", "-b", "main", w.remote}, initFlags...)...)
	for _, dir := range []string{w.user, w.other} {
		w.git(root, append([]string{"init", "--template=", "-b", "main", dir}, initFlags...)...)
		w.git(dir, "remote", "add", "origin", w.remote)
	}
	w.in(w.user)
	return w
}

// newWorld has one commit, a week old.
func newWorld(t *testing.T, initFlags ...string) *world {
	t.Helper()
	w := emptyWorld(t, initFlags...)
	w.age = 7 * 24 * time.Hour
	w.land("start", "a.txt", "one\n", "sub/b.txt", "two\n", ".gitignore", "*.log\n")
	w.git(w.user, "pull", "origin", "main")
	w.age = 0
	return w
}

func (w *world) in(dir string) { w.JobDir, w.Dir = dir, dir }

func (w *world) git(dir string, args ...string) string {
	w.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Colleague", "-c", "user.email=c@x.example", "-c", "gc.auto=0"}, args...)...)
	date := time.Now().Add(-w.age).Format(time.RFC3339)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date)
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// write takes names and contents in turn. A script is made executable.
func (w *world) write(dir string, files ...string) {
	w.t.Helper()
	for i := 0; i < len(files); i += 2 {
		path, mode := filepath.Join(dir, files[i]), fs.FileMode(0o644)
		if strings.HasPrefix(files[i+1], "#!") {
			mode = 0o755
		}
		w.ok(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(files[i+1]), mode)))
	}
}

func (w *world) read(path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		return "(missing)"
	}
	return string(data)
}

func (w *world) commit(dir, subject string, files ...string) string {
	w.t.Helper()
	w.write(dir, files...)
	w.git(dir, "add", "-A")
	w.git(dir, "commit", "--allow-empty", "-m", subject)
	return w.git(dir, "rev-parse", "HEAD")
}

// land is a colleague's commit, pushed.
func (w *world) land(subject string, files ...string) string {
	w.t.Helper()
	commit := w.commit(w.other, subject, files...)
	w.git(w.other, "push", "--force", "origin", "HEAD")
	return commit
}

func (w *world) submodule(name string) {
	w.t.Helper()
	w.git(w.other, "update-index", "--add", "--cacheinfo", "160000,"+w.git(w.other, "rev-parse", "HEAD")+","+name)
	w.git(w.other, "commit", "-m", "submodule")
	w.git(w.other, "push", "origin", "HEAD")
}

func (w *world) ok(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) call(action string, o options) sdk.Result {
	w.t.Helper()
	result, err := w.Call(action, o)
	w.ok(err)
	return result
}

// fails wants a failure with a remedy, and the words somewhere in the two.
func (w *world) fails(action string, o options, words ...string) {
	w.t.Helper()
	_, err := w.Call(action, o)
	failure, ok := errors.AsType[*sdk.Failure](err)
	if !ok || failure.Remedy == "" {
		w.t.Fatalf("%s %v: want a failure with a remedy, got %v", action, o, err)
	}
	w.has(failure.Message+" "+failure.Remedy, words...)
}

// has wants each of the words in text, and none of those that begin with "NOT ".
func (w *world) has(text string, words ...string) {
	w.t.Helper()
	for _, word := range words {
		if word, absent := strings.CutPrefix(word, "NOT "); strings.Contains(text, word) == absent {
			w.t.Errorf("%q (wanted: %v) in:\n%.3000s", word, !absent, text)
		}
	}
}

func (w *world) equal(got, want string) {
	w.t.Helper()
	if got != want {
		w.t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// end cleans up, twice, sees that nothing is left, begins the next run and returns the one that ended.
func (w *world) end(succeeded bool) *sdk.Run {
	w.t.Helper()
	for _, action := range []string{"diff", "worktree", "diff", "worktree"} {
		_, err := w.Cleanup(action, nil)
		w.ok(err)
	}
	if left, _ := os.ReadDir(w.Scratch); len(left) > 0 {
		w.t.Errorf("left in Scratch: %v", left)
	}
	w.equal(w.git(w.user, "for-each-ref", "refs/orchestrator"), "")
	run := w.Run
	w.NextRun(succeeded)
	return run
}

// review is a whole run with git.diff, and returns its input, or its message if it was skipped.
func (w *world) review(o options, succeeded bool) string {
	w.t.Helper()
	result := w.call("diff", o)
	w.end(succeeded)
	if result.Skip {
		return "skipped: " + result.Message
	}
	return result.Inputs[0].Text
}

// fingerprint describes every file of the user's clone but its objects.
func (w *world) fingerprint() string {
	var b strings.Builder
	w.ok(filepath.WalkDir(w.user, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "objects" {
			return fs.SkipDir
		}
		if err == nil {
			fmt.Fprintln(&b, path, repo.Digest(w.read(path)))
		}
		return err
	}))
	return b.String()
}

// trap returns a script, and a check that it never ran.
func (w *world) trap() (script string, check func()) {
	w.unix()
	sprung := filepath.Join(w.root, "sprung")
	return "#!/bin/sh\necho \"$0 $*\" >> '" + sprung + "'\n", func() { w.t.Helper(); w.equal(w.read(sprung), "(missing)") }
}

func (w *world) unix() {
	if runtime.GOOS == "windows" {
		w.t.Skip("needs scripts or symbolic links")
	}
}
