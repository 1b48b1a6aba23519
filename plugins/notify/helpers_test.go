package notify

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/orchestrator/plugins/sdk"
	"example.com/orchestrator/plugins/sdk/sdktest"
)

// TestMain makes sure that no test can reach a real service, even through a
// client of shoutrrr's that the tap has missed.
func TestMain(m *testing.M) {
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("tests look up no names")
	}}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		_ = os.Unsetenv(name)
	}
	os.Exit(m.Run())
}

type received struct {
	*http.Request
	body string
}

// receiver stands in for every host.
type receiver struct {
	mu       sync.Mutex
	requests []received
}

func receive(t *testing.T, handler http.HandlerFunc) *receiver {
	t.Helper()
	r := &receiver{}
	record := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(strings.NewReader(string(body)))
		r.mu.Lock()
		r.requests = append(r.requests, received{req, string(body)})
		r.mu.Unlock()
		handler(w, req)
	})
	plain, secure := httptest.NewServer(record), httptest.NewTLSServer(record)
	old := newTransport
	t.Cleanup(func() {
		newTransport = old
		plain.Close()
		secure.Close()
	})
	newTransport = func(bool) *http.Transport {
		return &http.Transport{
			DisableKeepAlives: true,
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "tcp", plain.Listener.Addr().String())
			},
			DialTLSContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}
				return dialer.DialContext(ctx, "tcp", secure.Listener.Addr().String())
			},
		}
	}
	return r
}

// take returns the requests since it was last called.
func (r *receiver) take() []received {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

func (r *receiver) last(t *testing.T) received {
	t.Helper()
	requests := r.take()
	if len(requests) == 0 {
		t.Fatal("nothing was received")
	}
	return requests[len(requests)-1]
}

// accept answers as each service does when all is well.
func accept(w http.ResponseWriter, req *http.Request) {
	switch req.Host {
	case "api.pushbullet.com":
		body, _ := io.ReadAll(req.Body)
		_, _ = w.Write(append([]byte(`{"active":true,`), body[1:]...))
	case "bark.test":
		_, _ = io.WriteString(w, `{"code":200}`)
	default:
		_, _ = io.WriteString(w, `{"ok":true,"room_id":"!room:matrix.test","access_token":"session","flows":[{"type":"m.login.password"}]}`)
	}
}

func event(answer string) sdk.Event {
	start := time.Date(2027, 1, 2, 3, 0, 0, 0, time.UTC)
	return sdk.Event{
		ID: "e1", Kind: "failure", Job: "bump", Title: "bump failed: permission_denied",
		Message: "The agent was refused Bash(npm audit fix).", Remedy: "Add it to allow.",
		Run: &sdk.Run{
			ID: "7k2f", Job: "bump", Kind: "agent", Status: "failed", Reason: "permission_denied",
			StartedAt: start, EndedAt: start.Add(134 * time.Second), CostUSD: 0.31, Result: answer,
			Links: []sdk.Link{{Title: "Pull request", URL: "https://git.test/app/pull/7"}},
		},
	}
}

func deliver(t *testing.T, url string, e sdk.Event) error {
	t.Helper()
	return sdktest.New(t, Plugin()).Notify("send", sdktest.Options{"url": url}, e)
}

func mustDeliver(t *testing.T, url string, e sdk.Event) {
	t.Helper()
	if err := deliver(t, url, e); err != nil {
		t.Fatalf("%s: %v", url, err)
	}
}

// failure also checks that err shows no token: in these tests each has "s3cr3t" in it.
func failure(t *testing.T, err error) *sdk.Failure {
	t.Helper()
	f, ok := errors.AsType[*sdk.Failure](err)
	if !ok {
		t.Fatalf("got %v, want a Failure", err)
	}
	if strings.Contains(strings.ToLower(f.Message+f.Remedy), "s3cr3t") {
		t.Errorf("a secret is shown: %s %s", f.Message, f.Remedy)
	}
	return f
}

// field returns the string at a path in a JSON object, or other values as JSON.
func field(t *testing.T, body string, path ...string) string {
	t.Helper()
	for _, name := range path {
		var object map[string]json.RawMessage
		if err := json.Unmarshal([]byte(body), &object); err != nil {
			t.Fatalf("%v in %s", err, body)
		}
		body = string(object[name])
	}
	var s string
	if json.Unmarshal([]byte(body), &s) == nil {
		return s
	}
	return body
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.700q", part, text)
		}
	}
}
