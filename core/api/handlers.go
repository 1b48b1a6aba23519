package api

import (
	"context"
	"net/http"
	"time"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/doctor"
	"example.com/orchestrator/core/inbox"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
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

func (h handlers) status(mux *Mux) func(*http.Request) (*report.Status, error) {
	return func(r *http.Request) (*report.Status, error) {
		h.engine.Refresh()
		status, err := h.engine.Report().Status(r.Context())
		mux.Amend(status)
		return status, err
	}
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

func (h handlers) start(r *http.Request) (*job.Run, error) {
	if input, err := body(r); err != nil || input != "" {
		return nil, report.Refusal(core.ErrInvalid, "a run by hand takes no input; send it to POST %s/jobs/{job}/submit", Prefix)
	}
	return h.engine.Start(r.PathValue("job"))
}

func (h handlers) submit(r *http.Request) (*job.Run, error) {
	key, err := idempotencyKey(r)
	if err != nil {
		return nil, err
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
	// Not decoded: a command's task is its stdin, byte for byte.
	content, err := inbox.ReadAll(r.Body)
	if err != nil {
		return task, badBody(err)
	}
	task.Job = r.PathValue("job")
	task.Task, err = h.engine.Drop(task.Job, r.URL.Query().Get("name"), content)
	return task, err
}

func (h handlers) history(r *http.Request) (job.List[*job.Run], error) {
	limit, err := number(r, "limit", 20, 1)
	if err != nil {
		return nil, err
	}
	values := r.URL.Query()
	status, err := ParseStatus(values.Get("status"))
	if err != nil {
		return nil, err
	}
	if values.Get("task") != "" && values.Get("job") == "" {
		return nil, report.Refusal(core.ErrInvalid, "task needs job, since a task's name belongs to one inbox")
	}
	return h.engine.Report().History(r.Context(), report.Query{
		Job: values.Get("job"), Status: status, Task: values.Get("task"), Before: values.Get("before"), Limit: limit,
	})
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

func (h handlers) why(r *http.Request) (*report.Why, error) {
	h.engine.Refresh()
	return h.engine.Report().Why(r.Context(), r.PathValue("run"))
}

// doctor answers a POST, since it starts programs and may spend.
func (h handlers) doctor(r *http.Request) (*doctor.Report, error) {
	return h.engine.Doctor(r.Context(), flag(r, "live"))
}
