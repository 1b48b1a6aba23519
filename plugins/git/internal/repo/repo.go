package repo

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"example.com/orchestrator/plugins/sdk"
)

// Repo is the user's repository, as one run sees it.
type Repo struct {
	// Git starts in the top folder.
	Git
	// Dir is the folder that it was opened from, and Prefix that folder's path
	// from the top: empty, or with a final slash.
	Dir, Prefix string
	// GitDir and Common differ when Dir is in a linked worktree.
	GitDir, Common string
	// Format is the hash function, sha1 or sha256.
	Format string

	step *sdk.Step
}

// Open finds the repository that holds dir.
func Open(ctx context.Context, s *sdk.Step, dir string) (*Repo, error) {
	top, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, sdk.Failf("The folder %s cannot be opened: %v.", dir, errors.Unwrap(err)).Fix("Set the job's dir to a clone of the repository.")
	}
	git := New(s, top)
	out, err := git.Text(ctx, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--show-prefix", "--show-object-format")
	lines := strings.Split(out, "\n")
	switch {
	case Says(err, "not a git repository"):
		return nil, sdk.Failf("%s is not in a git repository.", dir).Fix("Set the job's dir to a clone of the repository.")
	case Says(err, "dubious ownership"):
		return nil, sdk.Failf("git does not trust the repository at %s, because it belongs to another user.", dir).
			Fix("Run orchestrator as its owner, or add its top folder with: git config --global --add safe.directory FOLDER")
	case err != nil:
		return nil, err
	case len(lines) != 4: // An older git echoes the flag that it does not know.
		return nil, sdk.Failf("This git is too old.").Fix("Install git 2.31 or newer.")
	}
	for range strings.Count(lines[2], "/") {
		top = filepath.Dir(top)
	}
	return &Repo{Git: git.In(top), Dir: dir, GitDir: lines[0], Common: lines[1], Prefix: lines[2], Format: lines[3], step: s}, nil
}

// Commit returns the commit that name stands for, or "" if there is none.
func (r *Repo) Commit(ctx context.Context, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	return r.Maybe(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
}

// Tree returns the tree of a commit, or the empty tree for "".
func (r *Repo) Tree(ctx context.Context, commit string) (string, error) {
	if commit == "" {
		return r.Text(ctx, "hash-object", "-t", "tree", "--stdin")
	}
	return r.Text(ctx, "rev-parse", "--verify", commit+"^{tree}")
}

// Whole reports whether a commit is here with all its history and files.
// Garbage collection may have taken any of those from one that no ref holds.
func (r *Repo) Whole(ctx context.Context, commit string) bool {
	return IsID(commit) && r.Run(ctx, "rev-list", "--objects", "--quiet", "--missing=allow-promisor", commit, "--not", "--all", "--") == nil
}

// Contains reports whether ancestor is in the history of commit.
func (r *Repo) Contains(ctx context.Context, commit, ancestor string) (bool, error) {
	base, err := r.Maybe(ctx, "merge-base", commit, ancestor)
	return base == ancestor, err
}

// Hold keeps a commit from garbage collection until its group is released.
func (r *Repo) Hold(ctx context.Context, group, commit string) error {
	return r.Run(ctx, "update-ref", r.held(group, commit), commit)
}

// held is the name of a temporary ref. Each run has its own.
func (r *Repo) held(group, name string) string {
	return path.Join(r.group(group), Digest(name))
}

func (r *Repo) group(group string) string {
	return "refs/orchestrator/" + Digest(r.step.Run.ID, r.step.Scratch) + "-" + group
}

// Release removes a group of temporary refs.
func (r *Repo) Release(ctx context.Context, group string) error {
	// Removing the files also takes the locks of a git that was killed, and
	// needs none that the user's own git could be waiting for.
	folder := filepath.Join(r.Common, filepath.FromSlash(r.group(group)))
	_ = os.RemoveAll(folder) // What remains is found below.
	packed, err := r.Text(ctx, "for-each-ref", "--format=delete %(refname)", r.group(group))
	if err == nil && packed != "" {
		err = r.Input(packed+"\n").Run(ctx, "update-ref", "--stdin")
	}
	_ = os.Remove(folder)
	_ = os.Remove(filepath.Dir(folder)) // It stays while another run uses it.
	return err
}

// Digest is a short name for the parts, safe in a file's or a ref's name.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// IsID reports whether s is the full name of an object.
func IsID(s string) bool {
	_, err := hex.DecodeString(s)
	return err == nil && (len(s) == 40 || len(s) == 64)
}

// Short abbreviates a commit for people.
func Short(commit string) string { return commit[:min(len(commit), 10)] }

// Patch writes the diff that args select, in git's own format whatever the user has configured.
func (r *Repo) Patch(ctx context.Context, w io.Writer, args ...string) error {
	return r.Config("core.attributesFile", Null, "diff.suppressBlankEmpty", "false", "diff.renameLimit", "1000").Stream(ctx, w,
		append([]string{"diff-tree", "-r", "-p", "-M", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none"}, args...)...)
}
