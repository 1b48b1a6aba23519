package git

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/orchestrator/plugins/git/internal/checkout"
	"example.com/orchestrator/plugins/git/internal/repo"
	"example.com/orchestrator/plugins/sdk"
)

// sealTrailer ends the message of every commit that git.publish makes.
const sealTrailer = "Orchestrator-Seal: "

// push makes the branch hold the snapshot, as one commit on the base. foreign
// says that it did already, by someone else's hand.
func (d *delivery) push(ctx context.Context, snap *checkout.Snapshot, files int) (message string, foreign bool, err error) {
	isBase, err := d.checkTarget(ctx)
	if err != nil {
		return "", false, err
	}
	where := d.remote + "/" + d.branch
	// The lease fails if the branch moves between the look and the push, and then it is looked at again.
	for range 3 {
		tip, err := d.repo.Fetch(ctx, string(checkout.Work), d.remote, d.branch, "")
		if err != nil {
			return "", false, err
		}
		if tip != "" {
			tree, err := d.repo.Tree(ctx, tip)
			if err != nil {
				return "", false, err
			}
			own, err := d.sealed(ctx, tip)
			if err != nil || tree == snap.Tree {
				return where + " has these changes already.", !own, err
			}
			if isBase || !own {
				if err := d.checkNothingLost(ctx, tip, isBase); err != nil {
					return "", false, err
				}
			}
		}
		commit, err := d.commit(ctx, snap.Tree)
		if err != nil {
			return "", false, err
		}
		if snap.LFS { // The pre-push hook would have done this.
			if err := d.repo.Run(ctx, "lfs", "push", "--", d.remote, commit); err != nil {
				return "", false, err
			}
		}
		if err := d.repo.Push(ctx, d.remote, d.branch, commit, tip); !errors.Is(err, repo.ErrStale) {
			return fmt.Sprintf("Pushed %s to %s, changing %s.", repo.Short(commit), where, count(files, "file")), false, err
		}
	}
	return "", false, sdk.Failf("%s was not pushed to, because it was never where it had just been seen.", where).
		Fix("Resume the run when nobody else is pushing to it, and see that the remote's push address is the repository that it fetches from.")
}

// checkTarget reports whether the branch is one that others build on, and refuses that unless it was asked for.
func (d *delivery) checkTarget(ctx context.Context) (isBase bool, err error) {
	base := d.work.Base
	main, err := d.repo.DefaultBranch(ctx, d.remote)
	if err != nil {
		return false, err
	}
	isBase = strings.EqualFold(d.branch, base.Branch) || strings.EqualFold(d.branch, main)
	if isBase && !d.options.PushToBase {
		return true, sdk.Failf("Nothing was published, because %s is the worktree's base or the remote's default branch.", d.branch).
			Fix(`Name another branch, such as branch = "{job}/{date}". To push there unreviewed, add push_to_base = true.`)
	}
	if base.Remote == "" {
		args := []string{"rev-list", "-1", base.Commit, "--not", "--remotes=" + d.remote}
		if base.Branch != "" {
			tip, err := d.repo.Fetch(ctx, string(checkout.Work), d.remote, base.Branch, "")
			if err != nil {
				return isBase, err
			}
			args = append(args, strings.Fields(tip)...)
		}
		private, err := d.repo.Text(ctx, append(args, "--")...)
		if err != nil || private == "" {
			return isBase, err
		}
		return isBase, sdk.Failf("Nothing was published, because %s has commits that you have not pushed, such as %s, and they would go too.", base.Name, repo.Short(private)).
			Fix(`Push them, or give git.worktree a base such as "%s/%s".`, d.remote, main)
	}
	return isBase, nil
}

// checkNothingLost refuses to move the branch from a tip that no base contains.
func (d *delivery) checkNothingLost(ctx context.Context, tip string, isBase bool) error {
	if contained, err := d.repo.Contains(ctx, d.work.Base.Commit, tip); contained || err != nil {
		return err
	}
	if isBase {
		return sdk.Failf("Nothing was published, because %s/%s has commits that the worktree does not.", d.remote, d.branch).Fix("Run the job again, so that it starts from them.")
	}
	// A resumed run is on the base as it was, which may have taken the branch in since.
	if base := d.work.Base; base.Branch != "" {
		latest, err := d.repo.Fetch(ctx, string(checkout.Work), d.remote, base.Branch, "")
		if err != nil {
			return err
		}
		if latest != "" {
			if merged, err := d.repo.Contains(ctx, latest, tip); merged || err != nil {
				return err
			}
		}
	}
	who, err := d.repo.Text(ctx, "rev-list", "-1", "--format=%an", tip, "--")
	if err != nil {
		return err
	}
	_, who, _ = strings.Cut(who, "\n")
	return sdk.Failf("Nothing was published, because %s/%s has a commit that this job did not make, or that was changed since: %s by %q.", d.remote, d.branch, repo.Short(tip), who).
		Fix(`Merge that branch, deleting it if the merge is a squash or a rebase, and resume the run. Or give each run its own with branch = "%s-{date}".`, d.branch)
}

// seal ties a commit to this job, its branches and its content. The job knows
// its own commit by the commit alone, whatever state was lost; one that a person
// amended or rebased keeps the trailer but no longer matches it.
func (d *delivery) seal(tree, parents, message string) string {
	return sealTrailer + repo.Digest(d.step.Run.Job, d.branch, d.work.Base.Branch, tree, parents, message)
}

func (d *delivery) sealed(ctx context.Context, commit string) (bool, error) {
	object, err := d.repo.Text(ctx, "cat-file", "commit", commit)
	if err != nil {
		return false, err
	}
	header, message, _ := strings.Cut(object, "\n\n")
	values := map[string]string{}
	for line := range strings.SplitSeq(header, "\n") {
		key, value, _ := strings.Cut(line, " ")
		values[key] += value
	}
	end := strings.LastIndex(message, "\n") + 1
	return message[end:] == d.seal(values["tree"], values["parent"], message[:end]), nil
}

func (d *delivery) commit(ctx context.Context, tree string) (string, error) {
	// git would make up an identity from the machine's name, or refuse.
	git := d.repo.Git
	for _, fallback := range [][2]string{{"user.name", "orchestrator"}, {"user.email", "orchestrator@localhost"}} {
		value, err := git.Maybe(ctx, "config", "--get", fallback[0])
		if err != nil {
			return "", err
		}
		if value == "" {
			git = git.Config(fallback[:]...)
		}
	}
	args := []string{"commit-tree", "-p", d.work.Base.Commit}
	sign, err := git.Maybe(ctx, "config", "--type=bool", "--get", "commit.gpgSign")
	if err != nil {
		return "", err
	}
	if sign == "true" {
		args = append(args, "-S")
	}
	message := d.commitMessage()
	commit, err := git.Input(message+d.seal(tree, d.work.Base.Commit, message)+"\n").Text(ctx, append(args, tree)...)
	if _, failed := errors.AsType[*repo.Error](err); failed && sign == "true" {
		return "", sdk.Failf("The commit could not be signed: %s.", repo.Reason(err)).
			Fix("Use a key that needs no passphrase now, or turn signing off for this repository: git config commit.gpgSign false")
	}
	return commit, err
}
