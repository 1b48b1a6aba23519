package api

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/runlog"
)

type handlers struct{ engine *core.Engine }

func (h handlers) daemon(*http.Request) (*report.Daemon, error) {
	h.engine.Refresh()
	return h.engine.Report().Daemon, nil
}

func (h handlers) stop(r *http.Request) (*report.Daemon, error) {
	daemon := h.engine.Report().Daemon
	if daemon == nil {
		return nil, report.Refusal(core.ErrBusy, "the daemon is not running")
	}
	h.engine.Stop(flag(r, "now"))
	return daemon, nil
}

func (h handlers) status(r *http.Request) (*report.Status, error) {
	h.engine.Refresh()
	return h.engine.Report().Status(r.Context())
}

func (h handlers) cost(r *http.Request) (*report.Cost, error) {
	days, err := number(r, "days", 30, 1)
	if err != nil {
		return nil, err
	}
	return h.engine.Report().Cost(r.Context(), days, flag(r, "rows"))
}

func (h handlers) pause(set func(jobName string) error) func(*http.Request) (struct{}, error) {
	return func(r *http.Request) (struct{}, error) { return struct{}{}, set(r.PathValue("job")) }
}

func (h handlers) job(r *http.Request) (report.JobStatus, error) {
	h.engine.Refresh()
	return h.engine.Report().Job(r.Context(), r.PathValue("job"))
}

func (h handlers) start(r *http.Request) (*job.Run, error) { return h.engine.Start(r.PathValue("job")) }

func (h handlers) submit(r *http.Request) (*job.Run, error) {
	key := r.Header.Get("Idempotency-Key")
	if len(key) > maxKey {
		return nil, report.Refusal(core.ErrInvalid, "Idempotency-Key is longer than the limit of %d bytes", maxKey)
	}
	input, err := body(r)
	if err != nil {
		return nil, err
	}
	return h.engine.Submit(r.PathValue("job"), input, key)
}

// Task is a file that was put in an inbox.
type Task struct {
	Job  string `json:"job"`
	Task string `json:"task"`
}

func (h handlers) drop(r *http.Request) (task Task, err error) {
	content, err := body(r)
	if err == nil {
		task.Job = r.PathValue("job")
		task.Task, err = h.engine.Drop(task.Job, r.URL.Query().Get("name"), content)
	}
	return task, err
}

func (h handlers) history(r *http.Request) (job.List[*job.Run], error) {
	limit, err := number(r, "limit", 20, 1)
	if err != nil {
		return nil, err
	}
	values := r.URL.Query()
	query := report.Query{Job: values.Get("job"), Status: job.Status(values.Get("status")), Task: values.Get("task"), Before: values.Get("before"), Limit: limit}
	switch query.Status {
	case "", job.Queued, job.Running, job.Succeeded, job.Failed, job.Skipped, job.Canceled:
		return h.engine.Report().History(r.Context(), query)
	}
	return nil, report.Refusal(core.ErrInvalid, "status must be queued, running, succeeded, failed, skipped or canceled, not %q", query.Status)
}

func (h handlers) run(r *http.Request) (*job.Run, error) {
	wait, err := number(r, "wait_ms", 0, 0)
	if err != nil {
		return nil, err
	}
	find := h.engine.Report().Run
	if flag(r, "started") {
		find = h.engine.Report().Started
	}
	run, err := find(r.Context(), r.PathValue("run"))
	if err != nil || wait == 0 || run.Status.Ended() {
		return run, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), time.Duration(min(int64(wait), maxWait.Milliseconds()))*time.Millisecond)
	defer cancel()
	if ended, err := h.engine.Wait(ctx, run.ID); ctx.Err() == nil {
		return ended, err
	}
	return h.engine.Report().Run(r.Context(), run.ID)
}

func (h handlers) log(r *http.Request) (chunk runlog.Chunk, err error) {
	offset, err := strconv.ParseInt(r.URL.Query().Get("offset"), 10, 64)
	if err != nil && r.URL.Query().Has("offset") {
		return chunk, report.Refusal(core.ErrInvalid, "offset must be a whole number")
	}
	limit, err := number(r, "limit", report.MaxChunk, 1)
	if err != nil {
		return chunk, err
	}
	run, err := h.engine.Report().Started(r.Context(), r.PathValue("run"))
	if err != nil {
		return chunk, err
	}
	if chunk, err = h.engine.Report().Log(r.Context(), run, offset, limit); err != nil {
		return chunk, fmt.Errorf("reading the log of run %s: %w", run.ID, err)
	}
	return chunk, nil
}

func (h handlers) cancel(r *http.Request) ([]*job.Run, error) {
	return h.engine.Cancel(r.Context(), r.PathValue("run"))
}

func (h handlers) resume(r *http.Request) (*job.Run, error) {
	message, err := body(r)
	if err != nil {
		return nil, err
	}
	return h.engine.Resume(r.Context(), r.PathValue("run"), message)
}
