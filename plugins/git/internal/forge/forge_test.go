package forge_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/orchestrator/plugins/git/forgetest"
	"example.com/orchestrator/plugins/git/internal/forge"
	"example.com/orchestrator/plugins/git/internal/repo"
	"example.com/orchestrator/plugins/sdk"
)

func TestMain(m *testing.M) {
	repo.Waits = []time.Duration{0, 0}
	os.Exit(m.Run())
}

func TestLocate(t *testing.T) {
	for _, c := range []struct{ remote, kind, api, want string }{
		{"git@github.com:acme/app.git", "", "", "github https://api.github.com acme/app"},
		{"ssh://git@ssh.github.com:443/acme/app", "", "", "github https://api.github.com acme/app"},
		{"https://me:pw@GitHub.com/acme/app.git/", "", "", "github https://api.github.com acme/app"},
		{"acme@acme.ghe.com:acme/app.git", "", "", "github https://api.acme.ghe.com acme/app"},
		{"https://github.corp.example:8443/acme/app", "", "", "github https://github.corp.example:8443/api/v3 acme/app"},
		{"ssh://git@code.example:2222/a/b/c.git", "GitLab", "", "gitlab https://code.example/api/v4 a/b/c"},
		{"git@gitlab.com:a/b/c.git", "", "", "gitlab https://gitlab.com/api/v4 a/b/c"},
		{"https://x.example/lab/a/b.git", "", "https://x.example/lab/api/v4/", "gitlab https://x.example/lab/api/v4 a/b"},
		{"git@work:acme/app", "", "https://api.github.com", "github https://api.github.com acme/app"},
		{"git@code.example:a/b", "", "", "not clear whether"},
		{"git@code.example:a/b", "gitea", "", "is not known"},
		{"C:/src/app.git", "", "", "is a folder"},
		{"git@github.com:a/b", "", "http://x.example/api/v3", "unencrypted"},
		{"git@github.com:a/b", "", "x.example", "not a plain web address"},
	} {
		p, err := forge.Locate(forge.ParseRemote(c.remote), c.kind, c.api)
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && p.Kind+" "+p.API.String()+" "+p.Path != c.want {
			t.Errorf("%s: got %+v, %v; want %s", c.remote, p, err, c.want)
		}
	}
}

func TestInheritedTokensStayWithTheirHost(t *testing.T) {
	type env = map[string]string
	for _, c := range []struct {
		host           string
		own, inherited env
		want           string
	}{
		{"github.com", nil, env{"GITHUB_TOKEN": "a", "GH_ENTERPRISE_TOKEN": "b", "GITLAB_TOKEN": "c"}, "a"},
		{"github.com", env{"GITHUB_TOKEN": "own"}, env{"GH_TOKEN": "a"}, "own"},
		{"github.corp.example", nil, env{"GITHUB_TOKEN": "a", "GH_ENTERPRISE_TOKEN": "b"}, ""},
		{"github.corp.example", nil, env{"GH_TOKEN": "a", "GH_ENTERPRISE_TOKEN": "b", "GH_HOST": "github.corp.example"}, "b"},
		{"github.corp.example", env{"GITHUB_TOKEN": "own"}, nil, "own"},
		{"gitlab.com", nil, env{"GITLAB_TOKEN": "c", "GITHUB_TOKEN": "a"}, "c"},
		{"gitlab.com", nil, env{"GITLAB_TOKEN": "c", "GITLAB_HOST": "gitlab.corp.example"}, ""},
		{"gitlab.corp.example", nil, env{"GITLAB_TOKEN": "c"}, ""},
		{"gitlab.corp.example", nil, env{"GITLAB_TOKEN": "c", "GITLAB_HOST": "https://gitlab.corp.example/"}, "c"},
	} {
		p, err := forge.Locate(forge.ParseRemote("git@"+c.host+":a/b"), "", "")
		if err != nil {
			t.Fatal(err)
		}
		if got := p.TokenFromEnv(func(n string) string { return c.own[n] }, func(n string) string { return c.inherited[n] }); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func eachForge(t *testing.T, test func(*testing.T, *forgetest.Server, *forge.Project)) {
	for kind, path := range map[string]string{forge.GitHub: "acme/app", forge.GitLab: "acme/team/app"} {
		t.Run(kind, func(t *testing.T) {
			s := forgetest.New(t, kind, path)
			p, err := forge.Locate(forge.ParseRemote("git@code.example:"+path+".git"), "", s.API)
			if err != nil {
				t.Fatal(err)
			}
			p.Token = forgetest.Token
			test(t, s, p)
		})
	}
}

var request = forge.Request{Branch: "chore/a+b&c", Base: "main", Title: "One", Body: "first", Draft: true}

func TestOpensOneAndThenUpdatesIt(t *testing.T) {
	eachForge(t, func(t *testing.T, s *forgetest.Server, p *forge.Project) {
		s.Add(forgetest.Pull{Branch: request.Branch, Base: "main", Closed: true})
		s.Add(forgetest.Pull{Branch: request.Branch, Base: "main", Fork: true})
		s.Add(forgetest.Pull{Branch: "other", Base: "main"})
		first, err := p.Ensure(t.Context(), request)
		if err != nil || !first.New || !strings.HasSuffix(first.URL, "/4") {
			t.Fatalf("got %+v, %v", first, err)
		}
		again := request
		again.Body, again.Draft = "second", false
		second, err := p.Ensure(t.Context(), again)
		if err != nil || second.New || second.URL != first.URL {
			t.Fatalf("got %+v, %v", second, err)
		}
		if pulls := s.Pulls(); len(pulls) != 4 || pulls[3].Body != "second" || !pulls[3].Draft || pulls[0].Updates+pulls[1].Updates+pulls[2].Updates != 0 {
			t.Errorf("got %+v", pulls)
		}
	})
}

func TestALostAnswerOrARaceOpensNoSecond(t *testing.T) {
	for _, race := range []bool{false, true} {
		eachForge(t, func(t *testing.T, s *forgetest.Server, p *forge.Project) {
			s.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method == http.MethodPost {
					s.Add(forgetest.Pull{Branch: request.Branch, Base: "main"})
					if !race {
						w.WriteHeader(http.StatusBadGateway)
						return
					}
				}
				next.ServeHTTP(w, r)
			})
			if _, err := p.Ensure(t.Context(), request); err != nil || len(s.Pulls()) != 1 || s.Pulls()[0].Body != "first" {
				t.Errorf("got %+v, %v", s.Pulls(), err)
			}
		})
	}
}

