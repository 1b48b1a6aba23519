package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/outbox"
	"example.com/orchestrator/core/text"
)

func (x *exam) plugins() {
	for _, name := range slices.Sorted(maps.Keys(x.File.Plugins)) {
		subject := "plugins." + name
		if actions, err := x.Setup.Actions(x.File.Plugins[name]); err != nil {
			x.fail(Problem, subject, err, fmt.Sprintf("Correct command in [%s].", subject))
		} else {
			x.ok(subject, "It starts, and has %s", text.Count(len(actions), "action"))
		}
	}
}

func (x *exam) notifiers(ctx context.Context) {
	for _, n := range x.File.Notifiers {
		subject := "notify." + n.Name
		if err := x.notifier(ctx, n); err != nil {
			x.fail(Problem, subject, err, fmt.Sprintf("Correct it in [%s].", subject))
		} else {
			x.ok(subject, "Set up; to send a message: orchestrator notify test %s", n.Name)
		}
	}
	for _, j := range x.Jobs {
		if j.Ping.IsZero() {
			continue
		}
		if err := x.notifier(ctx, outbox.Pinger(j)); err != nil {
			x.fail(Problem, "jobs."+j.Name+".ping", err, fmt.Sprintf("Correct ping in [jobs.%s].", j.Name))
		}
	}
}

// dryRun is the option by which a notifier's action offers to check the others and send nothing.
const dryRun = "dry_run"

func (x *exam) notifier(ctx context.Context, n job.Notifier) error {
	options := map[string]job.Option{dryRun: {Literal: json.RawMessage("true")}}
	for _, name := range slices.Sorted(maps.Keys(n.Options)) {
		option := n.Options[name]
		if option.Literal == nil {
			value, err := x.value(ctx, option.Lookup)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			option.Lookup = job.Value{Text: value}
		}
		if name != dryRun {
			options[name] = option
		}
	}
	actions, err := x.Setup.Actions(x.File.Plugin(n.Plugin))
	offered := slices.ContainsFunc(actions, func(a job.Action) bool {
		return strings.EqualFold(a.Name, n.Action) &&
			slices.ContainsFunc(a.Options, func(o job.ActionOption) bool { return o.Name == dryRun && o.Type == job.OptionBool })
	})
	if !offered {
		return err
	}
	n.Options = options
	return x.Setup.Sender().Send(ctx, x.File, n,
		&job.Event{ID: job.NewID(), Kind: job.EventAttention, At: time.Now(), Title: "A check by orchestrator doctor"})
}
