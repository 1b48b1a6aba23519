package sidecar

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"

	"example.com/orchestrator/core/text"
	"example.com/orchestrator/plugins/sdk/pluginv1"
)

// start returns a sidecar that has declared its actions.
func (h *Host) start(ctx context.Context, p program, to *audience) (*sidecar, error) {
	if err := p.verify(); err != nil {
		return nil, err
	}
	s := &sidecar{
		name: p.Name, version: p.version, host: h, gone: make(chan struct{}),
		output: newOutput(h.log.WithField("plugin", p.Name)),
	}
	s.life, s.kill = context.WithCancel(h.open)
	s.output.attach(to)

	starting, cancel := context.WithTimeout(ctx, h.startTimeout)
	defer cancel()
	keep := context.AfterFunc(starting, s.kill)
	err := s.connect(p)
	inTime := keep()
	if inTime && err == nil {
		return s, nil
	}
	if s.kill(); s.process != nil {
		<-s.gone
	}
	s.output.detach()
	switch {
	case inTime:
		return nil, err
	case ctx.Err() != nil:
		return nil, stopped(ctx, p.Name)
	}
	return nil, failf("The plugin %s was not ready after %s.%s", p.Name, text.Duration(h.startTimeout), s.lastWords()).
		fix(remedyCommand, p.Name)
}

const remedyCommand = "Check that the command in [plugins.%s] starts an orchestrator plugin."

func (s *sidecar) connect(p program) error {
	l := &launcher{sidecar: s, program: p}
	stdout, stderr := s.output.stream(s.output.emit), s.output.stream(s.output.emitStderr)
	l.client = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			ProtocolVersion: pluginv1.Version, MagicCookieKey: pluginv1.CookieKey, MagicCookieValue: pluginv1.CookieValue,
		},
		Plugins:          plugin.PluginSet{},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		SkipHostEnv:      true,
		AutoMTLS:         s.host.mutualTLS,
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: socketParent()},
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(pluginv1.MaxMessage), grpc.MaxCallSendMsgSize(pluginv1.MaxMessage)),
			grpc.WithStaticStreamWindowSize(pluginv1.Window), grpc.WithStaticConnWindowSize(pluginv1.Window),
		},
		RunnerFunc: func(_ hclog.Logger, cmd *exec.Cmd, socketDir string) (runner.Runner, error) {
			l.env, l.socketDir = cmd.Env, socketDir
			return l, nil
		},
		// go-plugin would log the plugin's output unmasked.
		Logger:     hclog.NewNullLogger(),
		SyncStdout: stdout, SyncStderr: stderr,
	})
	// There is only ever one connection. Without the socket's name, no other
	// process can call the sidecar, and a host that is killed leaves nothing behind.
	defer func() { _ = os.RemoveAll(l.socketDir) }()

	client, err := l.client.Client()
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	} else if err != nil {
		return failf("The plugin %s could not be started: %s.", s.name, s.output.quote(err.Error())).fix(remedyCommand, s.name)
	}
	s.conn = client.(*plugin.GRPCClient).Conn
	response, err := pluginv1.NewPluginClient(s.conn).Describe(s.life, &pluginv1.DescribeRequest{})
	if err != nil {
		return s.broke(err)
	}
	if s.actions, err = decodeActions(response); err != nil {
		return failf("The plugin %s is faulty: %s.", s.name, s.output.quote(err.Error()))
	}
	return nil
}

// socketParent is a folder for sockets, whose whole path is limited to about 100
// bytes and travels in a line that is split at "|".
func socketParent() string {
	if runtime.GOOS == "windows" {
		return ""
	}
	for _, dir := range []string{os.TempDir(), os.Getenv("XDG_RUNTIME_DIR")} {
		if info, err := os.Stat(dir); err == nil && info.IsDir() && filepath.IsAbs(dir) && len(dir) <= 60 && !strings.ContainsAny(dir, "|\n") {
			return dir
		}
	}
	return "/tmp"
}
