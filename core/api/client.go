package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/control"
	"example.com/orchestrator/core/doctor"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
)

// Client calls the API, of a daemon or of an engine in this process.
type Client struct{ transport http.RoundTripper }

// Dial returns a client of the daemon that serves a state folder, or control.ErrDown.
func Dial(ctx context.Context, stateDir string) (*Client, error) {
	first, err := control.Dial(ctx, stateDir)
	if err != nil {
		return nil, err
	}
	spare := make(chan net.Conn, 1)
	spare <- first
	return &Client{&http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		select {
		case conn := <-spare:
			return conn, nil
		default:
			return control.Dial(ctx, stateDir)
		}
	}}}, nil
}

// Direct returns a client that calls a handler in this process, so that a
// command is the same code whether or not a daemon is up.
func Direct(handler http.Handler) *Client { return &Client{direct{handler}} }

type direct struct{ handler http.Handler }

type recorder struct {
	bytes.Buffer
	response http.Response
}

func (r *recorder) Header() http.Header  { return r.response.Header }
func (r *recorder) WriteHeader(code int) { r.response.StatusCode = code }

func (d direct) RoundTrip(request *http.Request) (*http.Response, error) {
	r := &recorder{response: http.Response{StatusCode: http.StatusOK, Header: http.Header{}}}
	d.handler.ServeHTTP(r, request)
	r.response.Body = io.NopCloser(&r.Buffer)
	return &r.response, request.Context().Err()
}

// Call makes one request. A refusal matches core.ErrNotFound, ErrInvalid or
// ErrBusy as it did in the engine; a daemon that has gone is control.ErrDown.
func Call[T any](ctx context.Context, c *Client, method, path string, query url.Values, body string) (result T, err error) {
	response, err := c.send(ctx, method, path, query, body)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&result); err != nil {
		return result, unanswered(ctx, err)
	}
	return result, nil
}

// send returns a response only if it is a success.
func (c *Client) send(ctx context.Context, method, path string, query url.Values, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://orchestrator"+Prefix+path+"?"+query.Encode(), strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, unanswered(ctx, err)
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	var f failure
	if err := json.NewDecoder(response.Body).Decode(&f); err != nil {
		return nil, report.Refusal(core.ErrNotFound, "there is nothing at %s (HTTP %d)", path, response.StatusCode)
	}
	return nil, report.Refusal(statuses[response.StatusCode], "%s", f.Error)
}

func unanswered(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return report.Refusal(control.ErrDown, "the daemon stopped answering: %v", err)
}

// pathTo fills a path's %s with a job's name or a run's id.
func pathTo(format, name string) string { return fmt.Sprintf(format, url.PathEscape(name)) }

// Daemon returns the daemon, or nil if the engine does not serve.
func (c *Client) Daemon(ctx context.Context) (*report.Daemon, error) {
	return Call[*report.Daemon](ctx, c, "GET", "/daemon", nil, "")
}

// Stop asks the daemon to stop, and does not wait.
func (c *Client) Stop(ctx context.Context, now bool) (*report.Daemon, error) {
	return Call[*report.Daemon](ctx, c, "POST", "/stop", url.Values{"now": {strconv.FormatBool(now)}}, "")
}

// Status calls report.Reader.Status.
func (c *Client) Status(ctx context.Context) (*report.Status, error) {
	return Call[*report.Status](ctx, c, "GET", "/status", nil, "")
}

// Cost calls report.Reader.Cost.
func (c *Client) Cost(ctx context.Context, days int, rows bool) (*report.Cost, error) {
	return Call[*report.Cost](ctx, c, "GET", "/cost", url.Values{"days": {strconv.Itoa(days)}, "rows": {strconv.FormatBool(rows)}}, "")
}

// SetPaused pauses or unpauses a job, or every job if the name is empty.
func (c *Client) SetPaused(ctx context.Context, jobName string, paused bool) error {
	path := "/unpause"
	if paused {
		path = "/pause"
	}
	if jobName != "" {
		path = pathTo("/jobs/%s", jobName) + path
	}
	_, err := Call[struct{}](ctx, c, "POST", path, nil, "")
	return err
}

// Job calls report.Reader.Job.
func (c *Client) Job(ctx context.Context, name string) (report.JobStatus, error) {
	return Call[report.JobStatus](ctx, c, "GET", pathTo("/jobs/%s", name), nil, "")
}

// Start calls core.Engine.Start.
func (c *Client) Start(ctx context.Context, jobName string) (*job.Run, error) {
	return Call[*job.Run](ctx, c, "POST", pathTo("/jobs/%s/run", jobName), nil, "")
}

// Submit calls core.Engine.Submit, without a key.
func (c *Client) Submit(ctx context.Context, jobName, input string) (*job.Run, error) {
	return Call[*job.Run](ctx, c, "POST", pathTo("/jobs/%s/submit", jobName), nil, input)
}

// Drop calls core.Engine.Drop.
func (c *Client) Drop(ctx context.Context, jobName, name, task string) (Task, error) {
	return Call[Task](ctx, c, "POST", pathTo("/jobs/%s/tasks", jobName), url.Values{"name": {name}}, task)
}

// History calls report.Reader.History, and fetches as many pages as the limit takes.
func (c *Client) History(ctx context.Context, q report.Query) (runs job.List[*job.Run], err error) {
	for {
		page, err := Call[[]*job.Run](ctx, c, "GET", "/runs", url.Values{
			"job": {q.Job}, "status": {string(q.Status)}, "task": {q.Task}, "before": {q.Before}, "limit": {strconv.Itoa(q.Limit - len(runs))},
		}, "")
		if runs = append(runs, page...); err != nil || len(page) < report.MaxPage || len(runs) == q.Limit {
			return runs, err
		}
		q.Before = page[len(page)-1].ID
	}
}

// Run returns a run, having waited up to wait for its verdict.
func (c *Client) Run(ctx context.Context, ref string, wait time.Duration) (*job.Run, error) {
	return Call[*job.Run](ctx, c, "GET", pathTo("/runs/%s", ref), url.Values{"wait_ms": {strconv.FormatInt(wait.Milliseconds(), 10)}}, "")
}

// Started calls report.Reader.Started.
func (c *Client) Started(ctx context.Context, ref string) (*job.Run, error) {
	return Call[*job.Run](ctx, c, "GET", pathTo("/runs/%s", ref), url.Values{"started": {"true"}}, "")
}

// Cancel calls core.Engine.Cancel.
func (c *Client) Cancel(ctx context.Context, ref string) ([]*job.Run, error) {
	return Call[[]*job.Run](ctx, c, "POST", pathTo("/runs/%s/cancel", ref), nil, "")
}

// Resume calls core.Engine.Resume.
func (c *Client) Resume(ctx context.Context, ref, message string) (*job.Run, error) {
	return Call[*job.Run](ctx, c, "POST", pathTo("/runs/%s/resume", ref), nil, message)
}

// Why calls report.Reader.Why.
func (c *Client) Why(ctx context.Context, ref string) (*report.Why, error) {
	return Call[*report.Why](ctx, c, "GET", pathTo("/runs/%s/why", ref), nil, "")
}

// Doctor calls core.Engine.Doctor.
func (c *Client) Doctor(ctx context.Context, live bool) (*doctor.Report, error) {
	return Call[*doctor.Report](ctx, c, "POST", "/doctor", url.Values{"live": {strconv.FormatBool(live)}}, "")
}
