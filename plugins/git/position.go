package git

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"example.com/orchestrator/plugins/git/internal/checkout"
	"example.com/orchestrator/plugins/git/internal/repo"
	"example.com/orchestrator/plugins/sdk"
)

// position is how far a job has got in a history, and git.diff's state.
type position struct {
	// Commit is empty before the first commit.
	Commit string `json:"commit"`
	// Trail and Time find the place again when a force-push and garbage
	// collection have taken Commit: its nearest ancestors, and when it was made.
	Trail []string `json:"trail,omitempty"`
	Time  int64    `json:"time,omitempty"`
	// Fetched is the newest commit that the job knows of.
	Fetched string `json:"fetched,omitempty"`
}

const trailLength = 20

func locate(ctx context.Context, r *repo.Repo, commit string) (position, error) {
	p := position{Commit: commit}
	if commit == "" {
		return p, nil
	}
	words, err := r.Words(ctx, "rev-list", "--first-parent", "--timestamp", "--max-count="+strconv.Itoa(trailLength+1), commit, "--")
	if err != nil {
		return p, err
	}
	for i := 3; i < len(words); i += 2 {
		p.Trail = append(p.Trail, words[i])
	}
	p.Time, err = strconv.ParseInt(words[0], 10, 64)
	return p, err
}

// start returns the position from which a run goes on to rev, with a note if that needs explaining.
//
// State is stored only when a run succeeds. So that the commits of a first run
// that fails do not drop out of since, that run's start is kept in the
// repository's own folder until there is a state.
func start(ctx context.Context, s *sdk.Step, r *repo.Repo, rev repo.Revision, stored position, since time.Duration) (position, string, error) {
	first := filepath.Join(r.Common, "orchestrator", repo.Digest(s.ConfigDir, s.Run.Job, r.Prefix, rev.Name, since.String()))
	if repo.IsID(stored.Commit) {
		_ = os.Remove(first)
		_ = os.Remove(filepath.Dir(first)) // It stays while another job uses it.
		return regain(ctx, r, rev, stored)
	}
	var p position
	if data, err := os.ReadFile(first); err == nil && json.Unmarshal(data, &p) == nil {
		if p.Commit == "" {
			return p, "", nil
		}
		return regain(ctx, r, rev, p)
	}
	p, note, err := before(ctx, r, rev.Commit, time.Now().Add(-since).Unix())
	if err != nil || s.Run.Trigger == "test" {
		return p, note, err
	}
	return p, note, checkout.WriteJSON(first, p)
}

// regain finds a position in a history that may have been rewritten since.
func regain(ctx context.Context, r *repo.Repo, rev repo.Revision, p position) (position, string, error) {
	rewritten := fmt.Sprintf("The history of %s was rewritten after %s, so some of this may have been handled before.", rev.Name, repo.Short(p.Commit))
	for _, commit := range append([]string{p.Commit}, p.Trail...) {
		if !r.Whole(ctx, commit) {
			continue
		}
		common, err := r.Maybe(ctx, "merge-base", commit, rev.Commit)
		switch {
		case err != nil:
			return p, "", err
		case common == p.Commit:
			return p, "", nil
		case common == rev.Commit:
			return position{Commit: common}, "", nil
		case common != "":
			return position{Commit: commit}, rewritten, nil
		}
	}
	found, note, err := before(ctx, r, rev.Commit, p.Time-1)
	return found, strings.TrimSpace(rewritten + " " + note), err
}

// before returns the position of a branch at a time.
func before(ctx context.Context, r *repo.Repo, tip string, unix int64) (position, string, error) {
	commit, err := r.Text(ctx, "rev-list", "--first-parent", "-1", fmt.Sprintf("--min-age=%d", max(unix, 0)), tip, "--")
	if err != nil {
		return position{}, "", err
	}
	note := ""
	if commit == "" {
		// The oldest commit of a shallow clone would pass for one that added every file.
		root, err := r.Text(ctx, "rev-list", "--first-parent", "--max-parents=0", tip, "--")
		if err != nil {
			return position{}, "", err
		}
		object, err := r.Text(ctx, "cat-file", "commit", root)
		if err != nil {
			return position{}, "", err
		}
		if header, _, _ := strings.Cut(object, "\n\n"); strings.Contains(header, "\nparent ") {
			commit, note = root, fmt.Sprintf("The clone is shallow, so the changes of %s and earlier commits are not known.", repo.Short(root))
		}
	}
	p, err := locate(ctx, r, commit)
	return p, note, err
}
