package checkout

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/orchestrator/plugins/git/internal/repo"
	"example.com/orchestrator/plugins/sdk"
)

// PublishedName is the name of the kept diff of what git.publish delivered.
const PublishedName = "changes.diff"

// baseLine begins a kept patch. "git apply" passes over it.
const baseLine = "base-commit: "

func (k Kind) kept(extension string) string {
	if k == Work {
		return "unpublished" + extension
	}
	return "unpublished-" + string(k) + extension
}

// KeepDiff keeps the difference from the base to a tree with the run.
func (c *Checkout) KeepDiff(ctx context.Context, name, tree string) (sdk.File, error) {
	file := sdk.File{Name: name, Path: filepath.Join(c.step.Keep, name)}
	return file, WriteFile(file.Path, func(w io.Writer) error {
		if _, err := io.WriteString(w, baseLine+c.Base.Commit+"\n\n"); err != nil {
			return err
		}
		return c.Repo.Patch(ctx, w, "--binary", c.Base.Commit, tree, "--")
	})
}

// Remove keeps the unpublished work of the run's checkout, if there is any, and
// then removes all that the run made, however far it got.
func Remove(ctx context.Context, s *sdk.Step, kind Kind) (sdk.Result, error) {
	c, err := load(s, kind)
	if err != nil {
		return sdk.Result{}, err
	}
	var result sdk.Result
	var problem error
	// With no record, Scratch itself may have been lost in a reboot.
	source := cmp.Or(c.Source, s.JobDir)
	if c.Repo, problem = repo.Open(ctx, s, source); problem != nil {
		// A git that was killed must not pass for a repository that is gone, or its refs would stay.
		c.Repo, problem = repo.Open(ctx, s, source)
	}
	if c.Base.Commit != "" && c.present() {
		if problem == nil {
			problem = c.keep(ctx)
		}
		if problem != nil {
			s.Logf("The work could not be kept as a patch, so its folder is kept: %v", problem)
			if err := c.keepFolder(); err != nil {
				return result, sdk.Failf("The work in %s could not be kept: %v; %v.", c.Top(), problem, err).Fix("See that the state folder's disk has room.")
			}
		}
	}
	// From here on, a second clean-up must not take a half-removed folder for work.
	if c.Base.Commit != "" {
		c.Base.Commit = ""
		if err := c.Save(); err != nil {
			return result, err
		}
	}
	for _, extension := range []string{".patch", ".bundle", "-files"} {
		if path := filepath.Join(s.Keep, kind.kept(extension)); exists(path) {
			result.Files = append(result.Files, sdk.File{Name: kind.kept(extension), Path: path})
			result.Message = cmp.Or(result.Message, "Kept the unpublished work in "+path)
		}
	}
	if c.Repo != nil {
		err = c.Repo.Release(ctx, string(kind))
	}
	if err = errors.Join(err, removeAll(c.Top())); err != nil {
		return result, err
	}
	return result, removeAll(c.private(""))
}

func (c *Checkout) keep(ctx context.Context) error {
	snap, err := c.Snapshot(ctx)
	if err != nil {
		return err
	}
	// A filtered file is kept although it was published: only the raw one can be restored.
	if snap.Raw == c.Published {
		return nil
	}
	base, err := c.Repo.Tree(ctx, c.Base.Commit)
	if err != nil {
		return err
	}
	if snap.Tree != base {
		if _, err := c.KeepDiff(ctx, c.kind.kept(".patch"), snap.Raw); err != nil {
			return err
		}
	}
	if err := c.keepCommits(ctx); err != nil {
		c.step.Logf("The run's own commits, if it made any, could not be kept apart from its files: %v", err)
	}
	return ctx.Err()
}

// keepCommits bundles the commits, branches and stash that the run made.
func (c *Checkout) keepCommits(ctx context.Context) error {
	// The run could write this repository's settings, so they go first.
	config := "[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\nobjectformat = " + c.Repo.Format + "\n"
	if err := errors.Join(removeAll(c.private("repo/commondir")), removeAll(c.private("repo/config"))); err != nil {
		return err
	}
	if err := os.WriteFile(c.private("repo/config"), []byte(config), 0o600); err != nil {
		return err
	}
	made := []string{"HEAD", "--branches", "--glob=refs/stas[h]", "--not", c.Base.Commit, "--remotes"}
	first, err := c.own().Text(ctx, append([]string{"rev-list", "-1"}, made...)...)
	if err != nil || first == "" {
		return err
	}
	return WriteFile(filepath.Join(c.step.Keep, c.kind.kept(".bundle")), func(w io.Writer) error {
		return c.own().Stream(ctx, w, append([]string{"bundle", "create", "--quiet", "-"}, made...)...)
	})
}

