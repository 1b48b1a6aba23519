package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/sidecar"
)

// tried is one notifier's result in the JSON of notify test.
type tried struct {
	Notifier  string `json:"notifier"`
	Delivered bool   `json:"delivered"`
	Error     string `json:"error,omitempty"`
	Remedy    string `json:"remedy,omitempty"`
}

func (a *app) notifyCommand() *cobra.Command {
	test := a.command("test [NAME]", "Send a test message to a notifier, or to each", func(cmd *cobra.Command, args []string) error {
		s, err := a.load(setup.Options{})
		if err != nil {
			return err
		}
		var names []string
		for _, n := range s.File.Notifiers {
			names = append(names, n.Name)
		}
		switch {
		case len(names) == 0:
			return usagef("the file has no notifier; add a table such as [notify.phone] with a url")
		case args[0] == "":
			return a.tryNotifiers(cmd.Context(), s, s.File.Notifiers)
		}
		name, err := choose("notifier", args[0], names)
		if err != nil {
			return err
		}
		return a.tryNotifiers(cmd.Context(), s, s.File.Notifiers[slices.Index(names, name):][:1])
	})
	return parent("notify", "Try the notifiers", test)
}

func (a *app) tryNotifiers(ctx context.Context, s *setup.Setup, notifiers []job.Notifier) error {
	var results []tried
	var failed error
	for _, n := range notifiers {
		err := s.Sender().Send(ctx, s.File, n, &job.Event{
			ID: job.NewID(), Kind: job.EventAttention, At: time.Now(), Title: "A test from orchestrator", Message: "The notifier " + n.Name + " works.",
		})
		result := tried{Notifier: n.Name, Delivered: err == nil}
		if err != nil {
			result.Error, failed = err.Error(), exit(exitFailed)
		}
		if failure, ok := errors.AsType[*sidecar.Failure](err); ok {
			result.Remedy = failure.Remedy
		}
		results = append(results, result)
	}
	return errors.Join(show(a, results, func() {
		for _, r := range results {
			if r.Delivered {
				a.out.Say(screen.Green, "✓ %s: delivered", r.Notifier)
			} else {
				a.out.Say(screen.Red, "✗ %s: not delivered", r.Notifier)
				a.out.Indent(screen.Plain, "  ", r.Error, r.Remedy)
			}
		}
	}), failed)
}
