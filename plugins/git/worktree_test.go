package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"example.com/orchestrator/plugins/git/internal/checkout"
	"example.com/orchestrator/plugins/sdk/sdktest"
)

func TestTheUsersCloneIsUntouched(t *testing.T) {
	w := newWorld(t)
	w.write(w.user, "a.txt", "stashed\n")
	w.git(w.user, "stash")
	w.write(w.user, "a.txt", "staged\n", "mine.txt", "untracked\n")
	w.git(w.user, "add", "a.txt")
	for _, key := range []string{"core.splitIndex", "fetch.prune", "fetch.pruneTags", "push.followTags", "remote.origin.mirror"} {
		w.git(w.user, "config", key, "true")
	}
	w.git(w.user, "tag", "-a", "-m", "private", "private")
	w.land("fresh", "c.txt", "tres\n")
	w.git(w.other, "push", "origin", "HEAD:refs/tags/v1")
	before := w.fingerprint()

	w.call("worktree", options{"base": "origin/main"})
	w.equal(w.read(w.Dir, "c.txt")+w.read(w.Dir, "a.txt"), "tres\none\n")
	w.write(w.Dir, "a.txt", "agent's stash\n")
	w.git(w.Dir, "stash")
	w.git(w.Dir, "checkout", "-b", "agent")
	w.git(w.Dir, "config", "core.hooksPath", ".husky")
	w.commit(w.Dir, "agent's", "a.txt", "two\n")
	w.call("publish", bump)
	w.end(true)

	w.equal(w.fingerprint(), before)
	w.equal(w.git(w.remote, "for-each-ref", "--format=%(refname)"), "refs/heads/chore/bump\nrefs/heads/main\nrefs/tags/v1")
	w.git(w.user, "fsck", "--connectivity-only")
}

func TestUnpublishedWorkIsKeptAndRestored(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			w := newWorld(t, "--object-format="+format)
			w.call("worktree", nil)
			w.write(w.Dir, "forced.log", "forced\n")
			w.git(w.Dir, "add", "-f", "forced.log")
			w.commit(w.Dir, "agent's commit", "a.txt", "committed\n")
			w.write(w.Dir, "a.txt", "stashed\n")
			w.git(w.Dir, "stash")
			w.ok(os.RemoveAll(filepath.Join(w.Dir, "sub")))
			files := []string{"sub", "now a file\r\n", "new/ü x.bin", "\x00\x01\xff", "nested/n.txt", "nested \n"}
			w.write(w.Dir, append(files, "noise.log", "ignored\n")...)
			w.git(filepath.Join(w.Dir, "nested"), "init")
			failed := w.end(false)
			w.git(w.user, "apply", "--check", checkout.Kept(failed, "unpublished.patch"))
			w.land("moved on", "a.txt", "conflict\n")

			// A resumed run that fails hands the work on again.
			for range 2 {
				w.Resumes = failed
				w.has(w.call("worktree", nil).Message, "with the work of run "+failed.ID)
				files = append(files, "a.txt", "committed\n", "forced.log", "forced\n", "noise.log", "(missing)")
				for i := 0; i < len(files); i += 2 {
					w.equal(w.read(w.Dir, files[i]), files[i+1])
				}
				w.equal(w.git(w.Dir, "log", "-1", "--format=%s"), "agent's commit")
				w.has(w.git(w.Dir, "stash", "show", "-p"), "+stashed")
				failed = w.end(false)
			}
		})
	}
}

func TestNoWorkKeepsNothing(t *testing.T) {
	w := newWorld(t)
	w.call("worktree", options{"base": "main"})
	w.write(w.Dir, "a.txt", "one\n", "cache.log/x", "ignored")
	w.ok(os.Chmod(filepath.Join(w.Dir, "cache.log"), 0o500))
	w.git(w.user, "gc", "--prune=now") // This packs the temporary refs.
	if run := w.end(true); len(run.Files) != 0 {
		t.Errorf("kept %v", run.Files)
	}
}

