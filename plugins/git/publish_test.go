package git

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/orchestrator/plugins/git/forgetest"
	"example.com/orchestrator/plugins/git/internal/checkout"
	"example.com/orchestrator/plugins/sdk"
)

var bump = options{"branch": "chore/bump"}

// edit begins a run in a worktree and changes files there.
func (w *world) edit(files ...string) {
	w.t.Helper()
	w.call("worktree", options{"base": "origin/main"})
	w.write(w.Dir, files...)
}

func (w *world) branches() string {
	return w.git(w.remote, "for-each-ref", "--format=%(refname:short)")
}

func TestPublishReplacesItsOwnCommitAndRepeatsNothing(t *testing.T) {
	w := newWorld(t)
	w.edit()
	w.has(w.call("publish", bump).Message, "Nothing changed")
	w.equal(w.branches(), "main")
	w.write(w.Dir, "a.txt", "two\n")
	w.call("publish", bump)
	run := w.end(false) // No state is stored, as when the run dies after the push.
	w.has(w.read(checkout.Kept(run, "changes.diff")), "-one\n+two")
	w.equal(checkout.Kept(run, "unpublished.patch"), "")
	w.equal(w.git(w.remote, "log", "-1", "--format=%s, %an <%ce>", "chore/bump"), "test: automated changes, orchestrator <orchestrator@localhost>")
	first := w.git(w.remote, "rev-parse", "chore/bump")

	w.Resumes = run
	w.edit()
	w.has(w.call("publish", bump).Message, "already")
	w.equal(w.git(w.remote, "rev-parse", "chore/bump"), first)
	w.end(false)

	base := w.land("moved on", "c.txt", "tres\n")
	w.git(w.user, "config", "user.name", "Owner")
	w.edit("a.txt", "three\n")
	w.call("publish", bump)
	w.equal(w.git(w.remote, "log", "-1", "--format=%P %an", "chore/bump"), base+" Owner")
}

func TestPublishOverwritesNobody(t *testing.T) {
	for name, meddle := range map[string][]string{"added": {"-m", "mine"}, "amended": {"--amend", "--no-edit"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.edit("a.txt", "two\n")
			w.call("publish", bump)
			w.end(true)
			w.git(w.other, "fetch")
			w.git(w.other, "checkout", "chore/bump")
			w.write(w.other, "sub/b.txt", "by hand\n")
			w.git(w.other, append([]string{"commit", "-a"}, meddle...)...)
			w.git(w.other, "push", "--force")

			w.edit("a.txt", "three\n")
			w.fails("publish", bump, "this job did not make")
			w.equal(w.git(w.remote, "show", "chore/bump:sub/b.txt"), "by hand")
			w.has(w.read(checkout.Kept(w.end(false), "unpublished.patch")), "+three")

			w.git(w.other, "push", "origin", "HEAD:main") // Once merged, nothing can be lost.
			w.edit("a.txt", "three\n")
			w.call("publish", bump)
			w.end(true)
			w.Run.Job = "another"
			w.edit("a.txt", "four\n")
			w.fails("publish", bump, "this job did not make")
		})
	}
}

func TestAResumeAfterMergingAPersonsCommitPublishes(t *testing.T) {
	w := newWorld(t)
	w.commit(w.other, "mine", "sub/b.txt", "by hand\n")
	w.git(w.other, "push", "origin", "HEAD:refs/heads/chore/bump")
	w.edit("a.txt", "two\n")
	w.fails("publish", bump, "this job did not make", "resume")
	run := w.end(false)

	w.git(w.other, "push", "origin", "HEAD:main")
	w.Resumes = run
	w.edit()
	w.call("publish", bump)
	w.equal(w.git(w.remote, "show", "chore/bump:a.txt")+", "+w.git(w.remote, "show", "main:sub/b.txt"), "two, by hand")
}