func TestRefusalsAreExplained(t *testing.T) {
	eachForge(t, func(t *testing.T, s *forgetest.Server, p *forge.Project) {
		s.HasBranch = func(string) bool { return false }
		if _, err := p.Ensure(t.Context(), request); err == nil || !strings.Contains(err.Error(), "branches are invalid") {
			t.Errorf("got %v", err)
		}
		p.Token = "wrong-token"
		if _, err := p.Ensure(t.Context(), request); err == nil || !strings.Contains(err.Error(), "401") || strings.Contains(err.Error(), p.Token) {
			t.Errorf("got %v", err)
		}
	})
}

func TestADraftIsMarkedOnce(t *testing.T) {
	eachForge(t, func(t *testing.T, s *forgetest.Server, p *forge.Project) {
		want := request
		want.Title = "[Draft] One"
		for range 2 {
			if _, err := p.Ensure(t.Context(), want); err != nil || s.Pulls()[0].Title != want.Title || !s.Pulls()[0].Draft {
				t.Fatalf("got %+v, %v", s.Pulls(), err)
			}
		}
	})
}

func TestGitHubsRefusalsGetTheirOwnRemedies(t *testing.T) {
	for remedy, prepare := range map[string]func(*forgetest.Server){
		"Remove draft": func(s *forgetest.Server) { s.NoDrafts = true },
		"rate limit": func(s *forgetest.Server) {
			s.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				w.Header().Set("X-RateLimit-Remaining", "4000")
				http.Error(w, `{"message":"You have exceeded a secondary rate limit."}`, http.StatusForbidden)
			})
		},
	} {
		s := forgetest.New(t, forge.GitHub, "acme/app")
		prepare(s)
		p, err := forge.Locate(forge.ParseRemote("git@code.example:acme/app"), "", s.API)
		if err != nil {
			t.Fatal(err)
		}
		p.Token = forgetest.Token
		_, err = p.Ensure(t.Context(), request)
		if failure, ok := errors.AsType[*sdk.Failure](err); !ok || !strings.Contains(failure.Remedy, remedy) {
			t.Errorf("got %#v, want %q", err, remedy)
		}
	}
}

func TestTheTokenFollowsNoRedirectElsewhere(t *testing.T) {
	var reached atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer elsewhere.Close()
	eachForge(t, func(t *testing.T, s *forgetest.Server, p *forge.Project) {
		s.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		})
		if _, err := p.Ensure(t.Context(), request); err == nil || reached.Load() {
			t.Errorf("reached %v, error %v", reached.Load(), err)
		}
	})
}
