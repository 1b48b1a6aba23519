package notify

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/sidecar"
)

func TestAsARealSidecar(t *testing.T) {
	bodies := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		bodies <- string(body)
		if req.URL.Path == "/busy" {
			w.Header().Set("Retry-After", "30")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer server.Close()
	pool := process.NewPool()
	defer pool.Close()
	host := sidecar.NewHost(pool, logrus.New())
	defer host.Close()

	e := &job.Event{ID: "e1", Kind: job.EventReport, Job: "review", Title: "review", Run: &job.Run{
		ID: "7k2f", Job: "review", Verdict: job.Success(), Result: "One finding.", Cost: 12 * job.Cent,
	}}
	send := func(url string) error {
		p := sidecar.Plugin{Plugin: job.Plugin{Name: "notify"}, Environ: os.Environ()}
		return host.Notify(t.Context(), p, "send", encode(map[string]string{"url": url}), e)
	}
	if err := send(server.URL); err != nil {
		t.Fatal(err)
	}
	if got := <-bodies; got != string(encode(e)) {
		t.Errorf("got %s", got)
	}
	err := send("ntfy://" + server.Listener.Addr().String() + "/busy?scheme=http")
	if f, ok := errors.AsType[*sidecar.Failure](err); !ok || f.Permanent || f.RetryAfter != 30*time.Second {
		t.Fatalf("got %#v", err)
	}
	contains(t, <-bodies, "One finding.", "review succeeded, $0.12")
}
