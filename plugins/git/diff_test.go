package git

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/orchestrator/plugins/sdk/sdktest"
)

var follow = options{"ref": "origin/main"}

func TestDiffCoversEachCommitUntilARunSucceeds(t *testing.T) {
	w := newWorld(t)
	w.has(w.review(follow, true), "skipped: Nothing has changed in origin/main")
	w.land("first", "a.txt", "uno\n")
	w.has(w.review(follow, false), "1 commit of origin/main", "first", "-one\n+uno", "NOT start")
	w.land("second", "c.txt", "tres\n")
	result := w.call("diff", follow)
	w.has(result.Inputs[0].Text, "2 commits", "first", "second", "+tres")
	w.equal(w.read(w.Dir, "c.txt"), "tres\n")
	w.has(w.git(w.Dir, "log", "--oneline", "origin/main"), "second", "start")
	w.equal(w.git(w.Dir, "status", "--porcelain"), "")
	if run := w.end(true); len(run.Files) != 1 {
		t.Errorf("kept %v, want only the range", run.Files)
	}
	w.has(w.review(nil, true), "skipped")
}

func TestAFailedFirstRunKeepsItsStart(t *testing.T) {
	w := newWorld(t)
	w.land("first", "a.txt", "uno\n")
	w.has(w.review(follow, false), "first")
	// By its date this commit, and so all before it, is outside since.
	w.age = 48 * time.Hour
	w.land("second", "c.txt", "tres\n")
	w.has(w.review(follow, true), "first", "second")
}

func TestDiffOfYoungRepositories(t *testing.T) {
	w := emptyWorld(t)
	for _, ref := range []string{"", "origin/main", "HEAD", "main"} {
		w.has(w.review(options{"ref": ref}, false), "skipped", "no commit yet")
	}
	w.fails("worktree", nil, "no commit yet")
	w.end(false)
	w.land("root", "a.txt", "one\n")
	w.land("next", "b.txt", "two\n")
	w.has(w.review(follow, true), "2 commits", "+one", "+two")
}

func TestDiffOfAShallowCloneSaysWhatItCannotKnow(t *testing.T) {
	w := newWorld(t)
	w.land("boundary", "a.txt", "uno\n")
	w.user = filepath.Join(w.root, "shallow")
	w.git(w.root, "clone", "--depth=1", "file://"+filepath.ToSlash(w.remote), w.user)
	w.in(w.user)
	w.land("later", "c.txt", "tres\n")
	result := w.call("diff", follow)
	w.has(result.Inputs[0].Text, "shallow", "+tres", "NOT +two")
	w.has(w.git(w.Dir, "log", "--oneline"), "later", "boundary")
}

func TestDiffInASubfolderOfALinkedWorktree(t *testing.T) {
	w := newWorld(t)
	w.git(w.user, "worktree", "add", filepath.Join(w.root, "linked"))
	w.in(filepath.Join(w.root, "linked", "sub"))
	w.land("outside", "a.txt", "uno\n")
	w.has(w.review(follow, true), "skipped", "under sub/")
	w.land("inside", "sub/b.txt", "dos\n", "a.txt", "eins\n", "sub/x/big.lock", "locked\n", "sub/vendor/v", "vendored\n")
	result := w.call("diff", options{"exclude": []string{"*.lock", "vendor/"}})
	w.has(result.Inputs[0].Text, "+++ b/b.txt", "NOT eins", "NOT locked", "NOT vendored")
	w.equal(w.read(w.Dir, "b.txt"), "dos\n")
}

func TestDiffTakesOldCommitsThatAMergeBrings(t *testing.T) {
	w := newWorld(t)
	w.git(w.other, "checkout", "-b", "side")
	w.age = 72 * time.Hour
	w.commit(w.other, "old side work", "side.txt", "side\n")
	w.age = 0
	w.git(w.other, "checkout", "main")
	w.land("seen", "a.txt", "uno\n")
	w.review(follow, true)
	// The commit that was handled becomes the merge's second parent.
	w.git(w.other, "checkout", "side")
	w.git(w.other, "merge", "--no-edit", "main")
	w.git(w.other, "push", "origin", "side:main")
	w.has(w.review(follow, true), "old side work", "+side", "NOT uno", "NOT rewritten")
}

