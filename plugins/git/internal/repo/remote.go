package repo

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/plugins/sdk"
)

// Waits are the pauses between tries of a remote: a laptop wakes before its network does.
var Waits = []time.Duration{time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second, 15 * time.Second}

// Revision is a ref as the user wrote it, resolved.
type Revision struct {
	// Name is for people. Remote is empty for a local ref, and Branch for one that is no branch.
	Name, Remote, Branch string
	// Commit is empty when there is no commit yet.
	Commit string
}

// Resolve turns the value of an option into a commit, fetching it if it is a
// remote's branch. The empty name is the remote's default branch, or HEAD where
// there is no remote. known is the commit that an earlier run found, if any.
func (r *Repo) Resolve(ctx context.Context, group, option, name, known string) (Revision, error) {
	remotes, err := r.Words(ctx, "remote")
	if err != nil {
		return Revision{}, err
	}
	if name = strings.TrimSpace(name); name == "" {
		if name = Usual(remotes); name == "" && len(remotes) > 0 {
			return Revision{}, sdk.Failf("The repository has several remotes and none is named origin.").Fix("Name the branch, as in %s = %q.", option, remotes[0]+"/main")
		} else if name == "" {
			name = "HEAD"
		}
	}
	rev, short := Revision{Name: name}, strings.TrimPrefix(strings.TrimPrefix(name, "refs/"), "remotes/")
	for _, remote := range remotes {
		if branch, ok := strings.CutPrefix(short+"/", remote+"/"); ok && len(remote) > len(rev.Remote) {
			rev.Remote, rev.Branch = remote, strings.TrimSuffix(branch, "/")
		}
	}
	if rev.Remote == "" {
		return r.local(ctx, group, option, name)
	}
	if rev.Branch == "" || rev.Branch == "HEAD" {
		if rev.Branch, err = r.DefaultBranch(ctx, rev.Remote); err != nil {
			return rev, err
		}
		if rev.Branch == "" {
			return rev, r.noBranch(ctx, option, rev)
		}
		rev.Name = rev.Remote + "/" + rev.Branch
	}
	if !r.IsBranchName(ctx, rev.Branch) {
		return rev, sdk.Failf("%s = %q does not name a branch.", option, name).Fix("Write the remote and the branch, as in %s = %q.", option, rev.Remote+"/main")
	}
	if rev.Commit, err = r.Fetch(ctx, group, rev.Remote, rev.Branch, known); err == nil && rev.Commit == "" {
		err = r.noBranch(ctx, option, rev)
	}
	return rev, err
}

// Usual returns the remote that is meant when none is named, or "".
func Usual(remotes []string) string {
	if slices.Contains(remotes, "origin") {
		return "origin"
	}
	if len(remotes) == 1 {
		return remotes[0]
	}
	return ""
}

