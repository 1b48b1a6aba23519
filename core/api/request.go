package api

import (
	"errors"
	"net/http"
	"strconv"
	"unicode/utf8"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/text"
)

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
