// Package sdk is what the author of an orchestrator plugin imports.
//
// A plugin is a list of actions. Each has a struct of options, from which its
// declaration is derived, so that "orchestrator check" finds a misspelt option:
//
//	type options struct {
//		Path  string        `option:"path,required" doc:"The file to look at"`
//		Since time.Duration `option:"since" default:"24h" doc:"How far back to look"`
//	}
//
// A field is a string, bool, integer, float, time.Duration or []string (whose
// default is separated by commas). Every exported field needs an option tag,
// which may be "-"; the fields of an embedded struct count as the struct's own.
//
// A plugin's process serves one call at a time and is used again, for any job.
// Processes that a call started are killed when it returns.
package sdk

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
)

// Plugin is a set of actions.
type Plugin struct {
	// Name is used by a bundled plugin. Others are named by their table in schedules.toml.
	Name    string
	Actions []Action
}

// Action is a Before, an After or a Notify.
type Action interface{ bind() bound }

// Before is an action that runs before a job. O is its struct of options.
type Before[O any] struct {
	Name, Doc string
	Run       func(context.Context, *Step, O) (Result, error)
	// Cleanup, if set, is called however the run ends: also when Run failed or
	// never began, perhaps twice, and perhaps by another process after a crash.
	// Step.Scratch is the place to leave it what it needs.
	Cleanup func(context.Context, *Step, O) (Result, error)
	// Isolates says that Run moves the run into a folder of its own, so agents
	// that share a dir need not take turns.
	Isolates bool
	// Requires names an action, as "plugin.action", that an earlier step must use.
	Requires string
}

// After is an action that runs after a job. O is its struct of options.
type After[O any] struct {
	Name, Doc string
	Run       func(context.Context, *Step, O) (Result, error)
	// Requires names an action, as "plugin.action", that an earlier step must use.
	Requires string
}

// Notify is an action that delivers events. O is its struct of options.
// An error means that the event is offered again later, unless it is a
// permanent Failure.
type Notify[O any] struct {
	Name, Doc string
	Run       func(context.Context, *Event, O) error
}

// Phase is when an action runs.
type Phase string

// The phases.
const (
	PhaseBefore Phase = "before"
	PhaseAfter  Phase = "after"
	PhaseNotify Phase = "notify"
)

// Declaration is what a plugin tells orchestrator about an action.
type Declaration struct {
	Name, Doc         string
	Phase             Phase
	Options           []Option
	Cleanup, Isolates bool
	Requires          string
}

// bound is an action with the type of its options erased.
type bound struct {
	Declaration
	err           error
	step, cleanup func(context.Context, *Step, json.RawMessage) (Result, error)
	notify        func(context.Context, *Event, json.RawMessage) (Result, error)
}

func (a Before[O]) bind() bound {
	b := declare[O](Declaration{
		Name: a.Name, Doc: a.Doc, Phase: PhaseBefore,
		Cleanup: a.Cleanup != nil, Isolates: a.Isolates, Requires: a.Requires,
	}, a.Run != nil)
	b.step, b.cleanup = withOptions(a.Run), withOptions(a.Cleanup)
	return b
}

func (a After[O]) bind() bound {
	b := declare[O](Declaration{Name: a.Name, Doc: a.Doc, Phase: PhaseAfter, Requires: a.Requires}, a.Run != nil)
	b.step = withOptions(a.Run)
	return b
}

func (a Notify[O]) bind() bound {
	b := declare[O](Declaration{Name: a.Name, Doc: a.Doc, Phase: PhaseNotify}, a.Run != nil)
	b.notify = withOptions(func(ctx context.Context, e *Event, o O) (Result, error) {
		return Result{}, a.Run(ctx, e, o)
	})
	return b
}

func declare[O any](d Declaration, runs bool) bound {
	b := bound{Declaration: d}
	if b.Options, b.err = optionsOf[O](); b.err != nil {
		b.err = fmt.Errorf("action %q: %w", d.Name, b.err)
	} else if d.Name == "" || !runs {
		b.err = fmt.Errorf("action %q needs a Name and a Run", d.Name)
	}
	return b
}

// withOptions decodes the options for run, and turns its panic into an error.
func withOptions[T, O any](run func(context.Context, T, O) (Result, error)) func(context.Context, T, json.RawMessage) (Result, error) {
	if run == nil {
		return nil
	}
	return func(ctx context.Context, subject T, raw json.RawMessage) (result Result, err error) {
		options, err := decodeOptions[O](raw)
		if err != nil {
			return Result{}, &Failure{Message: err.Error(), Permanent: true}
		}
		defer func() {
			if value := recover(); value != nil {
				_, step := any(subject).(*Step)
				err = &panicError{value, debug.Stack(), step}
			}
		}()
		return run(ctx, subject, options)
	}
}

type panicError struct {
	value any
	stack []byte
	step  bool
}

// Unwrap keeps a step's panic from being handed to the agent to repair. An event
// is offered again, so that a mended plugin still gets it.
func (e *panicError) Unwrap() error { return &Failure{Permanent: e.step} }

func (e *panicError) Error() string { return fmt.Sprintf("The plugin panicked: %v", e.value) }

// Describe returns the declarations, or what is wrong with them.
func (p Plugin) Describe() ([]Declaration, error) {
	var all []Declaration
	for _, action := range p.Actions {
		b := action.bind()
		if b.err != nil {
			return nil, b.err
		}
		all = append(all, b.Declaration)
	}
	return all, encodeActions(all).Check()
}

func (p Plugin) find(name string) (bound, error) {
	for _, action := range p.Actions {
		if b := action.bind(); b.Name == name {
			return b, b.err
		}
	}
	return bound{}, &Failure{Message: fmt.Sprintf("The plugin has no action %q.", name), Permanent: true}
}

// Step calls a before or after action in this process, with options as a JSON object.
func (p Plugin) Step(ctx context.Context, action string, options json.RawMessage, s *Step) (Result, error) {
	b, err := p.find(action)
	if err != nil {
		return Result{}, err
	}
	if b.step == nil {
		return Result{}, Failf("The action %q is a notifier, not a step.", action)
	}
	return b.step(ctx, s, options)
}

// Cleanup calls the clean-up of a before action in this process, if it has one.
func (p Plugin) Cleanup(ctx context.Context, action string, options json.RawMessage, s *Step) (Result, error) {
	b, err := p.find(action)
	if err != nil || b.cleanup == nil {
		return Result{}, err
	}
	return b.cleanup(ctx, s, options)
}

// Notify calls a notify action in this process.
func (p Plugin) Notify(ctx context.Context, action string, options json.RawMessage, e *Event) error {
	b, err := p.find(action)
	if err != nil {
		return err
	}
	if b.notify == nil {
		return &Failure{Message: fmt.Sprintf("The action %q is a step, not a notifier.", action), Permanent: true}
	}
	_, err = b.notify(ctx, e, options)
	return err
}
