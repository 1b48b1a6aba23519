package git

import (
	"context"
	"fmt"

	"example.com/orchestrator/plugins/git/internal/checkout"
	"example.com/orchestrator/plugins/git/internal/repo"
	"example.com/orchestrator/plugins/sdk"
)

type worktreeOptions struct {
	Base string `option:"base" doc:"What to start from, such as origin/main, which is fetched first. Default: the remote's default branch"`
}

// worktree's state is the commit that it last fetched, which keeps the next fetch small.
func worktree(ctx context.Context, s *sdk.Step, o worktreeOptions) (sdk.Result, error) {
	if earlier, _ := checkout.Find(ctx, s, checkout.Work); earlier != nil {
		return sdk.Result{}, sdk.Failf("The job has two git.worktree steps.").Fix("Remove one of them.")
	}
	r, _, err := open(ctx, s)
	if err != nil {
		return sdk.Result{}, err
	}
	saved, err := checkout.Resumed(s, checkout.Work)
	if err != nil {
		return sdk.Result{}, err
	}
	c, err := checkout.Begin(s, checkout.Work, r)
	if err != nil {
		return sdk.Result{}, err
	}
	base, err := r.Resolve(ctx, string(checkout.Work), "base", o.Base, string(s.State))
	if err != nil {
		return sdk.Result{}, err
	}
	if base.Commit == "" {
		return sdk.Result{}, sdk.Failf("%s has no commit yet, so there is nothing to start from.", base.Name).Fix("Make a first commit, and push it if there is a remote.")
	}
	result, restored := sdk.Result{State: []byte(base.Commit)}, ""
	if saved != nil {
		restored = ", with the work of run " + s.Resumes.ID
		// The conversation goes on with the files that it knew. If their commit
		// is gone, the work may still fit the new one.
		if r.Whole(ctx, saved.Base) {
			base.Commit = saved.Base
			if err := r.Hold(ctx, string(checkout.Work), base.Commit); err != nil {
				return sdk.Result{}, err
			}
		}
	}
	if err := c.Create(ctx, base, saved); err != nil {
		return sdk.Result{}, err
	}
	result.Dir = c.Dir()
	result.Message = fmt.Sprintf("Checked out %s at %s%s.", base.Name, repo.Short(base.Commit), restored)
	return result, nil
}