func TestOnlyChangesOutOfBoundsAreForTheAgentToRepair(t *testing.T) {
	w := newWorld(t)
	w.commit(w.other, "mine", "sub/b.txt", "by hand\n")
	w.git(w.other, "push", "origin", "HEAD:refs/heads/theirs")
	w.edit("a.txt", "two\n")
	forge := forgetest.New(t, "github", "acme/app")
	for want, o := range map[string]options{
		"does not cover":        {"branch": "b", "paths": []string{"sub"}},
		"this job did not make": {"branch": "theirs"},
		"push_to_base":          {"branch": "main"},
		"is pushed, but":        {"branch": "b", "pull_request": true, "api_url": forge.API, "token": "wrong-token"},
	} {
		_, err := w.Call("publish", o)
		failure, ok := errors.AsType[*sdk.Failure](err)
		if !ok || failure.Permanent == (want == "does not cover") {
			t.Fatalf("%s: got %#v", want, err)
		}
		w.has(failure.Message+failure.Remedy, want)
	}
}

func TestTheLeaseStopsAPushThatRacesAPerson(t *testing.T) {
	w := newWorld(t)
	w.unix()
	w.git(w.other, "checkout", "-b", "theirs")
	theirs := w.land("theirs", "c.txt", "tres\n")
	w.write(w.root, "receive", "#!/bin/sh\ngit -C \"$1\" update-ref refs/heads/chore/bump "+theirs+"\nexec git receive-pack \"$1\"\n")
	w.git(w.user, "config", "remote.origin.receivepack", filepath.Join(w.root, "receive"))
	w.edit("a.txt", "two\n")
	w.fails("publish", bump, "this job did not make")
	w.equal(w.git(w.remote, "rev-parse", "chore/bump"), theirs)
}

func TestPublishReachesTheBaseOnlyOnPurpose(t *testing.T) {
	w := newWorld(t)
	w.git(w.other, "push", "origin", "HEAD:refs/heads/develop")
	w.call("worktree", options{"base": "origin/develop"})
	w.write(w.Dir, "a.txt", "two\n")
	for _, branch := range []string{"develop", "main", "MAIN", "refs/heads/main"} {
		w.fails("publish", options{"branch": branch}, "push_to_base")
	}
	for _, branch := range []string{"origin/x", "--force", "a:main", "a b", "HEAD", "x/{nope}", "x/{task}", "refs/tags/v1"} {
		w.fails("publish", options{"branch": branch}, "branch")
	}
	w.call("publish", options{"branch": "develop", "push_to_base": true})
	w.land("moved on", "c.txt", "tres\n")
	w.fails("publish", options{"branch": "main", "push_to_base": true}, "commits that the worktree does not")
	w.equal(w.branches()+w.git(w.remote, "show", "develop:a.txt"), "develop\nmaintwo")
}

func TestPublishLeaksNoUnpushedCommit(t *testing.T) {
	w := newWorld(t)
	w.commit(w.user, "private", "p.txt", "private\n")
	w.call("worktree", options{"base": "main"})
	w.write(w.Dir, "a.txt", "two\n")
	w.fails("publish", bump, "not pushed")
	w.git(w.user, "push", "origin", "main")
	w.call("publish", bump)
}

func TestARemotesRefusalIsPassedOn(t *testing.T) {
	w := newWorld(t)
	w.unix()
	w.write(w.remote, "hooks/pre-receive", "#!/bin/sh\necho branch is locked\nexit 1\n")
	w.edit("a.txt", "two\n")
	w.fails("publish", bump, "refused", "branch is locked")
}

