package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/orchestrator/plugins/git/internal/repo"
	"example.com/orchestrator/plugins/sdk"
)

// Snapshot is what a checkout holds now, committed there or not, less what is ignored.
type Snapshot struct {
	// Tree is as it would be committed. Raw has the changed files as they are on
	// disk, and differs only where a filter, such as Git LFS, applies.
	Tree, Raw string
	// Nested are the repositories that the run made inside, and the empty
	// submodules that it wrote into. Their files count as ordinary ones.
	Nested []string
	// LFS says that a changed file is stored in Git LFS.
	LFS bool
}

// Change is a path that differs between two trees. A rename is two of them.
type Change struct {
	Path string
	// Mode and ID are the new ones, and all zeros for a deletion.
	Mode, ID string
}

// Snapshot reads the checkout. It avoids "git add", which runs git inside
// nested repositories, under their settings.
func (c *Checkout) Snapshot(ctx context.Context) (*Snapshot, error) {
	if !c.present() {
		return nil, sdk.Failf("The worktree %s was removed or replaced during the run.", c.Top()).Fix("See the run's log for the command that did it.")
	}
	git, filters, err := c.unfiltered(ctx, c.over(c.Top(), "snapshot"))
	if err != nil {
		return nil, err
	}
	if err := c.copyIndex("index", "snapshot"); err != nil {
		return nil, err
	}
	snap := &Snapshot{}
	added, err := c.untracked(ctx, git, snap)
	if err != nil {
		return nil, err
	}
	status, err := git.Records(ctx, "diff-files", "-z", "--name-status", "--no-renames", "--ignore-submodules=dirty")
	if err != nil {
		return nil, err
	}
	var deleted []string
	for pair := range slices.Chunk(status, 2) {
		if pair[0] == "D" {
			deleted = append(deleted, pair[1])
		} else {
			added = append(added, pair[1])
		}
	}
	if err := feed(git, deleted).Run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return nil, err
	}
	if err := feed(git, added).Run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return nil, err
	}
	if snap.Raw, err = git.Text(ctx, "write-tree"); err != nil {
		return nil, err
	}
	snap.Tree = snap.Raw
	if len(filters) > 0 {
		err = c.filter(ctx, git, filters, snap)
	}
	return snap, err
}

func (c *Checkout) present() bool {
	info, err := os.Lstat(c.Top())
	return err == nil && info.IsDir()
}

// untracked lists the new files.
func (c *Checkout) untracked(ctx context.Context, git repo.Git, snap *Snapshot) ([]string, error) {
	filled, err := c.filledSubmodules(ctx, git)
	if err != nil {
		return nil, err
	}
	for ; ; filled = nil {
		paths, err := git.Records(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		if err != nil {
			return nil, err
		}
		paths = append(paths, filled...)
		// git lists a nested repository as a folder, and looks inside once the
		// index has an entry there. That entry has no file, so it goes again.
		var seeds []string
		for _, path := range paths {
			if strings.HasSuffix(path, "/") && !slices.Contains(snap.Nested, path) {
				snap.Nested = append(snap.Nested, path)
				seeds = append(seeds, "100644 "+c.Base.Commit+"\t"+path+".orchestrator-seed")
			}
		}
		if len(seeds) == 0 {
			return append(paths, c.forced(ctx, git)...), nil
		}
		if err := feed(git, seeds).Run(ctx, "update-index", "--add", "--replace", "-z", "--index-info"); err != nil {
			return nil, err
		}
	}
}

// filledSubmodules lists the submodules that were not checked out and yet have
// files, which git would pass over without a word.
func (c *Checkout) filledSubmodules(ctx context.Context, git repo.Git) ([]string, error) {
	entries, err := git.Records(ctx, "ls-files", "-z", "--stage")
	var filled []string
	for _, entry := range entries {
		if _, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, "160000 ") {
			folder := filepath.Join(c.Top(), path)
			if files, _ := os.ReadDir(folder); len(files) > 0 && !exists(filepath.Join(folder, ".git")) {
				filled = append(filled, path+"/")
			}
		}
	}
	return filled, err
}

