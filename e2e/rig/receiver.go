package rig

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"example.com/orchestrator/core/job"
)

// Receiver is a webhook on loopback.
type Receiver struct {
	URL string

	mu     sync.Mutex
	events []job.Event
	answer http.HandlerFunc
}

// NewReceiver starts one for the length of the test.
func NewReceiver(t testing.TB) *Receiver {
	r := &Receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var e job.Event
		_ = json.NewDecoder(request.Body).Decode(&e) // A ping has no body.
		r.mu.Lock()
		r.events = append(r.events, e)
		answer := r.answer
		r.mu.Unlock()
		if answer != nil {
			answer(w, request)
		}
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	r.URL = server.URL
	return r
}

// Answer sets how later requests are answered; nil accepts them.
func (r *Receiver) Answer(answer http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

// Events returns what it has been offered, whatever it answered.
func (r *Receiver) Events() []job.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events)
}

// Kinds returns the kinds of the events, with a space after each.
func (r *Receiver) Kinds() (kinds string) {
	for _, e := range r.Events() {
		kinds += string(e.Kind) + " "
	}
	return kinds
}