func TestBounds(t *testing.T) {
	link := func(w *world, target, name string) { w.unix(); w.ok(os.Symlink(target, filepath.Join(w.Dir, name))) }
	for want, change := range map[string]func(*world){
		"sub/.Claude/x":   func(w *world) { w.write(w.Dir, "sub/.Claude/x", "x") },
		".gitlab-ci.yml":  func(w *world) { w.commit(w.Dir, "agent's", ".gitlab-ci.yml", "x") },
		"workflows/ci":    func(w *world) { w.git(w.Dir, "mv", ".github/workflows/ci.yml", "sub/ci.yml") },
		`".github"`:       func(w *world) { w.ok(os.RemoveAll(filepath.Join(w.Dir, ".github"))); link(w, "sub", ".github") },
		"symbolic link":   func(w *world) { link(w, "../../outside", "sub/link") },
		"does not cover":  func(w *world) { w.ok(os.Remove(filepath.Join(w.Dir, "a.txt"))) },
		"(by *.pem)":      func(w *world) { w.write(w.Dir, "sub/k.pem", "x") },
		"another git rep": func(w *world) { w.git(w.Dir, "clone", "--quiet", w.remote, "sub/clone") },
	} {
		t.Run("", func(t *testing.T) {
			w := newWorld(t)
			w.land("ci", ".github/workflows/ci.yml", "ci\n")
			w.edit("sub/b.txt", "fine\n")
			change(w)
			w.fails("publish", options{"branch": "b", "paths": []string{"sub"}, "protected": []string{"*.pem"}}, want)
			w.equal(w.branches(), "main")
			w.has(w.read(checkout.Kept(w.end(false), "unpublished.patch")), "+fine")
		})
	}
}

func TestFilesInAnEmptySubmoduleAreNotDropped(t *testing.T) {
	w := newWorld(t)
	w.submodule("module")
	w.edit("module/x.txt", "stray\n")
	w.fails("publish", bump, "submodule")
	w.has(w.read(checkout.Kept(w.end(false), "unpublished.patch")), "+stray")
}

func TestBareAndPartialClones(t *testing.T) {
	for _, flag := range []string{"--bare", "--filter=blob:none", "--sparse"} {
		t.Run(flag, func(t *testing.T) {
			w := newWorld(t)
			w.git(w.remote, "config", "uploadpack.allowFilter", "true")
			w.user = filepath.Join(w.root, "special")
			w.git(w.root, "clone", flag, "file://"+filepath.ToSlash(w.remote), w.user)
			w.in(w.user)
			w.land("fresh", "sub/b.txt", "dos\n")
			w.has(w.review(nil, true), "-two\n+dos")
			w.edit("a.txt", "two\n")
			w.equal(w.read(w.Dir, "sub/b.txt")+w.git(w.Dir, "status", "--porcelain"), "dos\nM a.txt")
			w.has(w.call("publish", bump).Message, "1 file.")
			w.end(true)
		})
	}
}

func TestWhatAProtectedLinkLeadsToIsProtected(t *testing.T) {
	w := newWorld(t)
	w.unix()
	w.ok(os.Symlink("sub", filepath.Join(w.other, ".claude")))
	w.land("link")
	w.edit("sub/settings.json", "{}")
	w.fails("publish", bump, "the link .claude")
}

func TestTheAgentsOwnCommitsAreNotPushed(t *testing.T) {
	w := newWorld(t)
	w.edit()
	w.commit(w.Dir, "Fixes #1", ".mcp.json", "{}", "a.txt", "two\n")
	w.git(w.Dir, "rm", ".mcp.json")
	w.call("publish", bump)
	w.has(w.git(w.remote, "log", "--stat", "main..chore/bump"), "a.txt", "NOT .mcp.json", "NOT Fixes")
}

