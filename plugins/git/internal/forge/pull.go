package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"example.com/orchestrator/plugins/sdk"
)

// Request is the pull request that should be open.
type Request struct {
	Branch, Base, Title, Body string
	Draft                     bool
	// LeaveText keeps the title and body of one that is open already.
	LeaveText bool
}

// Pull is an open pull request.
type Pull struct {
	// Name is as the forge would say it: "pull request #7" or "merge request !7".
	Name, URL string
	// New says that it was opened just now.
	New bool
}

// record has the fields of both forges' answers.
type record struct {
	Number  int    `json:"number"`
	HTMLURL string `json:"html_url"`
	Base    side   `json:"base"`
	Head    side   `json:"head"`

	IID           int    `json:"iid"`
	WebURL        string `json:"web_url"`
	SourceBranch  string `json:"source_branch"`
	TargetBranch  string `json:"target_branch"`
	SourceProject int    `json:"source_project_id"`
	TargetProject int    `json:"target_project_id"`
	Draft         bool   `json:"draft"`
}

// side is a branch on GitHub. Its repository is null if that was a fork and is gone.
type side struct {
	Ref  string `json:"ref"`
	Repo struct {
		ID int64 `json:"id"`
	} `json:"repo"`
}

// fields has the fields of both forges' requests.
type fields struct {
	Title string `json:"title"`

	Body  string `json:"body,omitempty"`
	Head  string `json:"head,omitempty"`
	Base  string `json:"base,omitempty"`
	Draft bool   `json:"draft,omitempty"`

	Description  string `json:"description,omitempty"`
	SourceBranch string `json:"source_branch,omitempty"`
	TargetBranch string `json:"target_branch,omitempty"`
}

// Ensure updates the branch's open pull request, or opens one. Every try begins
// by looking, so one that was opened but not confirmed is not opened twice.
func (p *Project) Ensure(ctx context.Context, want Request) (Pull, error) {
	var pull Pull
	err := p.retry(ctx, func() error {
		got, err := p.find(ctx, want)
		switch {
		case err != nil:
		case got == nil:
			got, pull.New = &record{}, true
			err = p.open(ctx, want, got)
		case !want.LeaveText:
			err = p.update(ctx, want, got)
		}
		if err != nil {
			return err
		}
		pull.Name, pull.URL = fmt.Sprintf("pull request #%d", got.Number), got.HTMLURL
		if p.Kind == GitLab {
			pull.Name, pull.URL = fmt.Sprintf("merge request !%d", got.IID), got.WebURL
		}
		if !strings.HasPrefix(pull.URL, "https://") && !strings.HasPrefix(pull.URL, "http://") {
			return p.strange()
		}
		return nil
	})
	return pull, err
}

func (p *Project) collection() string {
	if p.Kind == GitLab {
		return "/projects/" + url.PathEscape(p.Path) + "/merge_requests"
	}
	owner, name, _ := strings.Cut(p.Path, "/")
	return "/repos/" + url.PathEscape(owner) + "/" + url.PathEscape(name) + "/pulls"
}

// find prefers the one into the wanted base, but takes one that a person has retargeted.
func (p *Project) find(ctx context.Context, want Request) (*record, error) {
	owner, _, _ := strings.Cut(p.Path, "/")
	query := url.Values{"state": {"open"}, "head": {owner + ":" + want.Branch}, "per_page": {"100"}}
	if p.Kind == GitLab {
		query = url.Values{"state": {"opened"}, "source_branch": {want.Branch}, "per_page": {"100"}}
	}
	var open []*record
	if err := call(ctx, p, http.MethodGet, p.collection()+"?"+query.Encode(), nil, &open); err != nil {
		return nil, err
	}
	var found *record
	for _, r := range open {
		// Either may list those from a fork's branch of the same name: GitHub's filter names only an owner.
		ours := r != nil && cmp.Or(r.Head.Ref, r.SourceBranch) == want.Branch && r.SourceProject == r.TargetProject && r.Head.Repo == r.Base.Repo
		if ours && (found == nil || cmp.Or(r.Base.Ref, r.TargetBranch) == want.Base) {
			found = r
		}
	}
	return found, nil
}

func (p *Project) open(ctx context.Context, want Request, got *record) error {
	body := fields{Title: want.Title, Body: want.Body, Head: want.Branch, Base: want.Base, Draft: want.Draft}
	if p.Kind == GitLab {
		body = fields{Title: draftTitle(want.Title, want.Draft), Description: want.Body, SourceBranch: want.Branch, TargetBranch: want.Base}
	}
	return call(ctx, p, http.MethodPost, p.collection(), &body, got)
}

func (p *Project) update(ctx context.Context, want Request, got *record) error {
	method, number, body := http.MethodPatch, got.Number, fields{Title: want.Title, Body: want.Body}
	if p.Kind == GitLab {
		method, number, body = http.MethodPut, got.IID, fields{Title: draftTitle(want.Title, got.Draft), Description: want.Body}
	}
	return call(ctx, p, method, fmt.Sprintf("%s/%d", p.collection(), number), &body, got)
}

// draftTitle is how GitLab marks a draft.
func draftTitle(title string, draft bool) string {
	marks := func(prefix string) bool { return strings.HasPrefix(strings.ToLower(title), prefix) }
	if draft && !slices.ContainsFunc([]string{"draft:", "[draft]", "(draft)"}, marks) {
		return "Draft: " + title
	}
	return title
}

func (p *Project) strange() error {
	return sdk.Failf("%s did not answer as the API of %s does.", p.API, p.Kind).Fix("Set forge and api_url in the step.")
}
