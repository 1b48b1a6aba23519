package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"example.com/orchestrator/plugins/git/internal/checkout"
	"example.com/orchestrator/plugins/git/internal/forge"
	"example.com/orchestrator/plugins/git/internal/repo"
	"example.com/orchestrator/plugins/sdk"
)

type publishOptions struct {
	Branch      string   `option:"branch,required" doc:"The branch to push to; may hold {job}, {date}, {slot} and {task}"`
	Title       string   `option:"title" default:"{job}: automated changes" doc:"The commit's subject and the pull request's title"`
	Paths       []string `option:"paths" doc:"If given, the only files and folders that may change"`
	Protected   []string `option:"protected" doc:"Files and folders that must not change, besides .claude, .mcp.json and CI workflows; !PATTERN lifts a protection"`
	PushToBase  bool     `option:"push_to_base" doc:"Let branch be the worktree's base or the remote's default branch"`
	PullRequest bool     `option:"pull_request" doc:"Open a pull request for the branch, or update its open one"`
	Draft       bool     `option:"draft" doc:"Open the pull request as a draft"`
	Token       string   `option:"token" doc:"The token for the pull request, as { secret = \"NAME\" }. Default: from the environment or git's credential helper"`
	Forge       string   `option:"forge" doc:"github or gitlab, where the remote's address does not say"`
	APIURL      string   `option:"api_url" doc:"The root of the forge's API, where it is not the usual one for the remote's host"`
}

// delivery is one call of git.publish.
type delivery struct {
	step    *sdk.Step
	options publishOptions
	work    *checkout.Checkout
	repo    *repo.Repo
	// branch, on remote, is where the work goes.
	remote, branch string
}

func publish(ctx context.Context, s *sdk.Step, o publishOptions) (_ sdk.Result, err error) {
	// With repair, the agent is asked only about changes that are out of bounds. It
	// cannot mend a remote or a token, and after a push its edits would be pushed again.
	repairable := false
	defer func() {
		if err != nil && !repairable {
			err = permanent(err)
		}
	}()
	work, err := checkout.Find(ctx, s, checkout.Work)
	if err != nil {
		return sdk.Result{}, err
	} else if work == nil {
		return sdk.Result{}, sdk.Failf("The run has no worktree to publish.").Fix(`See that { use = "git.worktree" } is among the job's before steps, and succeeds.`)
	}
	d := &delivery{step: s, options: o, work: work, repo: work.Repo}
	if err := d.aim(ctx); err != nil {
		return sdk.Result{}, err
	}
	snap, err := work.Snapshot(ctx)
	if err != nil {
		return sdk.Result{}, err
	}
	changes, err := work.Changes(ctx, snap.Tree)
	if err != nil {
		return sdk.Result{}, err
	}
	if refusal, err := d.check(ctx, snap, changes); err != nil {
		return sdk.Result{}, err
	} else if refusal != nil {
		repairable = true
		return sdk.Result{}, refusal
	}
	if len(changes) == 0 {
		return sdk.Result{Message: "Nothing changed, so nothing was published."}, nil
	}
	// A missing token is found before the push, which would leave a branch that nobody hears of.
	var project *forge.Project
	if o.PullRequest {
		if project, err = d.project(ctx); err != nil {
			return sdk.Result{}, err
		}
	}
	message, foreign, err := d.push(ctx, snap, len(changes))
	if err != nil {
		return sdk.Result{}, err
	}
	file, err := work.KeepDiff(ctx, checkout.PublishedName, snap.Tree)
	if err != nil {
		return sdk.Result{}, err
	}
	result := sdk.Result{Message: message, Files: []sdk.File{file}}
	work.Published = snap.Tree
	if err := work.Save(); err != nil || project == nil {
		return result, err
	}
	pull, err := project.Ensure(ctx, forge.Request{
		Branch: d.branch, Base: work.Base.Branch, Title: d.title(), Body: d.body(), Draft: o.Draft, LeaveText: foreign,
	})
	if failure, ok := errors.AsType[*sdk.Failure](err); ok {
		failure.Message = "The branch " + d.branch + " is pushed, but its pull request failed: " + failure.Message
	}
	if err != nil {
		return result, err
	}
	verb := "Updated"
	if pull.New {
		verb = "Opened"
	} else if foreign {
		verb = "It has"
	}
	result.Message += fmt.Sprintf(" %s %s.", verb, pull.Name)
	result.Links = []sdk.Link{{Title: strings.ToUpper(pull.Name[:1]) + pull.Name[1:], URL: pull.URL}}
	return result, nil
}

func permanent(err error) *sdk.Failure {
	failure, ok := errors.AsType[*sdk.Failure](err)
	if !ok {
		failure = sdk.Failf("%v", err)
	}
	failure.Permanent = true
	return failure
}

// aim settles the remote and the branch.
func (d *delivery) aim(ctx context.Context) error {
	remotes, err := d.repo.Words(ctx, "remote")
	if err != nil {
		return err
	}
	base := d.work.Base
	if d.remote = cmp.Or(base.Remote, repo.Usual(remotes)); d.remote == "" {
		return sdk.Failf("There is no remote to push to.").Fix(`Add one with "git remote add origin ADDRESS", and give git.worktree a base such as "origin/main".`)
	}
	d.branch = branchName(d.options.Branch, d.step.Placeholders)
	switch {
	case strings.HasPrefix(d.branch, d.remote+"/"):
		return sdk.Failf("branch = %q begins with the remote's name.", d.options.Branch).Fix("Write the branch alone: branch = %q", strings.TrimPrefix(d.options.Branch, d.remote+"/"))
	case strings.ContainsAny(d.branch, "{}"), strings.HasPrefix(d.branch, "refs/"), !d.repo.IsBranchName(ctx, d.branch):
		return sdk.Failf("%q cannot be the name of a branch.", d.branch).Fix(`Set branch to a name such as "chore/bump" or "{job}/{date}". The placeholders are {job}, {date}, {slot} and {task}.`)
	case d.options.PullRequest && base.Branch == "":
		return sdk.Failf("A pull request needs a branch to go into, and %s is none.", base.Name).Fix(`Give git.worktree a base such as "%s/main".`, d.remote)
	case d.options.PullRequest && base.Branch == d.branch:
		return sdk.Failf("A pull request cannot go from %s into itself.", d.branch).Fix(`Name another branch, such as branch = "{job}/{date}".`)
	}
	return nil
}

// branchName fills in the placeholders, with what a branch's name cannot hold
// turned into dashes: a slot has colons, and a task is any file's name.
func branchName(pattern string, p sdk.Placeholders) string {
	unfit := regexp.MustCompile(`(?:[^\pL\pN_.-]|\.\.+|\.lock$)+`)
	for _, value := range []*string{&p.Job, &p.Date, &p.Slot, &p.Task} {
		fit := strings.Trim(unfit.ReplaceAllString(*value, "-"), ".-")
		if fit == "" && *value != "" {
			fit = repo.Digest(*value)
		}
		*value = fit
	}
	return strings.TrimPrefix(p.Fill(strings.TrimSpace(pattern)), "refs/heads/")
}