// forced lists the ignored files that the run added to git all the same.
func (c *Checkout) forced(ctx context.Context, git repo.Git) []string {
	// The run may have wrecked its index, and then has forced nothing.
	theirs, _ := git.Env("GIT_INDEX_FILE="+c.private("repo/index")).Records(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	top, _ := filepath.EvalSymlinks(c.Top())
	return slices.DeleteFunc(theirs, func(path string) bool {
		file := filepath.Join(top, path)
		folder, _ := filepath.EvalSymlinks(filepath.Dir(file))
		info, err := os.Lstat(file)
		return err != nil || info.IsDir() || folder != filepath.Dir(file)
	})
}

// unfiltered turns off the user's filters, and returns their names. A filter
// starts in the top folder, and so may run a script that the agent edited.
func (c *Checkout) unfiltered(ctx context.Context, git repo.Git) (repo.Git, []string, error) {
	settings, err := c.Repo.Settings(ctx, `^filter\..*\.(clean|smudge|process)$`)
	var names []string
	for _, s := range settings {
		driver := s[0][:strings.LastIndex(s[0], ".")]
		names = append(names, strings.TrimPrefix(driver, "filter."))
		git = git.Config(s[0], "", driver+".required", "false")
	}
	return git, names, err
}

// filter puts the changed files through the filters that the base gives them,
// in a second, untouched copy of the base. So a file that must be encrypted is,
// whatever became of .gitattributes or of the filter's script.
func (c *Checkout) filter(ctx context.Context, git repo.Git, filters []string, snap *Snapshot) error {
	changes, err := c.Changes(ctx, snap.Raw)
	if err != nil {
		return err
	}
	modes := map[string]string{}
	var paths, entries []string
	for _, change := range changes {
		if strings.HasPrefix(change.Mode, "100") {
			modes[change.Path], paths = change.Mode, append(paths, change.Path)
		}
	}
	attributes, err := feed(git.Env("GIT_INDEX_FILE="+c.private("index")), paths).Records(ctx, "check-attr", "--cached", "-z", "--stdin", "filter")
	if err != nil {
		return err
	}
	for answer := range slices.Chunk(attributes, 3) {
		path, driver := answer[0], answer[2]
		if !slices.Contains(filters, driver) {
			continue
		}
		if entries == nil {
			if err := c.pristine(ctx); err != nil {
				return err
			}
		}
		f, err := os.Open(filepath.Join(c.Top(), path))
		if err != nil {
			return err
		}
		id, err := c.over(c.private("base"), "base-index").Stdin(f).Text(ctx, "hash-object", "-w", "--stdin", "--path="+path)
		f.Close()
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		entries = append(entries, modes[path]+" "+id+"\t"+path)
		snap.LFS = snap.LFS || driver == "lfs"
	}
	if err := feed(git, entries).Run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	snap.Tree, err = git.Text(ctx, "write-tree")
	return err
}

func (c *Checkout) pristine(ctx context.Context) error {
	folder := c.private("base")
	if err := errors.Join(removeAll(folder), removeAll(folder+"-index"), removeAll(folder+"-index.lock"), os.Mkdir(folder, 0o700)); err != nil {
		return err
	}
	git, _, err := c.unfiltered(ctx, c.over(folder, "base-index"))
	if err != nil {
		return err
	}
	return git.Run(ctx, "read-tree", "--reset", "-u", c.Base.Commit)
}

// Changes lists how a tree differs from the base.
func (c *Checkout) Changes(ctx context.Context, tree string) ([]Change, error) {
	records, err := c.Repo.Records(ctx, "diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none", c.Base.Commit, tree, "--")
	if err != nil {
		return nil, err
	}
	var changes []Change
	for pair := range slices.Chunk(records, 2) {
		fields := strings.Fields(pair[0])
		changes = append(changes, Change{Path: pair[1], Mode: fields[1], ID: fields[3]})
	}
	return changes, nil
}

func feed(git repo.Git, records []string) repo.Git {
	var b strings.Builder
	for _, record := range records {
		b.WriteString(record + "\x00")
	}
	return git.Input(b.String())
}
