package git

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"example.com/orchestrator/plugins/git/internal/checkout"
	"example.com/orchestrator/plugins/git/internal/guard"
	"example.com/orchestrator/plugins/sdk"
)

const linkMode = "120000"

// check refuses changes outside paths or to what is protected. It looks at the
// tree that will be pushed, which is all of the run's work that ever is.
func (d *delivery) check(ctx context.Context, snap *checkout.Snapshot, changes []checkout.Change) (refusal *sdk.Failure, err error) {
	g, err := guard.New(d.repo.Prefix, d.options.Paths, d.options.Protected)
	if err != nil {
		return nil, err
	}
	if len(snap.Nested) > 0 {
		return sdk.Failf("Nothing was published, because the run left files in another git repository or a submodule: %s.", list(snap.Nested)).
			Fix("Have the job leave that folder alone or remove its .git, or add it to .gitignore. A submodule needs a job of its own."), nil
	}
	if len(changes) == 0 {
		return nil, nil
	}
	links, err := d.links(ctx, snap.Tree)
	if err != nil {
		return nil, err
	}
	g.Follow(links)
	var protected, outside, astray []string
	for _, change := range changes {
		if g.Protected(change.Path) != "" {
			protected = append(protected, change.Path)
		} else if !g.Allowed(change.Path) {
			outside = append(outside, change.Path)
		} else if change.Mode == linkMode {
			if target, inside := guard.Target(change.Path, links[change.Path]); !inside || g.Protected(target) != "" {
				astray = append(astray, change.Path)
			}
		}
	}
	switch {
	case len(protected) > 0:
		return sdk.Failf("Nothing was published, because the run changed what is protected: %s (by %s).", list(protected), g.Protected(protected[0])).
			Fix("Undo that change, or tell the job to leave it alone. To permit it, add %q to protected in the git.publish step.", "!/"+protected[0]), nil
	case len(outside) > 0:
		return sdk.Failf("Nothing was published, because the run changed what paths does not cover: %s.", list(outside)).
			Fix("Undo that change, or have .gitignore ignore it. To permit it, add %q to paths in the git.publish step.", "/"+outside[0]), nil
	case len(astray) > 0:
		return sdk.Failf("Nothing was published, because the run made a symbolic link that leads out of the repository or to what is protected: %s.", list(astray)).
			Fix("Have the job remove the link, or add it to .gitignore."), nil
	}
	return nil, nil
}

// links returns the content of each symbolic link in a tree.
func (d *delivery) links(ctx context.Context, tree string) (map[string]string, error) {
	entries, err := d.repo.Records(ctx, "ls-tree", "-r", "-z", "--full-tree", tree)
	if err != nil {
		return nil, err
	}
	var paths []string
	var ids strings.Builder
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry, linkMode+" blob "); ok {
			id, path, _ := strings.Cut(rest, "\t")
			paths = append(paths, path)
			ids.WriteString(id + "\n")
		}
	}
	out, err := d.repo.Input(ids.String()).Text(ctx, "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return nil, err
	}
	links := map[string]string{}
	for _, path := range paths {
		header, rest, _ := strings.Cut(out, "\n")
		size, err := strconv.Atoi(header)
		if err != nil || size > len(rest) {
			return nil, fmt.Errorf("git could not read the link %q: %s", path, header)
		}
		links[path], out = rest[:size], strings.TrimPrefix(rest[size:], "\n")
	}
	return links, nil
}

// list names a few paths, quoted because the run chose them.
func list(paths []string) string {
	const most = 5
	var names []string
	for _, path := range paths[:min(len(paths), most)] {
		names = append(names, strconv.Quote(path))
	}
	if len(paths) > most {
		names = append(names, fmt.Sprintf("and %d more", len(paths)-most))
	}
	return strings.Join(names, ", ")
}
