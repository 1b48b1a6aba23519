// Package pipelines_test runs whole pipelines through the real binary: git
// steps against a bare remote, a forge and a receiver on loopback, and the real CLI.
package pipelines_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/orchestrator/e2e/rig"
	"example.com/orchestrator/plugins/git/forgetest"
)

func TestMain(m *testing.M) { rig.Main(m) }

// world is a user's clone in app, its remote, and a colleague's clone.
type world struct {
	*rig.Rig
	forge *forgetest.Server
	phone *rig.Receiver
}

// newWorld takes jobs in which FORGE stands for git.publish's options for the forge.
func newWorld(t *testing.T, jobs string) *world {
	t.Helper()
	for _, program := range []string{"git", "sh"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("there is no %s", program)
		}
	}
	w := &world{forge: forgetest.New(t, "github", "acme/app"), phone: rig.NewReceiver(t)}
	forge := `forge = "github", api_url = ` + rig.Quote(w.forge.API) + `, token = { secret = "github" }`
	w.Rig = rig.New(t, strings.ReplaceAll(jobs, "FORGE", forge)+"\n[notify.phone]\nurl = { secret = \"phone\" }\n")
	w.Setenv("GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
	w.git(".", "init", "--bare", "--initial-branch=main", "acme/app.git")
	w.git(".", "clone", w.Path("acme/app.git"), "colleague")
	w.Write("colleague/test.sh", "grep -q 'left-pad 2.0.1' deps.txt || { echo 'left-pad 2.0.0 is broken'; exit 1; }\n")
	w.push("deps.txt", "left-pad 1.0.0\n")
	w.git(".", "clone", w.Path("acme/app.git"), "app")
	w.Feed(forgetest.Token, "secret", "set", "github")
	w.Feed(w.phone.URL, "secret", "set", "phone")
	return w
}

func (w *world) git(dir string, args ...string) string {
	w.T.Helper()
	return strings.TrimSpace(w.Git(dir, args...))
}

// push is a colleague's commit.
func (w *world) push(name, content string) {
	w.Write("colleague/"+name, content)
	w.git("colleague", "add", ".")
	w.git("colleague", "commit", "-m", "Change "+name)
	w.git("colleague", "push", "origin", "HEAD:main")
}

// clone describes all of the user's clone that no run may change.
func (w *world) clone() string {
	return w.git("app", "for-each-ref") + w.git("app", "status", "--porcelain", "--branch") + w.git("app", "worktree", "list")
}

// scratch lists what runs have left in their scratch folders.
func (w *world) scratch() (left []string) {
	_ = filepath.WalkDir(w.Home, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Base(filepath.Dir(filepath.Dir(filepath.Dir(path)))) == "orchestrator" && filepath.Base(filepath.Dir(filepath.Dir(path))) == "scratch" {
			left = append(left, path)
		}
		return nil
	})
	return left
}

// tidy requires that the runs left nothing behind.
func (w *world) tidy(clone string) {
	w.T.Helper()
	if left := w.scratch(); left != nil {
		w.T.Errorf("left behind: %v", left)
	}
	if now := w.clone(); now != clone {
		w.T.Errorf("the user's clone was\n%s\nand is\n%s", clone, now)
	}
}

func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}
