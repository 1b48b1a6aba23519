package git

import (
	"context"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"

	"example.com/orchestrator/plugins/git/internal/repo"
	"example.com/orchestrator/plugins/sdk"
)

// view shows history as git.diff attaches it: the job's folder, less what is excluded, within a size.
type view struct {
	repo  *repo.Repo
	paths []string
	limit int
}

func newView(r *repo.Repo, o diffOptions) (*view, error) {
	v := &view{repo: r, limit: o.MaxKB * kilobyte}
	if r.Prefix != "" {
		v.paths = append(v.paths, ":(top,literal)"+r.Prefix)
	}
	for _, written := range o.Exclude {
		pattern := strings.TrimRight(strings.ReplaceAll(strings.TrimSpace(written), `\`, "/"), "/")
		glob := path.Join(r.Prefix, pattern)
		if rooted, ok := strings.CutPrefix(pattern, "/"); ok {
			glob = path.Clean(rooted)
		} else if !strings.Contains(pattern, "/") {
			glob = "**/" + pattern
		}
		if pattern == "" || strings.HasPrefix(glob+"/", "../") {
			return nil, sdk.Failf("%q in exclude is not a pattern for paths in the repository.", written).Fix(`Write a file, a folder or a glob, such as "vendor" or "*.lock".`)
		}
		v.paths = append(v.paths, ":(top,exclude,glob)"+glob, ":(top,exclude,glob)"+glob+"/**")
	}
	return v, nil
}

func (v *view) within() string {
	if v.repo.Prefix == "" {
		return ""
	}
	return " under " + v.repo.Prefix
}

func (v *view) commits(after, to string, flags ...string) []string {
	return append(append(append([]string{"rev-list"}, flags...), between(after, to)...), v.paths...)
}

func (v *view) count(ctx context.Context, after, to string) (int, error) {
	out, err := v.repo.Text(ctx, v.commits(after, to, "--count")...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(out)
}

// log writes the commits with rev-list, which unlike "git log" has no settings.
func (v *view) log(ctx context.Context, w io.Writer, after, to string) error {
	return v.repo.Stream(ctx, w, v.commits(after, to, "--reverse", "--date-order", "--format=Author: %an <%ae>%nDate:   %aI%n%n%w(0,4,4)%B")...)
}

// patch writes the change from where the two histories meet, with paths as they are from the job's folder.
func (v *view) patch(ctx context.Context, w io.Writer, after, to string) error {
	var from string
	var err error
	if after != "" {
		from, err = v.repo.Maybe(ctx, "merge-base", after, to)
	}
	if err == nil && from == "" {
		from, err = v.repo.Tree(ctx, "")
	}
	if err != nil {
		return err
	}
	return v.repo.Patch(ctx, w, append([]string{"--relative=" + v.repo.Prefix, from, to, "--"}, v.paths...)...)
}

var errFull = errors.New("over the limit")

// meter counts what is written to it, and stops the writer at a limit.
type meter struct{ size, limit int }

func (m *meter) Write(p []byte) (int, error) {
	if m.size += len(p); m.size > m.limit {
		return 0, errFull
	}
	return len(p), nil
}

// fits reports whether a span is within the limit. One that changes nothing
// always is: it is passed over, and must not hold up those after it.
func (v *view) fits(ctx context.Context, after, to string) (fits, empty bool, err error) {
	m := &meter{limit: v.limit}
	if err = v.patch(ctx, m, after, to); err == nil && m.size == 0 {
		return true, true, nil
	} else if err == nil {
		err = v.log(ctx, m, after, to)
	}
	if errors.Is(err, errFull) {
		return false, false, nil
	}
	return err == nil, false, err
}

// furthest returns a commit of chain such that the span up to it fits and the
// next does not. If no span that changes anything fits, it is the first that does not.
func (v *view) furthest(ctx context.Context, after string, chain []string) (string, error) {
	good, bad, goodIsEmpty := -1, len(chain), true
	// The whole is tried first. Then steps double from the old end, so that the
	// cost follows the size of the answer and not that of the backlog.
	for try, step := len(chain)-1, 1; good+1 < bad; step = min(2*step, len(chain)) {
		fits, empty, err := v.fits(ctx, after, chain[try])
		if err != nil {
			return "", err
		}
		if fits {
			good, goodIsEmpty = try, empty
		} else {
			bad = try
		}
		try = min(good+step, (good+bad+1)/2)
	}
	if goodIsEmpty && bad < len(chain) {
		return chain[bad], nil
	}
	return chain[good], nil
}

func (v *view) render(ctx context.Context, after, to string) (*page, error) {
	p := &page{limit: v.limit}
	var err error
	if p.commits, err = v.count(ctx, after, to); err != nil || p.commits == 0 {
		return p, err
	}
	if err := v.log(ctx, (*pageLog)(p), after, to); err != nil && !errors.Is(err, errFull) {
		return nil, err
	}
	fits, _, err := v.fits(ctx, after, to)
	if err != nil {
		return nil, err
	}
	if !fits {
		p.cutLog(v.limit / 4)
	}
	err = v.patch(ctx, p, after, to)
	p.endFile()
	return p, err
}
