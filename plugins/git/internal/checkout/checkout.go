// Package checkout gives a run its own copy of a revision, and reads back what
// the run did to it without running anything that the run could have written.
//
// A checkout is not a linked worktree, which would share the user's branches,
// stash and settings with the agent. Its .git is a throwaway repository that
// borrows the user's objects. The plugin does not consult it for what changed:
// it works through the user's repository, with an index of its own.
package checkout

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/orchestrator/plugins/git/internal/repo"
	"example.com/orchestrator/plugins/sdk"
)

// Kind tells the checkouts of one run apart, and names its temporary refs.
type Kind string

// The kinds: git.worktree's and git.diff's.
const (
	Work   Kind = "worktree"
	Review Kind = "review"
)

// Checkout is a folder under a run's Scratch. It is recorded beside that
// folder, so that later steps and a clean-up in another process find it.
type Checkout struct {
	// Source is the folder from which the user's repository was opened.
	Source string
	// Base is what was checked out. Its Commit is empty until the checkout is whole.
	Base repo.Revision
	// Published is the tree that git.publish delivered.
	Published string

	Repo *repo.Repo `json:"-"`
	kind Kind
	step *sdk.Step
}

// Begin records that a run is about to use a repository, before it leaves any trace there.
func Begin(s *sdk.Step, kind Kind, r *repo.Repo) (*Checkout, error) {
	c := &Checkout{Source: r.Dir, Repo: r, kind: kind, step: s}
	if err := os.MkdirAll(c.private(""), 0o700); err != nil {
		return nil, err
	}
	return c, c.Save()
}

// Find returns the run's checkout of a kind, or nil if there is no whole one.
func Find(ctx context.Context, s *sdk.Step, kind Kind) (*Checkout, error) {
	c, err := load(s, kind)
	if err != nil || c.Base.Commit == "" {
		return nil, err
	}
	c.Repo, err = repo.Open(ctx, s, c.Source)
	return c, err
}

func load(s *sdk.Step, kind Kind) (*Checkout, error) {
	c := &Checkout{kind: kind, step: s}
	data, err := os.ReadFile(c.private("record.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return c, err
	}
	return c, json.Unmarshal(data, c)
}

// Save writes the record.
func (c *Checkout) Save() error { return WriteJSON(c.private("record.json"), c) }

// Top is the checkout's top folder.
func (c *Checkout) Top() string { return filepath.Join(c.step.Scratch, string(c.kind)) }

// Dir is the job's folder within it.
func (c *Checkout) Dir() string { return filepath.Join(c.Top(), filepath.FromSlash(c.Repo.Prefix)) }

func (c *Checkout) private(name string) string {
	return filepath.Join(c.step.Scratch, "git-"+string(c.kind), name)
}

// over returns the user's git, working on another folder with another index.
func (c *Checkout) over(folder, index string) repo.Git {
	return c.Repo.In(folder).
		Env("GIT_DIR="+c.Repo.GitDir, "GIT_WORK_TREE="+folder, "GIT_INDEX_FILE="+c.private(index)).
		Config("core.sparseCheckout", "false", "index.sparse", "false", "core.splitIndex", "false", "core.untrackedCache", "false",
			"core.ignoreStat", "false", "core.safecrlf", "false", "core.trustctime", "true", "core.checkStat", "default")
}

// Create checks out base. If saved is not nil, that work is then put back.
func (c *Checkout) Create(ctx context.Context, base repo.Revision, saved *Saved) error {
	if err := os.MkdirAll(c.Top(), 0o700); err != nil {
		return err
	}
	if err := c.over(c.Top(), "index").Run(ctx, "read-tree", "--reset", "-u", base.Commit); err != nil {
		return err
	}
	if err := c.furnish(ctx, base); err != nil {
		return err
	}
	if saved != nil {
		if err := c.restore(ctx, saved); err != nil {
			return err
		}
	}
	// The job's folder may be newer than the revision. A root refuses a link that leads out.
	root, err := os.OpenRoot(c.Top())
	if err != nil {
		return err
	}
	if err := errors.Join(root.MkdirAll(filepath.Clean(c.Repo.Prefix), 0o777), root.Close()); err != nil {
		return sdk.Failf("%s is not a folder in %s: %v.", c.Repo.Prefix, base.Name, err).Fix("Set the job's dir to a folder of the repository.")
	}
	c.Base = base
	return c.Save()
}

// own returns the git of the checkout's throwaway repository.
func (c *Checkout) own() repo.Git {
	return c.Repo.In(c.private("")).Env("GIT_DIR=" + c.private("repo"))
}

// furnish makes the throwaway repository, with what tools expect to find in a
// clone: history, tags, remote branches, and the user's identity and filters.
func (c *Checkout) furnish(ctx context.Context, base repo.Revision) error {
	err := c.Repo.In(c.Top()).Env("GIT_DEFAULT_REF_FORMAT=files").
		Run(ctx, "init", "--quiet", "--template=", "--object-format="+c.Repo.Format, "--separate-git-dir="+c.private("repo"))
	if err != nil {
		return err
	}
	refs, err := c.Repo.Text(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/remotes", "refs/tags")
	if err != nil {
		return err
	}
	files := map[string]string{
		"HEAD":                    base.Commit,
		"objects/info/alternates": filepath.ToSlash(filepath.Join(c.Repo.Common, "objects")),
	}
	if refs != "" {
		files["packed-refs"] = refs
	}
	if base.Remote != "" {
		files["refs/remotes/"+base.Remote+"/"+base.Branch] = base.Commit
	}
	for _, name := range []string{"shallow", "info/exclude", "info/attributes"} {
		if data, err := os.ReadFile(filepath.Join(c.Repo.Common, name)); err == nil {
			files[name] = strings.TrimSuffix(string(data), "\n")
		}
	}
	for name, content := range files {
		path := c.private(filepath.Join("repo", name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content+"\n"), 0o600)); err != nil {
			return err
		}
	}
	settings, err := c.Repo.Settings(ctx, `^(user\.(name|email)|core\.(autocrlf|eol|symlinks|filemode|longpaths)|remote\..*\.url|filter\.lfs\..*)$`)
	if err != nil {
		return err
	}
	for _, s := range settings {
		if err := c.own().Run(ctx, "config", "--", s[0], repo.WithoutLogin(s[1])); err != nil {
			return err
		}
	}
	return c.copyIndex("index", "repo/index")
}

// copyIndex keeps the file's time, by which git knows which entries it cannot trust.
func (c *Checkout) copyIndex(from, to string) error {
	from, to = c.private(from), c.private(to)
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	_ = os.Remove(to + ".lock") // Left by a git that was killed, if by any.
	return errors.Join(os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
