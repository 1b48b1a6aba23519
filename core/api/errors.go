package api

import (
	"encoding/json"
	"errors"
	"net/http"

	"example.com/orchestrator/core"
)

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