func (r *Repo) local(ctx context.Context, group, option, name string) (Revision, error) {
	rev := Revision{Name: name}
	commit, err := r.Commit(ctx, name)
	if _, refused := errors.AsType[*Error](err); err != nil && !refused {
		return rev, err
	}
	if !IsID(commit) {
		head, err := r.Maybe(ctx, "symbolic-ref", "--quiet", "HEAD")
		if err != nil || name == "HEAD" || head == name || head == "refs/heads/"+name {
			return rev, err
		}
		return rev, sdk.Failf("The repository has no branch, tag or commit %q, and no remote of that name.", name).
			Fix("Set %s to one of those that this lists: git branch --all", option)
	}
	rev.Commit = commit
	// With --verify, rev-parse prints the one name and none of its own flags.
	full, err := r.Maybe(ctx, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", name)
	if err != nil {
		return rev, err
	}
	if branch, ok := strings.CutPrefix(full, "refs/heads/"); ok {
		rev.Branch = branch
	}
	return rev, r.Hold(ctx, group, commit)
}

// noBranch is the failure for a branch that a remote lacks, or nil if it has none at all.
func (r *Repo) noBranch(ctx context.Context, option string, rev Revision) error {
	out, err := r.reach(ctx, rev.Remote, "ls-remote", "--heads", "--", rev.Remote)
	if err != nil || out == "" {
		return err
	}
	var names []string
	for line := range strings.Lines(out) {
		_, branch, _ := strings.Cut(strings.TrimSpace(line), "\trefs/heads/")
		if branch == "main" || branch == "master" {
			names = slices.Insert(names, 0, rev.Remote+"/"+branch)
		} else if len(names) < 5 {
			names = append(names, rev.Remote+"/"+branch)
		}
	}
	failure := sdk.Failf("The remote %s has no branch %q.", rev.Remote, rev.Branch)
	if rev.Branch == "" {
		failure = sdk.Failf("The remote %s has no default branch.", rev.Remote)
	}
	return failure.Fix("Set %s to one that it has, such as %s.", option, strings.Join(names, ", "))
}

// IsBranchName reports whether name can be a branch, and cannot be taken for anything else.
func (r *Repo) IsBranchName(ctx context.Context, name string) bool {
	return name != "HEAD" && name != "@" && !strings.HasPrefix(name, "-") && r.Run(ctx, "check-ref-format", "refs/heads/"+name) == nil
}

// DefaultBranch asks a remote for its default branch, which is "" if it has none.
func (r *Repo) DefaultBranch(ctx context.Context, remote string) (string, error) {
	out, err := r.reach(ctx, remote, "ls-remote", "--symref", "--", remote, "HEAD")
	for line := range strings.Lines(out) {
		target, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if branch, ok := strings.CutPrefix(target, "ref: refs/heads/"); ok && name == "HEAD" {
			return branch, err
		}
	}
	return "", err
}

// Fetch brings a remote's branch into a temporary ref and returns its commit,
// or "" if there is no such branch. Remote-tracking branches stay as they are:
// the user's own --force-with-lease depends on them.
func (r *Repo) Fetch(ctx context.Context, group, remote, branch, known string) (string, error) {
	// Without a ref to it, what the last run fetched would be downloaded again.
	if r.Whole(ctx, known) {
		if err := r.Hold(ctx, group, known); err != nil {
			return "", err
		}
	}
	ref := r.held(group, remote+"/"+branch)
	_, err := r.reach(ctx, remote, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head",
		"--no-recurse-submodules", "--refmap=", "--", remote, "+refs/heads/"+branch+":"+ref)
	if Says(err, noSuchRef) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	commit, err := r.Commit(ctx, ref)
	if err == nil && commit == "" {
		err = sdk.Failf("%s/%s could not be fetched, because the remote is a shallow clone with less history than this one.", remote, branch).
			Fix("Fetch from a remote that has the whole history.")
	}
	return commit, err
}

const noSuchRef = "couldn't find remote ref"

// ErrStale is returned by Push when the branch is no longer where it was expected.
var ErrStale = errors.New("the branch has moved")

// Push sets a remote's branch to commit, provided that it is still at expect
// ("" for a new branch).
func (r *Repo) Push(ctx context.Context, remote, branch, commit, expect string) error {
	// A copy of the remote without its refspecs moves no remote-tracking branch.
	const alias = "orchestrator-push"
	settings, err := r.Settings(ctx, `^remote\.`+regexp.QuoteMeta(remote)+`\.(url|pushurl|proxy|proxyauthmethod|receivepack|vcs)$`)
	if err != nil {
		return err
	}
	pusher := *r
	for _, s := range settings {
		pusher.Git = pusher.Config("remote."+alias+strings.TrimPrefix(s[0], "remote."+remote), s[1])
	}
	ref := "refs/heads/" + branch
	out, err := pusher.reach(ctx, remote, "push", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no",
		"--force-with-lease="+ref+":"+expect, "--", alias, commit+":"+ref)
	if strings.Contains(out, "(stale info)") {
		return ErrStale
	}
	if _, verdict, ok := strings.Cut(out, "\t[remote rejected] "); ok {
		verdict, _, _ = strings.Cut(verdict, "\n")
		return sdk.Failf("%s refused the push to %s %s: %s.", remote, branch, verdict, Reason(err)).
			Fix("Choose a branch that you may push to, or change the remote's rules for it.")
	}
	return err
}

// reach runs a command that talks to a remote, and tries again after a failure that may pass.
func (r *Repo) reach(ctx context.Context, remote string, args ...string) (string, error) {
	for try := 0; ; try++ {
		out, err := r.Text(ctx, args...)
		if _, failed := errors.AsType[*Error](err); !failed || Says(err, noSuchRef) || strings.Contains(out, "rejected]") {
			return out, err
		}
		failure := sdk.Failf("git %s could not use the remote %s: %s.", args[0], remote, Reason(err))
		check := "To check, run in " + r.Dir + ": git ls-remote " + remote
		switch {
		case Says(err, "host key verification failed"):
			return "", failure.Fix("Connect once by hand and accept the host's key. %s", check)
		case Says(err, "terminal prompts disabled", "authentication failed", "permission denied", "permission to", "error: 401", "error: 403", "could not read username", "could not read password"):
			return "", failure.Fix("git cannot ask for a password here. Store the login in a credential helper, or load the SSH key into an agent that orchestrator's SSH_AUTH_SOCK names. %s", check)
		case Says(err, "does not appear to be a git repository", "repository not found", "' not found"):
			return "", failure.Fix("Correct the remote's address, or get access to it. %s", check)
		case try == len(Waits):
			return "", failure.Fix("It was tried %d times. See that the network is up and the remote's address is right. %s", try+1, check)
		}
		r.step.Logf("%s Trying again in %s.", failure.Message, Waits[try])
		select {
		case <-time.After(Waits[try]):
		case <-ctx.Done():
			return "", failure.Fix("The step's time ran out. %s", check)
		}
	}
}
