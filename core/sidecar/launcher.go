package sidecar

import (
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/hashicorp/go-plugin"

	"example.com/orchestrator/core/process"
	"example.com/orchestrator/plugins/sdk/pluginv1"
)

// launcher is the runner with which go-plugin starts a sidecar in a process
// pool. It shows go-plugin the handshake and keeps all other output to itself.
type launcher struct {
	*sidecar
	program   program
	client    *plugin.Client
	env       []string
	socketDir string
	handshake string
}

// Start returns when the process has printed its handshake.
func (l *launcher) Start(context.Context) error {
	first := make(chan string, 1)
	greeted := false
	stdout := l.output.stream(func(line string) {
		if greeted || !isHandshake(line) {
			l.output.emit(line)
		}
		if !greeted {
			greeted = true
			first <- line
		}
	})
	if err := l.spawn(stdout, l.output.stream(l.output.emitStderr)); err != nil {
		return err
	}
	select {
	case l.handshake = <-first:
	case <-l.gone:
		if len(first) == 0 {
			return l.died("before it was ready").fix(remedyCommand, l.name)
		}
		l.handshake = <-first
	}
	if !isHandshake(l.handshake) {
		return failf("The plugin %s printed %q on stdout where its handshake belongs.", l.name, l.output.quote(l.handshake)).
			fix(remedyCommand+" Until it is ready, a plugin may print only on stderr.", l.name)
	}
	if version := strings.Split(l.handshake, "|")[1]; version != strconv.Itoa(pluginv1.Version) {
		return failf("The plugin %s speaks version %s of the protocol, and this orchestrator version %d.", l.name, l.output.quote(version), pluginv1.Version).
			fix("Upgrade the older of the two.")
	}
	return nil
}

func isHandshake(line string) bool {
	return strings.HasPrefix(line, "1|") && strings.Count(line, "|") >= 4
}

func (l *launcher) spawn(stdout, stderr *lines) error {
	h := l.host
	h.mu.Lock()
	if h.open.Err() != nil {
		h.mu.Unlock()
		return closed(l.name)
	}
	h.running.Add(1)
	h.mu.Unlock()

	// The ladder is of no use here: a plugin ignores interrupts, and is asked by Cancel.
	started, err := h.processes.Start(context.Background(), process.Spec{
		Command: l.program.command, Dir: l.program.Dir, Env: process.Merge(l.program.Environ, l.env...),
		Stdout: stdout, Stderr: stderr,
	})
	if err != nil {
		h.running.Done()
		return failf("The plugin %s could not be started: %s.", l.name, l.output.quote(err.Error())).fix(remedyCommand, l.name)
	}
	l.process = started
	go func() {
		defer h.running.Done()
		keep := context.AfterFunc(l.life, started.Kill)
		l.exit = started.Wait()
		keep()
		stdout.flush()
		stderr.flush()
		close(l.gone)
		l.client.Kill()
		l.kill()
	}()
	return nil
}

func (l *launcher) Stdout() io.ReadCloser { return io.NopCloser(strings.NewReader(l.handshake)) }
func (l *launcher) Stderr() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }
func (l *launcher) Name() string          { return l.name }
func (l *launcher) ID() string            { return l.name }

func (l *launcher) Diagnose(context.Context) string { return "" }

func (l *launcher) Wait(context.Context) error {
	<-l.gone
	return nil
}

func (l *launcher) Kill(context.Context) error {
	l.kill()
	return nil
}

func (l *launcher) PluginToHost(network, address string) (string, string, error) {
	if network == "tcp" && !l.host.mutualTLS {
		return "", "", failf("The plugin %s listens on TCP, where any user of this machine could call it.", l.name).
			fix("Make it listen on a Unix socket in the folder $%s.", plugin.EnvUnixSocketDir)
	}
	return network, address, nil
}

func (l *launcher) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
