package core

import (
	"errors"

	"example.com/orchestrator/core/report"
)

// The kinds of refusal, for errors.Is.
var (
	// ErrNotFound is a job or a run that does not exist.
	ErrNotFound = report.ErrNotFound
	// ErrInvalid is a request that cannot be carried out as it stands.
	ErrInvalid = errors.New("invalid request")
	// ErrBusy is a request that may be accepted later.
	ErrBusy = errors.New("busy")
)

func invalid(format string, args ...any) error { return report.Refusal(ErrInvalid, format, args...) }

// ErrServing is returned by Serve when the state folder has a daemon already.
var ErrServing = errors.New("another daemon is already serving")
