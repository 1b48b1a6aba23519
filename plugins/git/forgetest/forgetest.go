// Package forgetest is a stand-in, on loopback, for the pull request API of
// GitHub or GitLab. It refuses what the real one is documented to refuse.
package forgetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

// Token is the only token that a Server accepts.
const Token = "made-up-forge-token"

// Pull is a pull request or a merge request.
type Pull struct {
	Number                    int
	Branch, Base, Title, Body string
	Draft, Closed             bool
	// Fork says that Branch is in another repository of the same owner.
	Fork bool
	// Updates counts the edits.
	Updates int
}

// Server serves one project. Set its fields before the first request.
type Server struct {
	// API is the value for api_url.
	API string
	// NoDrafts is a GitHub plan without draft pull requests.
	NoDrafts bool
	// HasBranch, if set, says which branches exist.
	HasBranch func(name string) bool

	gitlab    bool
	project   string
	mu        sync.Mutex
	pulls     []Pull
	intercept Interceptor
}

// New starts a server of the kind "github" or "gitlab" for a project such as "acme/app".
func New(t testing.TB, kind, project string) *Server {
	s := &Server{gitlab: kind == "gitlab", project: project}
	root, collection, edit := "/api/v3", "/repos/{owner}/{name}/pulls", "PATCH "
	if s.gitlab {
		root, collection, edit = "/api/v4", "/projects/{id}/merge_requests", "PUT "
	}
	mux := http.NewServeMux()
	mux.Handle("GET "+root+collection, s.handler(s.list))
	mux.Handle("POST "+root+collection, s.handler(s.create))
	mux.Handle(edit+root+collection+"/{number}", s.handler(s.update))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		intercept := s.intercept
		s.mu.Unlock()
		if intercept != nil {
			intercept(w, r, mux)
		} else {
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.API = server.URL + root
	return s
}

// Interceptor gets a request, with the handler that would have.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Intercept gives each later request to intercept.
func (s *Server) Intercept(intercept Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// Pulls returns the pull requests, oldest first.
func (s *Server) Pulls() []Pull {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.pulls)
}

// Add puts in a pull request that someone else opened.
func (s *Server) Add(p Pull) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.Number = len(s.pulls) + 1
	s.pulls = append(s.pulls, p)
}

type object = map[string]any

func (s *Server) handler(serve func(*http.Request, Pull) (int, any)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		project := r.PathValue("owner") + "/" + r.PathValue("name")
		if s.gitlab {
			project = r.PathValue("id")
		}
		var status int
		var answer any
		unauthorized, missing := "Bad credentials", "Not Found"
		if s.gitlab {
			unauthorized, missing = "401 Unauthorized", "404 Project Not Found"
		}
		switch given, problem := s.read(r); {
		case r.Header.Get("Authorization") != "Bearer "+Token:
			status, answer = http.StatusUnauthorized, object{"message": unauthorized}
		case project != s.project:
			status, answer = http.StatusNotFound, object{"message": missing}
		case problem != "":
			status, answer = s.invalid(problem)
		default:
			status, answer = serve(r, given)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(answer) // The client's test notices.
	}
}

func (s *Server) read(r *http.Request) (p Pull, problem string) {
	if r.Method == http.MethodGet {
		return p, ""
	}
	var given map[string]json.RawMessage
	if r.Header.Get("Content-Type") != "application/json" || json.NewDecoder(r.Body).Decode(&given) != nil {
		return p, "the body is not JSON"
	}
	fields, maxTitle, maxBody := object{"title": &p.Title, "body": &p.Body, "head": &p.Branch, "base": &p.Base, "draft": &p.Draft}, 256, 65536
	if s.gitlab {
		fields, maxTitle, maxBody = object{"title": &p.Title, "description": &p.Body, "source_branch": &p.Branch, "target_branch": &p.Base}, 255, 1<<20
	}
	for name, value := range given {
		if json.Unmarshal(value, fields[name]) != nil {
			return p, name + " is invalid"
		}
	}
	if p.Title == "" || utf8.RuneCountInString(p.Title) > maxTitle || utf8.RuneCountInString(p.Body) > maxBody {
		return p, "the title is missing, or it or the body is too long"
	}
	p.Draft = p.Draft || s.gitlab && regexp.MustCompile(`(?i)^(draft:|\[draft]|\(draft\))`).MatchString(p.Title)
	return p, ""
}