func TestDiffSurvivesAForcePush(t *testing.T) {
	for _, c := range []string{"kept", "collected", "unrelated"} {
		t.Run(c, func(t *testing.T) {
			w := newWorld(t)
			w.age = 2 * time.Hour
			w.land("stays", "stays.txt", "stays\n")
			w.age = time.Hour
			w.land("doomed", "a.txt", "uno\n")
			w.review(follow, true)
			w.git(w.other, "reset", "--hard", "HEAD~")
			if c == "unrelated" {
				w.age = 2 * time.Hour
				w.git(w.other, "reset", "--hard", w.git(w.other, "commit-tree", "-m", "new root", "HEAD^{tree}"))
			}
			w.age = 0
			w.land("replacement", "a.txt", "eins\n")
			if c != "kept" {
				w.git(w.user, "gc", "--prune=now")
			}
			w.has(w.review(follow, true), "rewritten", "replacement", "-one\n+eins", "NOT doomed", "NOT stays")
			w.git(w.other, "push", "--force", "origin", "HEAD~:main")
			w.has(w.review(follow, true), "skipped")
		})
	}
}

func TestABacklogIsTakenOldestFirstAndAGiantDoesNotWedgeIt(t *testing.T) {
	w := newWorld(t)
	small := options{"max_kb": 3}
	for i := range 5 {
		w.commit(w.other, fmt.Sprint("part", i), fmt.Sprint("f", i), strings.Repeat(fmt.Sprintln("line", i), 120))
	}
	w.commit(w.other, "giant", "big.txt", strings.Repeat("x", 200_000)+"\ndiff --git a/no b/no\n", "small.txt", "small\n")
	w.land("last", "a.txt", "uno\n")

	result := w.call("diff", small)
	w.has(result.Inputs[0].Text, "part0", "part1", "NOT part2", "5 later commits")
	w.equal(w.read(w.Dir, "f2"), "(missing)")
	w.end(true)
	w.has(w.review(small, true), "part2", "part3", "NOT part1", "NOT part4")
	w.has(w.review(small, true), "part4", "NOT giant")
	w.has(w.review(small, true), "giant", "leaves out 1 file", "big.txt (2", "+small", "NOT xxx", "1 later commit ")
	w.has(w.review(small, true), "+uno", "NOT later")
	w.has(w.review(small, true), "skipped")
}

func TestCommitsThatChangeNothingDoNotHideAGiant(t *testing.T) {
	w := newWorld(t)
	w.commit(w.other, "empty")
	w.land("giant"+strings.Repeat("\nwords", 2000), "big.txt", strings.Repeat("x\n", 9000))
	w.has(w.review(options{"max_kb": 1}, true), "big.txt", "commits is cut short")
}

func TestAResumedDiffHasTheSameRange(t *testing.T) {
	w := newWorld(t)
	w.land("first", "a.txt", "uno\n")
	want := w.call("diff", follow).Inputs[0].Text
	w.write(w.Dir, "notes.md", "half done\n")
	failed := w.end(false)
	w.land("second", "c.txt", "tres\n")
	w.review(follow, true)

	w.Resumes = failed
	w.equal(w.call("diff", follow).Inputs[0].Text, want)
	w.equal(w.read(w.Dir, "c.txt")+w.read(w.Dir, "notes.md"), "(missing)half done\n")
	w.end(true)
	w.has(w.review(follow, true), "skipped")
}

func TestDiffAfterWorktreeStaysInIt(t *testing.T) {
	w := newWorld(t)
	w.land("first", "a.txt", "uno\n")
	dir := w.call("worktree", nil).Dir
	w.land("too late", "c.txt", "tres\n")
	w.has(w.call("diff", follow).Inputs[0].Text, "first", "NOT too late")
	w.equal(w.Dir, dir)
	w.end(true)
}

func TestSettingsDoNotCorruptTheDiff(t *testing.T) {
	w := newWorld(t)
	script, check := w.trap()
	w.write(w.root, "tool", script, "attributes", "*.txt -diff\n")
	tool := filepath.Join(w.root, "tool")
	w.write(w.user, ".gitattributes", "*.md diff=conv\n")
	for key, value := range map[string]string{
		"diff.external": tool, "diff.conv.textconv": tool, "diff.conv.command": tool, "core.pager": tool, "gpg.program": tool, "core.fsmonitor": tool,
		"color.ui": "always", "color.diff": "always", "log.showSignature": "true", "diff.noprefix": "true", "format.pretty": "oneline",
		"i18n.logOutputEncoding": "UTF-16", "core.attributesFile": filepath.Join(w.root, "attributes"), "core.sparseCheckout": "true",
	} {
		w.git(w.user, "config", key, value)
	}
	w.Env = append(w.Env, "GIT_EXTERNAL_DIFF="+tool, "GIT_DIR="+w.root)
	w.land("naïve", "grüße.txt", "hallo\n", "x.md", "caf\xe9\n")
	w.has(w.review(follow, true), "    naïve", "+++ b/grüße.txt", "+hallo", "+caf\uFFFD", "NOT \x1b")
	check()
}

