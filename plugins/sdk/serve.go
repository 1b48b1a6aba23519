package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"example.com/orchestrator/plugins/sdk/pluginv1"
)

// Serve answers orchestrator's calls and never returns. Nothing may be printed
// on stdout before it. What actions print goes to the run's log.
func Serve(p Plugin) {
	declarations, err := p.Describe()
	if err == nil && os.Getenv(pluginv1.CookieKey) != pluginv1.CookieValue {
		err = errors.New("This program is a plugin, which orchestrator starts. Name it as the command of a [plugins.NAME] table in schedules.toml.")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	s := &server{plugin: p, actions: encodeActions(declarations), stderr: os.Stderr}
	s.calls, s.cancel = context.WithCancel(context.Background())
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			ProtocolVersion: pluginv1.Version, MagicCookieKey: pluginv1.CookieKey, MagicCookieValue: pluginv1.CookieValue,
		},
		Plugins: plugin.PluginSet{"plugin": service{server: s}},
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(pluginv1.MaxMessage),
				grpc.StaticStreamWindowSize(pluginv1.Window), grpc.StaticConnWindowSize(pluginv1.Window),
				grpc.NumStreamWorkers(4))...)
		},
		Logger: hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: os.Stderr, DisableTime: true}),
	})
	os.Exit(0)
}

// service offers the server to go-plugin.
type service struct {
	plugin.NetRPCUnsupportedPlugin
	server *server
}

func (s service) GRPCServer(_ *plugin.GRPCBroker, g *grpc.Server) error {
	pluginv1.RegisterPluginServer(g, s.server)
	return nil
}

func (service) GRPCClient(context.Context, *plugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, errors.ErrUnsupported
}

type server struct {
	pluginv1.UnimplementedPluginServer
	plugin  Plugin
	actions *pluginv1.DescribeResponse
	stderr  *os.File
	settle  sync.Once
	// calls ends for good with Cancel, so that it cannot miss a call on its way.
	calls  context.Context
	cancel context.CancelFunc
}

type replies = grpc.ServerStreamingServer[pluginv1.Reply]

func (s *server) Describe(context.Context, *pluginv1.DescribeRequest) (*pluginv1.DescribeResponse, error) {
	s.settle.Do(func() {
		// go-plugin has sent both through gRPC, which loses the last words before a
		// crash. One real pipe keeps them, in order.
		os.Stdout, os.Stderr = s.stderr, s.stderr
		// A program that a step starts must not take itself for a plugin.
		for _, name := range []string{
			pluginv1.CookieKey, plugin.EnvUnixSocketDir,
			"PLUGIN_PROTOCOL_VERSIONS", "PLUGIN_MIN_PORT", "PLUGIN_MAX_PORT", "PLUGIN_CLIENT_CERT",
		} {
			_ = os.Unsetenv(name)
		}
	})
	return s.actions, nil
}

func (s *server) Cancel(context.Context, *pluginv1.CancelRequest) (*pluginv1.CancelResponse, error) {
	s.cancel()
	return &pluginv1.CancelResponse{}, nil
}

func (s *server) Step(r *pluginv1.StepRequest, out replies) error {
	return s.step(s.plugin.Step, r, out)
}

func (s *server) Cleanup(r *pluginv1.StepRequest, out replies) error {
	return s.step(s.plugin.Cleanup, r, out)
}

func (s *server) step(
	call func(context.Context, string, json.RawMessage, *Step) (Result, error), r *pluginv1.StepRequest, out replies,
) error {
	return s.answer(out, func(ctx context.Context, log io.Writer) (Result, error) {
		step, err := decodeStep(r, log)
		if err != nil {
			return Result{}, err
		}
		result, err := call(ctx, r.Action, json.RawMessage(r.OptionsJson), step)
		if err == nil {
			result.Inputs, err = spill(result.Inputs, r.Scratch)
		}
		return result, err
	})
}

func (s *server) Notify(r *pluginv1.NotifyRequest, out replies) error {
	return s.answer(out, func(ctx context.Context, _ io.Writer) (Result, error) {
		var e Event
		if err := json.Unmarshal([]byte(r.EventJson), &e); err != nil {
			return Result{}, fmt.Errorf("reading the event: %w", err)
		}
		return Result{}, s.plugin.Notify(ctx, r.Action, json.RawMessage(r.OptionsJson), &e)
	})
}

func (s *server) answer(out replies, action func(context.Context, io.Writer) (Result, error)) error {
	ctx, cancel := context.WithCancel(s.calls)
	defer cancel()
	defer context.AfterFunc(out.Context(), cancel)()

	log := &streamLog{out: out}
	result, err := action(ctx, log)
	if p, ok := errors.AsType[*panicError](err); ok {
		fmt.Fprintf(log, "\n%s\n%s", p, p.stack)
	}
	log.close()

	outcome := encodeOutcome(result, err)
	_, err = fmt.Fprintln(s.stderr, pluginv1.StderrMark)
	outcome.StderrMarked = err == nil
	return out.Send(&pluginv1.Reply{Kind: &pluginv1.Reply_Outcome{Outcome: outcome}})
}

// streamLog sends a step's log on the stream of its outcome, and so ahead of it.
type streamLog struct {
	mu  sync.Mutex
	out replies
}

func (l *streamLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.out == nil {
		return 0, os.ErrClosed
	}
	for chunk := range slices.Chunk(p, 1<<20) {
		if err := l.out.Send(&pluginv1.Reply{Kind: &pluginv1.Reply_Log{Log: slices.Clone(chunk)}}); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (l *streamLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.out = nil
}