// keepFolder is the last resort, as when the user's repository is gone.
func (c *Checkout) keepFolder() error {
	to := filepath.Join(c.step.Keep, c.kind.kept("-files"))
	if err := errors.Join(os.MkdirAll(c.step.Keep, 0o700), removeAll(to)); err != nil {
		return err
	}
	if os.Rename(c.Top(), to) == nil {
		return nil
	}
	return os.CopyFS(to, os.DirFS(c.Top()))
}

// Saved is the work of a run that is being resumed.
type Saved struct {
	// Base is the commit that the work was done on, or "" if there is no patch.
	Base string

	patch, bundle string
}

// Resumed returns the work of the run that this one resumes, or nil.
func Resumed(s *sdk.Step, kind Kind) (*Saved, error) {
	if folder := Kept(s.Resumes, kind.kept("-files")); folder != "" {
		return nil, sdk.Failf("The resumed run's work could not be kept as a patch, so it cannot be restored.").Fix("Take what you need from %s, and run the job afresh.", folder)
	}
	saved := &Saved{patch: Kept(s.Resumes, kind.kept(".patch")), bundle: Kept(s.Resumes, kind.kept(".bundle"))}
	if kind == Work && saved.patch == "" {
		// Published work is restored too, or the next push would replace it.
		saved.patch = Kept(s.Resumes, PublishedName)
	}
	if saved.patch == "" {
		if saved.bundle == "" {
			return nil, nil
		}
		return saved, nil
	}
	f, err := os.Open(saved.patch)
	if err != nil {
		return nil, sdk.Failf("The resumed run's work cannot be read: %v.", err).Fix("Resume it on the machine where it ran, or run the job afresh.")
	}
	defer f.Close()
	line, _ := bufio.NewReader(f).ReadString('\n')
	saved.Base = strings.TrimSpace(strings.TrimPrefix(line, baseLine))
	return saved, nil
}

// Kept returns the path of a run's file, or "". The run may be nil.
func Kept(run *sdk.Run, name string) string {
	if run != nil {
		if i := slices.IndexFunc(run.Files, func(f sdk.File) bool { return f.Name == name }); i >= 0 {
			return run.Files[i].Path
		}
	}
	return ""
}

func (c *Checkout) restore(ctx context.Context, saved *Saved) error {
	if saved.patch != "" {
		if err := c.apply(ctx, saved.patch); err != nil {
			return sdk.Failf("The resumed run's work could not be restored: %s.", repo.Reason(err)).
				Fix("Run the job afresh, or apply it by hand: git apply --3way %s", saved.patch)
		}
	}
	if saved.bundle != "" {
		if err := c.unbundle(ctx, saved.bundle); err != nil {
			c.step.Logf("The resumed run's files are restored, but not its commits, which stay in %s: %v", saved.bundle, err)
		}
	}
	return ctx.Err()
}

func (c *Checkout) apply(ctx context.Context, patch string) error {
	git, _, err := c.unfiltered(ctx, c.over(c.Top(), "snapshot"))
	if err != nil {
		return err
	}
	if err := c.copyIndex("index", "snapshot"); err != nil {
		return err
	}
	if err := git.Config("apply.ignoreWhitespace", "no").Run(ctx, "apply", "--cached", "--whitespace=nowarn", "--", patch); err != nil {
		return err
	}
	tree, err := git.Text(ctx, "write-tree")
	if err != nil {
		return err
	}
	if err := c.copyIndex("index", "snapshot"); err != nil {
		return err
	}
	if err := git.Run(ctx, "read-tree", "--reset", "-u", tree); err != nil {
		return err
	}
	// The work is staged, so that a file that was added although ignored stays added.
	return c.copyIndex("snapshot", "repo/index")
}

func (c *Checkout) unbundle(ctx context.Context, bundle string) error {
	heads, err := c.own().Words(ctx, "bundle", "unbundle", bundle)
	if err != nil {
		return err
	}
	for pair := range slices.Chunk(heads, 2) {
		if len(pair) != 2 || !repo.IsID(pair[0]) {
			return fmt.Errorf("unexpected %q in the bundle", pair)
		}
		if err := c.own().Run(ctx, "update-ref", "--create-reflog", "--no-deref", "-m", "resumed", "--", pair[1], pair[0]); err != nil {
			return err
		}
	}
	return nil
}
