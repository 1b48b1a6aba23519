package git

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/orchestrator/plugins/git/internal/checkout"
	"example.com/orchestrator/plugins/git/internal/repo"
	"example.com/orchestrator/plugins/sdk"
)

type diffOptions struct {
	Ref     string        `option:"ref" doc:"What to follow, such as origin/main, which is fetched first. Default: the worktree's base, or the remote's default branch"`
	Since   time.Duration `option:"since" default:"24h" doc:"How far back the job's first run looks"`
	MaxKB   int           `option:"max_kb" default:"200" doc:"The most text for one run, in kilobytes. Later commits wait for the next run"`
	Exclude []string      `option:"exclude" doc:"Files and folders to leave out, such as vendor or *.lock"`
}

const (
	kilobyte = 1000
	maxMaxKB = 100_000
)

// span is the part of history that one run handles. It is kept with the run,
// so that resuming it handles the same.
type span struct {
	// After is where the job stood, and To the last commit of the span.
	After position
	To    string
	// Stored is the commit in the step's state when the span was chosen.
	Stored string
	// Notes tell the reader what is unusual about it.
	Notes []string
}

func diff(ctx context.Context, s *sdk.Step, o diffOptions) (sdk.Result, error) {
	if o.MaxKB < 1 || o.MaxKB > maxMaxKB {
		return sdk.Result{}, sdk.Failf("max_kb = %d is out of range.", o.MaxKB).Fix("Give a size from 1 to %d.", maxMaxKB)
	}
	r, current, err := open(ctx, s)
	if err != nil {
		return sdk.Result{}, err
	}
	// A second git.diff must not replace the record of the first one's checkout.
	c, err := checkout.Find(ctx, s, checkout.Review)
	if err == nil && c == nil {
		c, err = checkout.Begin(s, checkout.Review, r)
	}
	if err != nil {
		return sdk.Result{}, err
	}
	var stored position
	_ = json.Unmarshal(s.State, &stored) // Anything else is no state.
	var rev repo.Revision
	if current != nil && (o.Ref == "" || o.Ref == current.Base.Name) {
		rev = current.Base
	} else if rev, err = r.Resolve(ctx, string(checkout.Review), "ref", o.Ref, cmp.Or(stored.Fetched, stored.Commit)); err != nil {
		return sdk.Result{}, err
	}
	if rev.Commit == "" {
		return sdk.Result{Skip: true, Message: rev.Name + " has no commit yet."}, nil
	}
	v, err := newView(r, o)
	if err != nil {
		return sdk.Result{}, err
	}
	file := sdk.File{Name: "range-" + repo.Digest(append(o.Exclude, o.Ref)...)[:6] + ".json"}
	sp, err := resumedSpan(ctx, s, r, file.Name)
	if err == nil && sp == nil {
		sp, err = nextSpan(ctx, s, v, rev, stored, o)
	}
	if err != nil {
		return sdk.Result{}, err
	}
	page, err := v.render(ctx, sp.After.Commit, sp.To)
	if err != nil {
		return sdk.Result{}, err
	}
	var result sdk.Result
	// Resuming an old run does not take the job back to where that run ended.
	if sp.Stored == stored.Commit {
		reached, err := locate(ctx, r, sp.To)
		if err != nil {
			return result, err
		}
		reached.Fetched = rev.Commit
		result.State, _ = json.Marshal(reached) // Strings and a number cannot fail.
	}
	if page.empty() {
		result.Skip, result.Message = true, strings.Join(append([]string{"Nothing has changed in " + rev.Name + v.within() + "."}, sp.Notes...), " ")
		return result, nil
	}
	file.Path = filepath.Join(s.Keep, file.Name)
	if err := checkout.WriteJSON(file.Path, sp); err != nil {
		return sdk.Result{}, err
	}
	result.Files = []sdk.File{file}
	notes := append(sp.Notes, page.notes()...)
	if current == nil {
		rev.Commit = sp.To
		saved, err := checkout.Resumed(s, checkout.Review)
		if err == nil {
			err = c.Create(ctx, rev, saved)
		}
		if err != nil {
			return sdk.Result{Files: result.Files}, err
		}
		result.Dir = c.Dir()
	} else if current.Base.Commit != sp.To {
		notes = append(notes, fmt.Sprintf("The files in the working folder are those of %s at %s.", current.Base.Name, repo.Short(current.Base.Commit)))
	}
	summary := fmt.Sprintf("%s of %s%s, up to %s.", count(page.commits, "commit"), rev.Name, v.within(), repo.Short(sp.To))
	result.Message = strings.Join(append([]string{summary}, notes...), " ")
	result.Inputs = []sdk.Input{{Label: "git diff of " + rev.Name, Text: page.text(result.Message)}}
	return result, nil
}

func resumedSpan(ctx context.Context, s *sdk.Step, r *repo.Repo, name string) (*span, error) {
	path := checkout.Kept(s.Resumes, name)
	if path == "" {
		return nil, nil
	}
	sp := &span{}
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, sp) != nil || !r.Whole(ctx, sp.To) || sp.After.Commit != "" && !r.Whole(ctx, sp.After.Commit) {
		return nil, sdk.Failf("The commits that run %s was given are no longer known here.", s.Resumes.ID).Fix("Run the job afresh: orchestrator run %s", s.Run.Job)
	}
	return sp, r.Hold(ctx, string(checkout.Review), sp.To)
}

// nextSpan takes the commits that the job has not handled, oldest first, as far as they fit.
func nextSpan(ctx context.Context, s *sdk.Step, v *view, rev repo.Revision, stored position, o diffOptions) (*span, error) {
	after, note, err := start(ctx, s, v.repo, rev, stored, o.Since)
	if err != nil {
		return nil, err
	}
	sp := &span{After: after, To: rev.Commit, Stored: stored.Commit}
	if note != "" {
		sp.Notes = append(sp.Notes, note)
	}
	// Only along first parents is each commit a state that the branch was in.
	chain, err := v.repo.Words(ctx, append([]string{"rev-list", "--first-parent", "--reverse"}, between(after.Commit, rev.Commit)...)...)
	if err != nil || len(chain) == 0 {
		return sp, err
	}
	if sp.To, err = v.furthest(ctx, after.Commit, chain); err != nil || sp.To == rev.Commit {
		return sp, err
	}
	rest, err := v.count(ctx, sp.To, rev.Commit)
	if rest > 0 {
		sp.Notes = append(sp.Notes, fmt.Sprintf("The next run goes on with %s that did not fit in max_kb = %d.", count(rest, "later commit"), o.MaxKB))
	}
	return sp, err
}

// between selects the commits that to has and after, which may be "", has not.
func between(after, to string) []string {
	if after == "" {
		return []string{to, "--"}
	}
	return []string{to, "^" + after, "--"}
}
