//go:build !linux && !windows

package service

import (
	"context"
	"errors"
	"runtime"
)

// unsupported is both the manager and its every answer.
type unsupported struct{}

func (Definition) manager() manager { return unsupported{} }

func (unsupported) Error() string {
	return "a service is not supported on " + runtime.GOOS + "; have the system start: orchestrator serve --supervise"
}
func (unsupported) Unwrap() error { return errors.ErrUnsupported }

func (u unsupported) render() (string, error)                      { return "", u }
func (u unsupported) register(context.Context) error               { return u }
func (u unsupported) unregister(context.Context) error             { return u }
func (u unsupported) registration(context.Context) (Status, error) { return Status{}, u }
func (u unsupported) phase(context.Context) (phase, error)         { return stopped, u }
func (u unsupported) start(context.Context) error                  { return u }
func (u unsupported) halt(context.Context) error                   { return u }
func (unsupported) notes(context.Context) []string                 { return nil }
func (u unsupported) verify(context.Context) ([]Finding, error)    { return nil, u }
