// Package api is the JSON API that the command line and the dashboard share,
// and its client. It does no authentication: whoever serves it does. See docs/api.md.
package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/inbox"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/text"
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
	h.routeWhy(mux)
	h.routeDoctor(mux)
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

// failure is the body of every answer that is not 200.
type failure struct {
	Error string `json:"error"`
}

// The kinds of refusal that only HTTP has.
var (
	ErrNoToken   = errors.New("no token")
	ErrForbidden = errors.New("forbidden")
	ErrTooMany   = errors.New("too many requests")
	errTooLarge  = errors.New("too large")
)

// statuses maps the kinds of refusal to HTTP and back.
var statuses = map[int]error{
	http.StatusNotFound: core.ErrNotFound, http.StatusBadRequest: core.ErrInvalid,
	http.StatusServiceUnavailable: core.ErrBusy, http.StatusRequestEntityTooLarge: errTooLarge,
	http.StatusUnauthorized: ErrNoToken, http.StatusForbidden: ErrForbidden, http.StatusTooManyRequests: ErrTooMany,
}

// StatusOf is the HTTP status for an error.
func StatusOf(err error) int {
	for status, kind := range statuses {
		if errors.Is(err, kind) {
			return status
		}
	}
	return http.StatusInternalServerError
}

// WriteError answers with an error.
func WriteError(w http.ResponseWriter, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(StatusOf(err))
	_ = json.NewEncoder(w).Encode(failure{err.Error()}) // The client has gone.
}

func number(r *http.Request, name string, otherwise, least int) (int, error) {
	value := r.URL.Query().Get(name)
	if value == "" {
		return otherwise, nil
	}
	n, err := strconv.Atoi(value)
	if err != nil || n < least {
		return 0, report.Refusal(core.ErrInvalid, "%s must be a whole number from %d up, not %q", name, least, value)
	}
	return n, nil
}

func flag(r *http.Request, name string) bool {
	on, _ := strconv.ParseBool(r.URL.Query().Get(name)) // Anything else is off.
	return on
}

// ParseStatus reads a filter of the history. The empty one selects all.
func ParseStatus(value string) (job.Status, error) {
	switch status := job.Status(value); status {
	case "", job.Queued, job.Running, job.Succeeded, job.Failed, job.Skipped, job.Canceled:
		return status, nil
	}
	return "", report.Refusal(core.ErrInvalid, "status must be queued, running, succeeded, failed, skipped or canceled, not %q", value)
}

// idempotencyKey is empty if the request has none.
func idempotencyKey(r *http.Request) (string, error) {
	key := r.Header.Get("Idempotency-Key")
	if len(key) > maxKey || !utf8.ValidString(key) {
		return "", report.Refusal(core.ErrInvalid, "Idempotency-Key must be UTF-8 of at most %d bytes", maxKey)
	}
	return key, nil
}

// keyless refuses a key where it would be ignored, since a retry would then run twice.
func keyless[T any](answer func(*http.Request) (T, error)) func(*http.Request) (T, error) {
	return func(r *http.Request) (none T, err error) {
		if r.Header.Get("Idempotency-Key") != "" {
			return none, report.Refusal(core.ErrInvalid, "only POST %s/jobs/{job}/submit takes an Idempotency-Key", Prefix)
		}
		return answer(r)
	}
}

func body(r *http.Request) (string, error) {
	content, err := text.Read(r.Body, MaxBody)
	if err != nil {
		return "", badBody(err)
	}
	return content, nil
}

func badBody(err error) error {
	if errors.Is(err, text.ErrTooLarge) {
		return report.Refusal(errTooLarge, "the request's body: %v", err)
	}
	return report.Refusal(core.ErrInvalid, "the request's body: %v", err)
}