func TestWorkOutlivesTheUsersRepository(t *testing.T) {
	w := newWorld(t)
	w.call("worktree", nil)
	w.write(w.Dir, "a.txt", "precious\n")
	w.ok(os.RemoveAll(w.user))
	result, err := w.Cleanup("worktree", nil)
	w.ok(err)
	w.equal(w.read(result.Files[0].Path, "a.txt"), "precious\n")
}

func TestCleanupAfterAStepThatWasStopped(t *testing.T) {
	w := newWorld(t)
	w.land("fresh", "c.txt", "tres\n")
	before := w.fingerprint()
	for limit, done := time.Millisecond, false; !done; limit += limit/2 + 1 {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		w.Context = ctx
		_, err := w.Call("worktree", nil)
		cancel()
		w.Context, done = t.Context(), err == nil
		if run := w.end(false); len(run.Files) != 0 {
			t.Fatalf("stopped after %v, it kept %v", limit, run.Files)
		}
		w.equal(w.fingerprint(), before)
	}
	w.call("worktree", nil)
	w.ok(os.RemoveAll(w.Scratch)) // As a reboot may.
	w.end(false)
	w.equal(w.fingerprint(), before)
}

func TestRunsShareARepository(t *testing.T) {
	w := newWorld(t)
	w.land("fresh", "c.txt", "tres\n")
	var group sync.WaitGroup
	for i := range 4 {
		h := sdktest.New(t, Plugin())
		h.JobDir, h.Dir = w.user, w.user
		group.Go(func() {
			_, err := h.Call("worktree", nil)
			if err == nil {
				err = os.WriteFile(filepath.Join(h.Dir, "a.txt"), fmt.Append(nil, i), 0o644)
			}
			if err == nil {
				_, err = h.Call("publish", options{"branch": fmt.Sprint("b", i)})
			}
			if _, problem := h.Cleanup("worktree", nil); err != nil || problem != nil {
				t.Error(err, problem)
			}
		})
	}
	group.Wait()
	for i := range 4 {
		w.equal(w.git(w.remote, "show", fmt.Sprintf("b%d:a.txt", i)), fmt.Sprint(i))
	}
	w.end(true)
}

func TestNothingThatTheAgentWroteIsRun(t *testing.T) {
	w := newWorld(t)
	script, check := w.trap()
	w.land("tools", ".gitattributes", "*.secret filter=rot\n", "rot.sh", "#!/bin/sh\ntr a-z n-za-m\n")
	w.submodule("module")
	for key, value := range map[string]string{
		"core.hooksPath": ".husky", "core.fsmonitor": "./evil", "filter.rot.clean": "./rot.sh", "filter.rot.smudge": "./rot.sh",
		"filter.rot.required": "true", "filter.evil.clean": "./evil", "filter.evil.smudge": "./evil", "diff.evil.textconv": "./evil",
	} {
		w.git(w.user, "config", key, value)
	}
	w.call("worktree", nil)
	w.git(w.Dir, "clone", "--quiet", w.remote, "module")
	w.git(w.Dir, "clone", "--quiet", w.remote, "decoy.log")
	evil := filepath.Join(w.Dir, "evil")
	for _, dir := range []string{"module", "decoy.log", "."} {
		w.git(filepath.Join(w.Dir, dir), "config", "core.fsmonitor", evil)
	}
	for _, hook := range []string{"pre-commit", "commit-msg", "pre-push", "post-checkout", "post-index-change", "reference-transaction"} {
		w.write(w.Dir, ".husky/"+hook, script)
	}
	w.write(w.Dir, "evil", script, "rot.sh", script, "x.secret", "plain\n", ".gitattributes", "* filter=evil diff=evil\n",
		".git", "gitdir: decoy.log/.git\n", ".gitmodules", "[submodule \"module\"]\npath = module\nurl = .\nupdate = rebase\nignore = none\n")
	w.call("publish", bump)
	w.equal(w.git(w.remote, "cat-file", "blob", "chore/bump:x.secret"), "cynva")
	for _, action := range []string{"worktree", "diff"} {
		_, err := w.Cleanup(action, nil)
		w.ok(err)
	}
	run := w.Run
	w.NextRun(false)
	w.Resumes = run
	w.call("worktree", nil)
	w.equal(w.read(w.Dir, "x.secret"), "plain\n")
	check()
}
