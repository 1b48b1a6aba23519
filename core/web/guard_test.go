package web

import (
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"example.com/orchestrator/core/api"
)

func TestGuard(t *testing.T) {
	s := newSite(t, 8, 50, Options{})
	with := func(more ...string) []string { return append([]string{"Authorization", "Bearer " + s.token}, more...) }
	for _, c := range []struct {
		request string
		headers []string
		want    int
	}{
		{"GET /", nil, 401},
		{"GET /jobs/review", nil, 401},
		{"GET /metrics", nil, 401},
		{"GET /api/v1/status", nil, 401},
		{"POST /api/v1/pause", nil, 401},
		{"GET /api/v1/status?token=" + s.token, nil, 401},
		{"GET /api/v1/status", []string{"Cookie", "token=" + s.token}, 401},
		{"GET /api/v1/status", []string{"Authorization", "Bearer "}, 401},
		{"GET /api/v1/status", []string{"Authorization", "Bearer " + s.token[1:]}, 401},
		{"GET /assets/style.css", nil, 200},
		{"GET /assets/", nil, 401},
		{"GET /assets/../templates/run.html", nil, 401},
		{"GET /healthz", nil, 503},
		{"GET /", with(), 200},
		{"GET /nowhere", with(), 404},
		{"GET /runs?status=broken", with(), 400},
		{"GET /api/v1/runs?task=a.md", with(), 400},
		{"POST /api/v1/ui", with(), 404},
		{"GET /", with("Host", "localhost:9"), 200},
		{"GET /", with("Host", "[::1]:9"), 200},
		{"GET /", with("Host", "Jobs.Example.com:8443"), 200},
		{"GET /", with("Host", "other.example"), 403},
		{"GET /", with("Host", "localhost.other.example"), 403},
		{"GET /healthz", []string{"Host", "other.example"}, 403},
		{"POST /api/v1/pause", with("Origin", "http://127.0.0.1:7777"), 200},
		{"POST /api/v1/pause", with("Origin", "https://jobs.example.com"), 200},
		{"POST /api/v1/pause", with("Origin", "http://127.0.0.1:7778"), 403},
		{"POST /api/v1/pause", with("Origin", "https://other.example"), 403},
		{"POST /api/v1/pause", with("Origin", "null"), 403},
		{"POST /api/v1/jobs/backup/run", with("Idempotency-Key", "k"), 400},
		{"POST /api/v1/jobs/backup/submit", with("Idempotency-Key", strings.Repeat("k", 201)), 400},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		w := s.do(method, path, "", c.headers...)
		if w.Code != c.want {
			t.Errorf("%s %q = %d, want %d", c.request, c.headers, w.Code, c.want)
		}
		if w.Header().Get("Content-Security-Policy") != policy || w.Header().Get("Set-Cookie") != "" {
			t.Errorf("%s has the headers %v", c.request, w.Header())
		}
		if body := w.Body.String(); c.want == 401 && strings.Contains(body, "review") {
			t.Errorf("%s tells a stranger of a job:\n%s", c.request, body)
		}
	}
	for _, path := range []string{"submit", "tasks"} {
		if w := s.do("POST", "/api/v1/jobs/backup/"+path, strings.Repeat("x", api.MaxBody+1), with()...); w.Code != http.StatusRequestEntityTooLarge {
			t.Errorf("a body over the limit to %s: %d %s", path, w.Code, w.Body)
		}
	}
}

func TestReadOnly(t *testing.T) {
	s := newSite(t, 8, 50, Options{ReadOnly: true})
	for _, path := range []string{"/pause", "/jobs/backup/submit", "/doctor"} {
		if w := s.do("POST", api.Prefix+path, "", "Authorization", "Bearer "+s.token); w.Code != http.StatusForbidden {
			t.Errorf("POST %s = %d", path, w.Code)
		}
	}
	for _, path := range []string{"/", "/jobs/review", "/runs/review"} {
		if strings.Contains(s.get(path), "data-post") {
			t.Errorf("%s offers an action", path)
		}
	}
}

func TestStrangersCannotUseUpTheRate(t *testing.T) {
	s := newSite(t, 1, 1, Options{})
	s.changes = rate.NewLimiter(0, 1)
	var codes [4]int
	for i, token := range []string{"wrong", "wrong", s.token, s.token} {
		codes[i] = s.do("POST", "/api/v1/pause", "", "Authorization", "Bearer "+token).Code
	}
	if want := [4]int{401, 401, 200, 429}; codes != want {
		t.Errorf("got %v, want %v", codes, want)
	}
}

func TestSessions(t *testing.T) {
	s := newSite(t, 1, 1, Options{})
	now := time.Now()
	s.keys.now = func() time.Time { return now }
	enter := func(secret string) string { return s.do("POST", "/session", secret).Body.String() }
	check := func(what, session string, want bool) {
		t.Helper()
		if got := s.do("GET", "/api/v1/daemon", "", sessionHeader, session).Code == http.StatusOK; got != want {
			t.Errorf("%s admits: %t, want %t", what, got, want)
		}
	}
	code, late := s.keys.invite(false), s.keys.invite(false)
	check("a code", code, false)
	session := enter(code)
	check("a code's session", session, true)
	check("a used code", enter(code), false)
	check("an empty code", enter(""), false)
	check("a launch code from elsewhere", enter(s.keys.invite(true)), false)
	now = now.Add(codeLife + time.Second)
	check("an old code", enter(late), false)
	s.do("DELETE", "/session", "", sessionHeader, session)
	check("a session that signed out", session, false)

	session = enter(s.token + "\r\n")
	check("the token's session", session, true)
	now = now.Add(sessionLife)
	check("an old session", session, false)

	session = enter(s.token)
	must(t, os.Remove(filepath.Join(s.engine.StateDir(), TokenFile)))
	check("a revoked token's session", session, false)
	check("a revoked token", enter(s.token), false)
	check("no token, while there is none", enter(""), false)
}

func TestListen(t *testing.T) {
	s := newSite(t, 1, 1, Options{})
	// Port 0 of every interface, and a name: neither may be opened.
	for _, address := range []string{"0.0.0.0:0", ":0", "localhost:0"} {
		if _, err := s.Listen(address); err == nil {
			t.Errorf("it listens on %s", address)
		}
	}
	first, err := s.Invite(0)
	must(t, err)
	second, err := s.Invite(0)
	must(t, err)
	if first.URL != second.URL || first.Link == second.Link || strings.Contains(first.Link+first.Launch, s.token) {
		t.Errorf("invitations: %+v and %+v", first, second)
	}
	_, code, _ := strings.Cut(first.Launch, "#code=")
	response, err := http.Post(first.URL+"/session", "text/plain", strings.NewReader(code))
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("the user's own launch code: %s", response.Status)
	}
	if info, err := os.Stat(filepath.Join(s.engine.StateDir(), TokenFile)); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the token's file: %v, %v", info, err)
	}
}