func (s *Server) invalid(message string) (int, any) {
	if s.gitlab {
		return http.StatusBadRequest, object{"error": message}
	}
	return http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"resource": "PullRequest", "code": "custom", "message": message}}}
}

func (s *Server) list(r *http.Request, _ Pull) (int, any) {
	query, found := r.URL.Query(), []object{}
	owner, _, _ := strings.Cut(s.project, "/")
	for _, p := range slices.Backward(s.pulls) {
		// GitHub passes over a head that lacks its owner.
		head := query.Get("head")
		match := (!p.Closed || query.Get("state") == "all") && (!strings.Contains(head, ":") || head == owner+":"+p.Branch)
		if s.gitlab {
			match = (!p.Closed || query.Get("state") != "opened") && (!query.Has("source_branch") || query.Get("source_branch") == p.Branch)
		}
		if match {
			found = append(found, s.show(p))
		}
	}
	return http.StatusOK, found
}

func (s *Server) create(_ *http.Request, p Pull) (int, any) {
	if p.Branch == "" || p.Base == "" || p.Branch == p.Base || s.HasBranch != nil && (!s.HasBranch(p.Branch) || !s.HasBranch(p.Base)) {
		if s.gitlab { // What the model refuses comes by field.
			return http.StatusBadRequest, object{"message": object{"source_branch": []string{"the branches are invalid"}}}
		}
		return s.invalid("the branches are invalid")
	}
	if p.Draft && s.NoDrafts && !s.gitlab {
		return http.StatusUnprocessableEntity, object{"message": "Draft pull requests are not supported in this repository."}
	}
	if i := slices.IndexFunc(s.pulls, func(o Pull) bool { return !o.Closed && !o.Fork && o.Branch == p.Branch && o.Base == p.Base }); i >= 0 {
		if s.gitlab {
			return http.StatusConflict, object{"message": []string{fmt.Sprintf("Another open merge request already exists for this source branch: !%d", i+1)}}
		}
		return s.invalid("A pull request already exists for " + p.Branch + ".")
	}
	p.Number = len(s.pulls) + 1
	s.pulls = append(s.pulls, p)
	return http.StatusCreated, s.show(p)
}

func (s *Server) update(r *http.Request, given Pull) (int, any) {
	number, _ := strconv.Atoi(r.PathValue("number"))
	if number < 1 || number > len(s.pulls) {
		return http.StatusNotFound, object{"message": "Not Found"}
	}
	p := &s.pulls[number-1]
	p.Title, p.Body, p.Updates = given.Title, given.Body, p.Updates+1
	if s.gitlab {
		p.Draft = given.Draft
	}
	return http.StatusOK, s.show(*p)
}

func (s *Server) show(p Pull) object {
	source := 1
	if p.Fork {
		source = 2
	}
	if !s.gitlab {
		return object{
			"id": 9000 + p.Number, "number": p.Number, "html_url": fmt.Sprintf("https://github.example/%s/pull/%d", s.project, p.Number),
			"title": p.Title, "draft": p.Draft,
			"head": object{"ref": p.Branch, "repo": object{"id": source}}, "base": object{"ref": p.Base, "repo": object{"id": 1}},
		}
	}
	return object{
		"id": 9000 + p.Number, "iid": p.Number, "web_url": fmt.Sprintf("https://gitlab.example/%s/-/merge_requests/%d", s.project, p.Number),
		"title": p.Title, "draft": p.Draft, "source_branch": p.Branch, "target_branch": p.Base, "source_project_id": source, "target_project_id": 1,
	}
}
