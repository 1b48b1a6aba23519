package rehearse

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/claude/rule"
	"example.com/orchestrator/core/job"
)

func testWorld(t *testing.T) (w *world, dir string) {
	dir = t.TempDir()
	w, err := newWorld(&Job{dir: dir, request: claude.Request{Dir: dir, Agent: &job.Agent{}}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(w.base) })
	return w, dir
}

func TestRulesMoveWithTheirPaths(t *testing.T) {
	w, dir := testWorld(t)
	for written, want := range map[string]string{
		rule.Tree("Edit", dir).String():                 rule.Tree("Edit", w.at(dir)).String(),
		rule.Tree("Edit", w.at(dir)).String():           rule.Tree("Edit", w.at(dir)).String(),
		"Bash(cat " + filepath.ToSlash(dir) + "/*)":     "Bash(cat " + filepath.ToSlash(w.at(dir)) + "/*)",
		"Bash(sed /no-such-folder/d a/tmp > /dev/null)": "",
		"Read(~/notes/**)":                              "",
		"Edit(/docs/**)":                                "",
		"WebFetch(domain:example.test)":                 "",
	} {
		if want == "" {
			want = written
		}
		if got := w.rule(written); got != want {
			t.Errorf("%s became %s, want %s", written, got, want)
		}
	}
	if path := filepath.Join(dir, "a"); w.real(w.at(path)) != path || w.real(rule.File("Read", w.at(path)).String()) != rule.File("Read", path).String() {
		t.Errorf("%s came back as %s", path, w.real(w.at(path)))
	}
}

func TestNoLinkLeavesTheWorld(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("making links needs a privilege")
	}
	w, dir := testWorld(t)
	links := map[string]string{"out": t.TempDir(), "root": "../../../../../../../../..", "gone": "/no/such/place", "loop": "loop/loop/loop"}
	for name, target := range links {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
		w.outline(filepath.Join(dir, name, "file"))
	}
	found := 0
	err := filepath.WalkDir(w.root, func(path string, _ fs.DirEntry, err error) error {
		if target, notLink := os.Readlink(path); notLink == nil {
			found++
			if rel, _ := filepath.Rel(w.root, target); !filepath.IsLocal(rel) {
				t.Errorf("%s leads to %s", path, target)
			}
		}
		return err
	})
	if err != nil || found < 3 {
		t.Errorf("found %d links: %v", found, err)
	}
}
