package sidecar

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"google.golang.org/grpc"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/plugins/sdk"
	"example.com/orchestrator/plugins/sdk/pluginv1"
)

const defaultGrace = 5 * time.Second

// Host runs the sidecars of any number of plugins. It is safe for concurrent use.
type Host struct {
	processes *process.Pool
	log       logrus.FieldLogger

	// size is the most sidecars that one plugin has; further calls wait their turn.
	size int
	// idleFor is how long an unused sidecar is kept.
	idleFor      time.Duration
	startTimeout time.Duration
	// mutualTLS guards a sidecar on TCP, which any user of the machine can reach.
	mutualTLS bool

	// open ends with Close, which kills every sidecar and waits for them on running.
	open    context.Context
	close   context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	pools map[string]*pool
}

// NewHost returns a host that starts sidecars in processes, each on first use.
func NewHost(processes *process.Pool, log logrus.FieldLogger) *Host {
	h := &Host{
		processes: processes, log: log, pools: map[string]*pool{},
		size: 16, idleFor: 90 * time.Second, startTimeout: 30 * time.Second, mutualTLS: runtime.GOOS == "windows",
	}
	h.open, h.close = context.WithCancel(context.Background())
	return h
}

// Close kills every sidecar, which fails the calls in progress, and returns when
// they are gone. Call it before closing the process pool.
func (h *Host) Close() {
	h.mu.Lock()
	h.close()
	h.mu.Unlock()
	h.running.Wait()
}

// Bundled returns the names of the plugins that this program serves itself.
func Bundled() []string { return sdk.BundledNames() }

// Actions returns what the plugin declares. The caller must not change it.
// The text of an error includes its remedy.
func (h *Host) Actions(ctx context.Context, p Plugin) ([]job.Action, error) {
	actions, err := h.actions(ctx, p)
	if f, ok := errors.AsType[*Failure](err); ok && f.Remedy != "" {
		f.Message, f.Remedy = f.Message+" "+f.Remedy, ""
	}
	return actions, err
}

func (h *Host) actions(ctx context.Context, p Plugin) ([]job.Action, error) {
	program, err := locate(p)
	if err != nil {
		return nil, err
	}
	if p.Command.IsZero() {
		return bundledActions(p.Name)
	}
	pool := h.pool(p.Name)
	if known := pool.declared.Load(); known != nil && known.version == program.version {
		return known.actions, nil
	}
	s, err := pool.take(ctx, program, &audience{masks: []func(string) string{p.Mask}})
	if err != nil {
		return nil, err
	}
	defer pool.give(s)
	pool.declared.Store(&declared{program.version, s.actions})
	return s.actions, nil
}

// Step runs a before or after action. Its error is a *Failure.
func (h *Host) Step(ctx context.Context, c Call) (Result, error) {
	return h.step(ctx, c, false)
}

// Cleanup undoes a before action that declares Cleanup. Its error is a *Failure.
func (h *Host) Cleanup(ctx context.Context, c Call) (Result, error) {
	return h.step(ctx, c, true)
}

func (h *Host) step(ctx context.Context, c Call, cleanup bool) (Result, error) {
	request, err := encodeStep(c)
	if err != nil {
		return Result{}, err
	}
	method := pluginv1.PluginClient.Step
	if cleanup {
		method = pluginv1.PluginClient.Cleanup
	}
	x := exchange{
		plugin: c.Plugin, action: c.Action, grace: cmp.Or(c.Grace, defaultGrace),
		to: &audience{run: c.Run, action: c.Action, log: c.Log, masks: []func(string) string{c.Plugin.Mask, c.Mask}},
		send: func(ctx context.Context, client pluginv1.PluginClient) (replies, error) {
			return method(client, ctx, request)
		},
	}
	outcome, action, err := h.call(ctx, x)
	if err != nil || cleanup || action.Phase != job.PhaseBefore {
		return decodeRecord(outcome, c.Dir, x.to), err
	}
	return decodeBefore(outcome, c, x.to)
}

// Notify delivers an event. Its error is a *Failure.
func (h *Host) Notify(ctx context.Context, p Plugin, action string, options json.RawMessage, e *job.Event) error {
	event, err := json.Marshal(e)
	if err != nil {
		return failf("The event cannot be written as JSON: %v.", err)
	}
	request := &pluginv1.NotifyRequest{Action: action, OptionsJson: encodeOptions(options), EventJson: validJSON(event)}
	_, _, err = h.call(ctx, exchange{
		plugin: p, action: action, notify: true, grace: time.Second,
		to: &audience{run: e.Run, action: action, masks: []func(string) string{p.Mask}},
		send: func(ctx context.Context, client pluginv1.PluginClient) (replies, error) {
			return client.Notify(ctx, request)
		},
	})
	return err
}

type replies = grpc.ServerStreamingClient[pluginv1.Reply]

// exchange is a call of any kind.
type exchange struct {
	plugin Plugin
	action string
	notify bool
	grace  time.Duration
	to     *audience
	send   func(context.Context, pluginv1.PluginClient) (replies, error)
}

// audience is whom a sidecar's output is for.
type audience struct {
	run    *job.Run
	action string
	log    io.Writer
	masks  []func(string) string
}

func (a *audience) mask(s string) string {
	for _, mask := range a.masks {
		if mask != nil {
			s = mask(s)
		}
	}
	return s
}

func (h *Host) call(ctx context.Context, x exchange) (*pluginv1.Outcome, job.Action, error) {
	program, err := locate(x.plugin)
	if err != nil {
		return nil, job.Action{}, err
	}
	pool := h.pool(x.plugin.Name)
	s, err := pool.take(ctx, program, x.to)
	if err != nil {
		return nil, job.Action{}, err
	}
	defer pool.give(s)

	// The program may have changed since the configuration was checked against it.
	var names []string
	for _, action := range s.actions {
		if (action.Phase == job.PhaseNotify) != x.notify {
			continue
		}
		if action.Name == x.action {
			outcome, err := s.call(ctx, x)
			return outcome, action, err
		}
		names = append(names, action.Name)
	}
	return nil, job.Action{}, failf("The plugin %s has no action %q that can be used here.", x.plugin.Name, x.action).
		fix("Use one that it has: %s.", cmp.Or(strings.Join(names, ", "), "none"))
}
