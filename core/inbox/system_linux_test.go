package inbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"example.com/orchestrator/core/job"
)

func TestLinksAndPipesFailUnread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		private := filepath.Join(t.TempDir(), "private")
		must(t, os.WriteFile(private, []byte("private"), 0o600))
		must(t, os.Symlink(private, filepath.Join(f.dir, "link.md")))
		must(t, syscall.Mkfifo(filepath.Join(f.dir, "pipe.md"), 0o600))
		settled(t, f)
		for range 2 {
			task, err := f.Claim(next(t, f), job.NewID())
			must(t, err)
			if content, err := task.Read(); content != "" || !errors.Is(err, errNotOrdinary) {
				t.Errorf("%s was read as %q, %v", task.Name, content, err)
			}
			must(t, f.File(task, ended(task, job.Failed, "")))
			if !exists(filepath.Join(f.dir, failedDir, task.Name)) {
				t.Errorf("%s is not in failed", task.Name)
			}
		}
	})
}

func TestALinkedFolderIsRefusedAndTheTaskWaits(t *testing.T) {
	f := open(t)
	must(t, os.Remove(filepath.Join(f.dir, doneDir)))
	must(t, os.Symlink(t.TempDir(), filepath.Join(f.dir, doneDir)))
	write(t, f, "a.md", "task")
	if _, err := f.Claim("a.md", "r1"); err == nil || !strings.Contains(err.Error(), "real folder") {
		t.Errorf("got %v", err)
	}
	if name := next(t, f); name != "" || !exists(filepath.Join(f.dir, "a.md")) {
		t.Errorf("the task must stay and be passed over; next is %q", name)
	}
}

func TestNamesThatOnlyUnixAllows(t *testing.T) {
	f := open(t)
	for _, name := range []string{"two\nlines.md", "caf\xe9.md", `-rf \*:?.md`} {
		task := claim(t, f, name, "task", job.NewID())
		must(t, f.File(task, ended(task, job.Succeeded, "answer")))
		if !exists(filepath.Join(f.dir, doneDir, name)) || !exists(filepath.Join(f.dir, outboxDir, name)) {
			t.Errorf("%q is not filed under its name", name)
		}
	}
}

func TestLookAndMoveReplacesNothing(t *testing.T) {
	f := open(t)
	write(t, f, "a", "first")
	write(t, f, "b", "second")
	if err := lookAndMove(filepath.Join(f.dir, "a"), filepath.Join(f.dir, "b")); !errors.Is(err, os.ErrExist) {
		t.Errorf("got %v", err)
	}
	must(t, lookAndMove(filepath.Join(f.dir, "a"), filepath.Join(f.dir, "c")))
	expectTree(t, f, map[string]string{"b": "second", "c": "first"})
}
