// Package forge opens and updates pull requests on GitHub and merge requests on GitLab.
package forge

import (
	"cmp"
	"net"
	"net/url"
	"path/filepath"
	"strings"

	"example.com/orchestrator/plugins/sdk"
)

// The kinds of forge.
const (
	GitHub = "github"
	GitLab = "gitlab"
)

// Project is a repository on a forge.
type Project struct {
	Kind string
	// API is the root of the REST API, and Path the repository's, as in "owner/name".
	API  *url.URL
	Path string
	// Token is sent to API and nowhere else.
	Token string
}

// ParseRemote reads the address of a remote in any of git's forms. The Host is empty for a folder.
func ParseRemote(address string) *url.URL {
	if strings.Contains(address, "://") {
		if u, err := url.Parse(address); err == nil {
			return u
		}
		return &url.URL{}
	}
	if host, path, ok := strings.Cut(address, ":"); ok && len(host) > 1 && !strings.ContainsAny(host, `/\`) {
		return &url.URL{Scheme: "ssh", Host: host[strings.LastIndex(host, "@")+1:], Path: path}
	}
	return &url.URL{Scheme: "file", Path: filepath.ToSlash(address)}
}

// Locate finds the project of a remote. kind and api are the options forge and api_url, and may be empty.
func Locate(remote *url.URL, kind, api string) (*Project, error) {
	host := strings.ToLower(remote.Hostname())
	host = cmp.Or(map[string]string{"ssh.github.com": "github.com", "www.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}[host], host)
	p := &Project{Kind: strings.ToLower(kind), Path: strings.TrimSuffix(strings.Trim(remote.Path, "/"), ".git")}
	api = strings.TrimRight(api, "/")
	switch {
	case p.Kind == GitHub || p.Kind == GitLab:
	case p.Kind != "":
		return nil, sdk.Failf("forge = %q is not known.", kind).Fix(`Write forge = "github" or forge = "gitlab".`)
	case strings.HasSuffix(api, "/api/v4"):
		p.Kind = GitLab
	case strings.HasSuffix(api, "/api/v3"), api == "https://api.github.com", strings.Contains(host, GitHub), strings.HasSuffix(host, ".ghe.com"):
		p.Kind = GitHub
	case strings.Contains(host, GitLab):
		p.Kind = GitLab
	case host != "" || api != "":
		return nil, sdk.Failf("It is not clear whether %s is GitHub or GitLab.", cmp.Or(host, "api_url")).Fix(`Add forge = "github" or forge = "gitlab" to the step.`)
	}
	if api == "" {
		if host == "" {
			return nil, sdk.Failf("The remote is a folder, so it has no pull requests.").Fix("Remove pull_request from the step, or set api_url.")
		}
		api = usualAPI(p.Kind, host, remote)
	}
	var err error
	if p.API, err = url.Parse(api); err != nil || p.API.Host == "" || p.API.User != nil || p.API.Scheme != "https" && p.API.Scheme != "http" {
		return nil, sdk.Failf("api_url is not a plain web address.").Fix(`Write it as "https://HOST/api/v3" for GitHub Enterprise or "https://HOST/api/v4" for GitLab.`)
	}
	if p.API.Scheme == "http" && !p.local() && (remote.Scheme != "http" || !strings.EqualFold(remote.Host, p.API.Host)) {
		return nil, sdk.Failf("api_url would send the token unencrypted.").Fix("Begin it with https://.")
	}
	// GitLab may be installed below a path, which its web addresses then begin with.
	if root := strings.Trim(strings.TrimSuffix(p.API.Path, "/api/v4"), "/"); p.Kind == GitLab && strings.HasPrefix(remote.Scheme, "http") {
		p.Path = strings.TrimPrefix(p.Path, root+"/")
	}
	parts := strings.Split(p.Path, "/")
	if len(parts) < 2 {
		return nil, sdk.Failf("The remote's address does not end in an owner and a repository.").Fix("Correct it with: git remote set-url")
	}
	if p.Kind == GitHub || host == "" {
		p.Path = strings.Join(parts[len(parts)-2:], "/")
	}
	return p, nil
}

func usualAPI(kind, host string, remote *url.URL) string {
	if kind == GitHub && (host == "github.com" || strings.HasSuffix(host, ".ghe.com")) {
		return "https://api." + host
	}
	origin := "https://" + host
	if strings.HasPrefix(remote.Scheme, "http") {
		origin = remote.Scheme + "://" + remote.Host
	}
	if kind == GitHub {
		return origin + "/api/v3"
	}
	return origin + "/api/v4"
}

func (p *Project) local() bool {
	return p.API.Hostname() == "localhost" || net.ParseIP(p.API.Hostname()).IsLoopback()
}

// Host is the host, with any port, under which the user's login to the forge is known.
func (p *Project) Host() string {
	host := strings.ToLower(p.API.Host)
	if host == "api.github.com" || strings.HasSuffix(host, ".ghe.com") {
		return strings.TrimPrefix(host, "api.")
	}
	return host
}

// TokenFromEnv looks in the usual variables. One in the step's own env is meant
// for this project. One that was inherited is used only if it is for this host,
// so that a token for github.com never reaches another server.
func (p *Project) TokenFromEnv(own, inherited func(string) string) string {
	names := func(variable string) bool {
		named := strings.ToLower(cmp.Or(own(variable), inherited(variable)))
		if _, rest, ok := strings.Cut(named, "://"); ok {
			named = rest
		}
		named, _, _ = strings.Cut(named, "/")
		return named == p.Host()
	}
	type source struct {
		name string
		ours bool
	}
	public := p.Host() == "github.com" || p.Host() == "gitlab.com" && cmp.Or(own("GITLAB_HOST"), inherited("GITLAB_HOST")) == ""
	sources := []source{{"GITLAB_TOKEN", public || p.local() || names("GITLAB_HOST")}}
	if p.Kind == GitHub {
		hosted := public || p.local() || names("GITHUB_SERVER_URL") || strings.HasSuffix(p.Host(), ".ghe.com") && names("GH_HOST")
		server := !public && (p.local() || names("GH_HOST"))
		sources = []source{{"GH_ENTERPRISE_TOKEN", server}, {"GITHUB_ENTERPRISE_TOKEN", server}, {"GH_TOKEN", hosted}, {"GITHUB_TOKEN", hosted}}
	}
	for _, s := range sources {
		if token := own(s.name); token != "" && (!public || !strings.Contains(s.name, "ENTERPRISE")) {
			return token
		}
	}
	for _, s := range sources {
		if token := inherited(s.name); token != "" && s.ours {
			return token
		}
	}
	return ""
}

// Needs says what a token must be allowed to do.
func (p *Project) Needs() string {
	if p.Kind == GitHub {
		return `write access to "Pull requests" of ` + p.Path
	}
	return `the scope "api" and at least the Developer role in ` + p.Path
}
