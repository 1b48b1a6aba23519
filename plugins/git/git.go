// Package git is the bundled plugin "git": git.diff hands a job the commits
// that it has not seen, git.worktree gives it a fresh copy to work in, and
// git.publish delivers that work as a branch and a pull request. Import it for
// its effect.
package git

import (
	"context"
	"fmt"

	"example.com/orchestrator/plugins/git/internal/checkout"
	"example.com/orchestrator/plugins/git/internal/repo"
	"example.com/orchestrator/plugins/sdk"
)

func init() { sdk.Bundle(Plugin()) }

// Plugin returns the plugin's actions.
func Plugin() sdk.Plugin {
	return sdk.Plugin{Name: "git", Actions: []sdk.Action{
		sdk.Before[diffOptions]{
			Name: "diff", Doc: "Attach the commits and diff since the job last succeeded, and run in a checkout of them",
			Run: diff, Cleanup: cleanup[diffOptions](checkout.Review), Isolates: true,
		},
		sdk.Before[worktreeOptions]{
			Name: "worktree", Doc: "Run in a fresh checkout of a freshly fetched base",
			Run: worktree, Cleanup: cleanup[worktreeOptions](checkout.Work), Isolates: true,
		},
		sdk.After[publishOptions]{
			Name: "publish", Doc: "Commit the worktree's changes, push them to a branch and open a pull request",
			Run: publish, Requires: "git.worktree",
		},
	}}
}

func cleanup[O any](kind checkout.Kind) func(context.Context, *sdk.Step, O) (sdk.Result, error) {
	return func(ctx context.Context, s *sdk.Step, _ O) (sdk.Result, error) { return checkout.Remove(ctx, s, kind) }
}

// open returns the user's repository, and the checkout that an earlier step
// moved the run into, if one did.
func open(ctx context.Context, s *sdk.Step) (*repo.Repo, *checkout.Checkout, error) {
	for _, kind := range []checkout.Kind{checkout.Work, checkout.Review} {
		if c, err := checkout.Find(ctx, s, kind); err != nil {
			return nil, nil, err
		} else if c != nil {
			return c.Repo, c, nil
		}
	}
	r, err := repo.Open(ctx, s, s.Dir)
	return r, nil, err
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
