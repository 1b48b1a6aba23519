// Package api is the JSON API that the command line and the dashboard share,
// and its client. It does no authentication: whoever serves it does. See docs/api.md.
package api

import (
	"encoding/json"
	"net/http"
	"time"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/inbox"
	"example.com/orchestrator/core/report"
)

// Prefix begins every path.
const Prefix = "/api/v1"

const (
	// MaxBody is the largest request body, which is that of a task.
	MaxBody = inbox.MaxSize
	maxKey  = 200
	// maxWait bounds how long a request for a run waits for its verdict.
	maxWait = time.Minute
)

// Mux serves the API. Before it serves, a caller may add routes and set Amend.
type Mux struct {
	*http.ServeMux
	// Amend adds to a status what the engine does not know.
	Amend func(*report.Status)
}

// Handler serves an engine's API.
func Handler(e *core.Engine) *Mux {
	mux := &Mux{ServeMux: http.NewServeMux(), Amend: func(*report.Status) {}}
	h := handlers{e}
	Route(mux, "GET", "/daemon", h.daemon)
	Route(mux, "POST", "/stop", h.stop)
	Route(mux, "GET", "/status", h.status(mux))
	Route(mux, "GET", "/cost", h.cost)
	Route(mux, "POST", "/pause", h.pause(e.Pause))
	Route(mux, "POST", "/unpause", h.pause(e.Unpause))
	Route(mux, "GET", "/jobs/{job}", h.job)
	Route(mux, "POST", "/jobs/{job}/pause", h.pause(e.Pause))
	Route(mux, "POST", "/jobs/{job}/unpause", h.pause(e.Unpause))
	Route(mux, "POST", "/jobs/{job}/run", keyless(h.start))
	Route(mux, "POST", "/jobs/{job}/submit", h.submit)
	Route(mux, "POST", "/jobs/{job}/tasks", keyless(h.drop))
	Route(mux, "GET", "/runs", h.history)
	Route(mux, "GET", "/runs/{run}", h.run)
	Route(mux, "GET", "/runs/{run}/log", h.log)
	serve(mux, "GET", "/runs/{run}/log/raw", h.rawLog)
	Route(mux, "POST", "/runs/{run}/cancel", h.cancel)
	Route(mux, "POST", "/runs/{run}/resume", keyless(h.resume))
	Route(mux, "GET", "/runs/{run}/why", h.why)
	Route(mux, "POST", "/doctor", h.doctor)
	mux.HandleFunc(Prefix+"/", func(w http.ResponseWriter, r *http.Request) {
		WriteError(w, report.Refusal(core.ErrNotFound, "the API has no %s %s; if orchestrator was upgraded, restart the daemon", r.Method, r.URL.Path))
	})
	return mux
}

// Route serves a function's result as JSON.
func Route[T any](mux *Mux, method, path string, answer func(*http.Request) (T, error)) {
	serve(mux, method, path, func(w http.ResponseWriter, r *http.Request) {
		result, err := answer(r)
		if err != nil {
			WriteError(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // The client has gone.
	})
}

func serve(mux *Mux, method, path string, handler http.HandlerFunc) {
	mux.HandleFunc(method+" "+Prefix+path, handler)
}
