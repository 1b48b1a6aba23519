// Package scripted is a stand-in for Anthropic's Messages API that answers from
// a script, so that the real Claude Code can be run with no credential, no
// network and no cost.
//
// Each request takes the first unused step that matches it. When those are used
// up the last of them repeats, and with none the answer is "ok".
package scripted

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/orchestrator/core/claude/price"
	"example.com/orchestrator/core/job"
)

// maxBody is the real API's limit on a request.
const maxBody = 32 << 20

// Server is the scripted API. It is an http.Handler.
type Server struct {
	// URL is the value for ANTHROPIC_BASE_URL. Start sets it.
	URL string

	http *http.Server
	// id keeps the ids of messages apart in a conversation that meets several servers.
	id string

	mu       sync.Mutex
	steps    []Step
	used     []bool
	count    int
	requests []Request
}

// New makes a server that is not listening.
func New(steps ...Step) *Server {
	s := &Server{id: rand.Text()[:8]}
	s.Script(steps...)
	return s
}

// Start serves the steps on a free port of loopback.
func Start(steps ...Step) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the scripted API: %w", err)
	}
	s := New(steps...)
	s.URL = "http://" + listener.Addr().String()
	s.http = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // It ends with Close.
	return s, nil
}

// Close stops a started server and drops the responses that are held.
func (s *Server) Close() {
	if s.http != nil {
		_ = s.http.Close()
	}
}

// Script replaces the steps, and keeps the record of requests.
func (s *Server) Script(steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps, s.used = steps, make([]bool, len(steps))
}

// Requests lists the requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Cost is the price of all that has been asked for.
func (s *Server) Cost() job.Money {
	var total job.Money
	for _, r := range s.Requests() {
		total += r.Cost
	}
	return total
}

// ServeHTTP answers /v1/messages and its count_tokens.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	counting := r.URL.Path == "/v1/messages/count_tokens"
	if r.Method != http.MethodPost || r.URL.Path != "/v1/messages" && !counting {
		refuse(w, &Error{http.StatusNotFound, "not_found_error", "Only the Messages API is scripted."})
		return
	}
	request, err := read(w, r)
	if err != nil {
		refuse(w, &Error{http.StatusBadRequest, "invalid_request_error", err.Error()})
		return
	}
	if counting {
		fmt.Fprintf(w, `{"input_tokens":%d}`, price.Tokens(len(request.Body)))
		return
	}
	step := s.take(&request)
	if step.Func != nil {
		step = step.Func(request)
	}
	step = step.fitted(&request)
	failed := step.Error != nil && step.Error.Status != 0
	if !failed {
		request.Cost = price.Of(step.Model).Cost(step.Usage)
	}
	s.record(request)

	if !step.Hold.pass(r.Context().Done()) {
		return
	}
	id := fmt.Sprintf("%s_%03d", s.id, request.Number)
	w.Header().Set("Request-Id", "req_"+id)
	for name, value := range step.Headers {
		w.Header().Set(name, value)
	}
	switch {
	case failed:
		refuse(w, step.Error)
	case request.Stream:
		stream(w, r.Context().Done(), id, step)
	default:
		whole(w, r.Context().Done(), id, step)
	}
}

func read(w http.ResponseWriter, r *http.Request) (Request, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		return Request{}, err
	}
	request := Request{
		APIKey: r.Header.Get("X-Api-Key"), Bearer: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "),
		Header: r.Header, Body: body,
	}
	return request, json.Unmarshal(body, &request)
}

// take numbers the request and finds its step.
func (s *Server) take(r *Request) Step {
	first := ""
	if len(r.Messages) > 0 {
		first = r.Messages[0].Content.String()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count++
	r.Number = s.count
	for _, matching := range []bool{true, false} {
		last := -1
		for i, step := range s.steps {
			if (step.Match != "") != matching || !strings.Contains(first, step.Match) {
				continue
			}
			if last = i; !s.used[i] {
				break
			}
		}
		if last >= 0 {
			s.used[last] = true
			return s.steps[last]
		}
	}
	return Step{}
}

func (s *Server) record(r Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
}