func TestBadRefsAreExplainedAndNeverFlags(t *testing.T) {
	w := newWorld(t)
	script, check := w.trap()
	w.write(w.user, "tool", script)
	w.fails("diff", options{"ref": "origin/master"}, `no branch "master"`, "origin/main")
	for _, ref := range []string{"--all", "--output=x", "origin/--upload-pack=./tool", "origin/main:refs/heads/x", "origin/*", "^main", "main..main", "upstream/main"} {
		w.fails("diff", options{"ref": ref}, ref)
	}
	w.fails("diff", options{"max_kb": 0}, "out of range")
	w.end(false)
	check()
	w.in(w.ConfigDir)
	w.Env = append(w.Env, "GIT_CEILING_DIRECTORIES="+filepath.Dir(w.ConfigDir))
	w.fails("diff", nil, "not in a git repository")
	w.end(false)
}

func TestAFetchIsTriedAgainWithTheUsersSSHCommand(t *testing.T) {
	w := newWorld(t)
	w.unix()
	w.land("first", "a.txt", "uno\n")
	w.write(w.root, "ssh", `#!/bin/sh
echo "$SSH_ASKPASS_REQUIRE" >> "$0.calls"
[ $(wc -l < "$0.calls") -gt 4 ] || { echo "Network is unreachable" >&2; exit 255; }
for last; do :; done
exec sh -c "git ${last#git-}"
`)
	w.git(w.user, "config", "core.sshCommand", filepath.Join(w.root, "ssh"))
	w.git(w.user, "remote", "set-url", "origin", "host.invalid:"+w.remote)
	w.fails("diff", follow, "Network is unreachable", "tried 3 times")
	w.end(false)
	w.has(w.review(follow, true), "first")
	w.equal(w.read(w.root, "ssh.calls"), strings.Repeat("force\n", 5))
}

func TestGitNeverPromptsButUsesTheCredentialHelper(t *testing.T) {
	w := newWorld(t)
	script, check := w.trap()
	w.write(w.root, "askpass", script)
	var password atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		_, given, _ := r.BasicAuth()
		password.Store(given)
		rw.Header().Set("WWW-Authenticate", "Basic")
		rw.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	w.git(w.user, "config", "core.askPass", filepath.Join(w.root, "askpass"))
	w.git(w.user, "remote", "set-url", "origin", server.URL+"/acme/app.git")
	w.fails("diff", follow, "credential helper")
	w.git(w.user, "config", "credential.helper", "!printf 'username=me\\npassword=stored\\n' #")
	w.fails("diff", follow, "Authentication failed")
	w.equal(password.Load().(string), "stored")
	check()
}

func TestPageTakesADiffInPiecesOfAnySize(t *testing.T) {
	kept := "diff --git a/k b/k\n+" + strings.Repeat("k", 999) + "diff --git a/no b/no\n"
	whole := "diff --git a/big b/big\n" + strings.Repeat("+x\n", 1000) + kept
	for _, size := range []int{1, 7, 1000, len(whole)} {
		p := &page{limit: 2000}
		for rest := whole; rest != ""; rest = rest[min(size, len(rest)):] {
			_, _ = p.Write([]byte(rest[:min(size, len(rest))]))
		}
		if p.endFile(); string(p.diff) != kept || fmt.Sprint(p.named) != "[big (3023 bytes of diff)]" {
			t.Errorf("pieces of %d: kept %d bytes, left out %v", size, len(p.diff), p.named)
		}
	}
}

// BenchmarkDiff times git.diff and its clean-up on 50,000 commits to 1,000 files.
func BenchmarkDiff(b *testing.B) {
	const commits = 50_000
	root := b.TempDir()
	var stream strings.Builder
	for i := range commits {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter C <c@x.example> %d +0000\ndata <<.\nchange %d\n.\nM 644 inline d%d/f%d\ndata <<.\nvalue %d\n.\n",
			time.Now().Unix()-int64(commits-i)*1800, i, i%30, i%990, i)
	}
	for _, args := range []string{"init --bare -b main remote", "-C remote fast-import", "clone remote clone"} {
		cmd := exec.Command("git", strings.Fields(args)...)
		cmd.Dir, cmd.Stdin = root, strings.NewReader(stream.String())
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
	}
	for name, since := range map[string]string{"quiet": "1s", "day": "24h", "backlog": "100000h"} {
		b.Run(name, func(b *testing.B) {
			h := sdktest.New(b, Plugin())
			h.JobDir = filepath.Join(root, "clone")
			for b.Loop() {
				h.NextRun(false)
				result, err := h.Call("diff", options{"ref": "origin/main", "since": since})
				if _, problem := h.Cleanup("diff", nil); err != nil || problem != nil || result.Skip != (name == "quiet") {
					b.Fatal(result.Message, err, problem)
				}
				_ = os.RemoveAll(h.Keep)
			}
		})
	}
}