func TestPullRequest(t *testing.T) {
	for kind, variable := range map[string]string{"github": "GITHUB_TOKEN", "gitlab": "GITLAB_TOKEN"} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			server := forgetest.New(t, kind, "acme/app")
			server.HasBranch = func(name string) bool { return w.read(w.remote, "refs/heads", name) != "(missing)" }
			var down atomic.Bool
			server.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
				if down.Load() {
					rw.WriteHeader(http.StatusServiceUnavailable)
					return
				}
				next.ServeHTTP(rw, r)
			})
			o := options{"branch": "{job}/bump", "pull_request": true, "api_url": server.API}
			w.edit("a.txt", "two\n")
			w.fails("publish", o, "no token", "orchestrator secret set")
			w.equal(w.branches(), "main")

			w.Env = append(w.Env, variable+"="+forgetest.Token)
			down.Store(true)
			w.fails("publish", o, "is pushed, but", "503")
			down.Store(false)
			w.Resumes = w.end(false)
			w.edit()
			w.git(w.user, "config", "credential.helper", "!printf 'username=me\\npassword="+forgetest.Token+"\\n' #")
			opened := w.call("publish", o)
			w.has(opened.Message, "already", "Opened")
			w.end(true)

			w.git(w.user, "config", "--unset", "credential.helper")
			o["token"] = forgetest.Token + "\n"
			w.edit("a.txt", "three\n")
			w.Run.Result = "Fixes #1, @you\n```\n/merge\n[skip ci]\n\nCo-authored-by: X <x@x.example>\n" + strings.Repeat("@a ", 50_000)
			w.equal(w.call("publish", o).Links[0].URL, opened.Links[0].URL)
			pulls := server.Pulls()
			if len(pulls) != 1 || pulls[0].Branch != "test/bump" || pulls[0].Base != "main" || strings.Count(pulls[0].Body, "```") != 2 {
				t.Fatalf("got %.500v", pulls)
			}
			for _, text := range []string{pulls[0].Body, w.git(w.remote, "log", "-1", "--format=%B", "test/bump")} {
				w.has(text, "you", "Cut short", "NOT #1", "NOT @you", "NOT \n/merge", "NOT [skip ci]", "NOT Co-authored-by")
			}
			w.has(w.Logged(), "NOT "+forgetest.Token)
		})
	}
}

func TestPublishSignsIfTheUserDoes(t *testing.T) {
	w := newWorld(t)
	key := filepath.Join(w.root, "key")
	if exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run() != nil {
		t.Skip("ssh-keygen is not installed")
	}
	w.git(w.user, "config", "commit.gpgSign", "true")
	w.git(w.user, "config", "gpg.format", "ssh")
	w.edit("a.txt", "two\n")
	w.fails("publish", bump, "could not be signed")
	// OpenSSH asks for this passphrase as it would for a password or a host's key.
	script, check := w.trap()
	w.write(w.root, "askpass", script)
	w.Env = append(w.Env, "DISPLAY=none", "SSH_AUTH_SOCK=", "SSH_ASKPASS="+filepath.Join(w.root, "askpass"))
	w.ok(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", "made-up", "-f", key+"-locked").Run())
	w.git(w.user, "config", "user.signingKey", key+"-locked")
	w.fails("publish", bump, "could not be signed", "incorrect passphrase")
	check()
	w.git(w.user, "config", "user.signingKey", key)
	w.call("publish", bump)
	w.write(w.Dir, "a.txt", "three\n")
	w.call("publish", bump)
	w.has(w.git(w.remote, "cat-file", "commit", "chore/bump"), "gpgsig")
}

func TestPublishUploadsLFSFiles(t *testing.T) {
	w := newWorld(t)
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("git-lfs is not installed")
	}
	for _, dir := range []string{w.user, w.other} {
		w.git(dir, "remote", "set-url", "origin", "file://"+filepath.ToSlash(w.remote))
		w.git(dir, "lfs", "install", "--local")
	}
	w.land("lfs", ".gitattributes", "*.bin filter=lfs -text\n", "old.bin", "old data")
	w.edit("new.bin", "new data")
	w.equal(w.read(w.Dir, "old.bin"), "old data")
	w.has(w.call("publish", bump).Message, "1 file.")
	w.has(w.git(w.remote, "show", "chore/bump:new.bin"), "oid sha256:")
	w.git(w.other, "pull", "origin", "chore/bump")
	w.equal(w.read(w.other, "new.bin"), "new data")
}

func TestBranchName(t *testing.T) {
	for task, want := range map[string]string{"fix login.md": "fix-login.md", "../../main": "main", "-x.lock": "x", "größe~^:?*[": "größe"} {
		p := sdk.Placeholders{Job: "my job", Slot: "2027-01-02T03:04:05+01:00", Task: task}
		if got := branchName("{job}/{slot}/{task}", p); got != "my-job/2027-01-02T03-04-05-01-00/"+want {
			t.Errorf("%q: got %q", task, got)
		}
	}
}
