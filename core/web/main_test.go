package web

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/orchestrator/bench/history"
	"example.com/orchestrator/core"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/store"
)

// site is a server over a made-up history. Its engine runs nothing.
type site struct {
	*Server
	t     testing.TB
	token string
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSite(t testing.TB, jobs, runs int, o Options) *site {
	dir := t.TempDir()
	config, err := history.Fill(filepath.Join(dir, "state"), jobs, runs)
	must(t, err)
	path := filepath.Join(dir, "schedules.toml")
	must(t, os.WriteFile(path, []byte(config+"\n[web]\nhosts = [\"jobs.example.com\"]\n"), 0o600))
	e, err := core.Open(core.Options{Config: path, Reading: true})
	must(t, err)
	must(t, e.Report().Broken)
	s := &site{Server: New(e, o), t: t}
	t.Cleanup(func() { s.Close(); must(t, e.Close()) })
	s.token, err = Token(e.StateDir())
	must(t, err)
	return s
}

// do takes headers as name and value in turn.
func (s *site) do(method, path, body string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, "http://127.0.0.1:7777"+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w
}

func (s *site) get(path string) string {
	s.t.Helper()
	w := s.do("GET", path, "", "Authorization", "Bearer "+s.token)
	if w.Code != http.StatusOK {
		s.t.Fatalf("GET %s: %d %s", path, w.Code, w.Body)
	}
	return w.Body.String()
}

func (s *site) latest(jobName string) *job.Run {
	run, err := s.engine.Report().Started(s.t.Context(), jobName)
	must(s.t, err)
	return run
}

// add records a run like the job's latest, as change leaves it, with a log.
func (s *site) add(jobName string, log io.Reader, change func(*job.Run)) *job.Run {
	r := &store.Record{Run: *s.latest(jobName)}
	r.ID = job.NewID()
	change(&r.Run)
	reader := s.engine.Report()
	must(s.t, reader.Store.Write(func(tx *store.Tx) error { tx.Insert(r); tx.Update(r, r.Status); return nil }))
	w := reader.Setup.Logs.Append(r.ID)
	_, err := io.Copy(w, log)
	must(s.t, err)
	must(s.t, w.Close())
	return &r.Run
}

func (s *site) history(q report.Query) []*job.Run {
	runs, err := s.engine.Report().History(s.t.Context(), q)
	must(s.t, err)
	return runs
}

func contains(t testing.TB, content string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(content, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, content)
		}
	}
}
