package sidecar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/text"
	"example.com/orchestrator/plugins/sdk/pluginv1"
)

// patience is how long to wait for what a healthy sidecar does at once.
const patience = 3 * time.Second

// sidecar is one process of a plugin.
type sidecar struct {
	name, version string
	host          *Host
	output        *output
	process       *process.Process
	conn          *grpc.ClientConn
	actions       []job.Action
	expiry        *time.Timer

	// life ends when the process is to be killed, or has exited.
	life context.Context
	kill context.CancelFunc
	// gone is closed when the whole tree has ended, the output is read and exit is set.
	gone chan struct{}
	exit process.Exit
}

// stop kills the sidecar and waits until it is gone.
func (s *sidecar) stop() {
	s.kill()
	<-s.gone
}

// answers reports whether the sidecar is there. It need not have the health
// service: to say so is an answer too.
func (s *sidecar) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := grpc_health_v1.NewHealthClient(s.conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	return s.life.Err() == nil && (err == nil || status.Code(err) == codes.Unimplemented)
}

// call makes one call. A sidecar that did anything but answer it in time is stopped.
func (s *sidecar) call(ctx context.Context, x exchange) (*pluginv1.Outcome, error) {
	// The stream outlives ctx, to hear how the action winds up.
	keep := context.AfterFunc(ctx, func() { s.cancel(x.grace) })
	outcome, err := s.receive(x)
	if outcome.GetStderrMarked() {
		select {
		case <-s.output.marked:
		case <-s.gone:
		case <-time.After(patience):
			s.kill() // The rest of its output must not reach another run.
		}
	}
	if !keep() {
		s.stop()
		if err != nil || outcome.Failure != nil {
			return outcome, stopped(ctx, s.name)
		}
	}
	if err != nil {
		return nil, s.broke(err)
	}
	if f := outcome.Failure; f != nil {
		return outcome, &Failure{
			Message:    cmp.Or(s.output.hide(f.Message), fmt.Sprintf("The plugin %s failed and did not say why.", s.name)),
			Remedy:     s.output.hide(f.Remedy),
			RetryAfter: time.Duration(f.RetryAfterMs) * time.Millisecond, Permanent: f.Permanent, Reported: true,
		}
	}
	return outcome, nil
}

// cancel asks the action to end, so that it can leave no lock or half-written
// file behind, and kills the sidecar when the grace is over.
func (s *sidecar) cancel(grace time.Duration) {
	defer s.kill()
	ctx, cancel := context.WithTimeout(s.life, grace)
	defer cancel()
	if _, err := pluginv1.NewPluginClient(s.conn).Cancel(ctx, &pluginv1.CancelRequest{}); err == nil {
		<-ctx.Done()
	}
}

func (s *sidecar) receive(x exchange) (*pluginv1.Outcome, error) {
	ctx, cancel := context.WithCancel(s.life)
	defer cancel()
	log := s.output.stream(s.output.emit)
	defer log.flush()
	stream, err := x.send(ctx, pluginv1.NewPluginClient(s.conn))
	if err != nil {
		return nil, err
	}
	var outcome *pluginv1.Outcome
	for {
		reply, err := stream.Recv()
		switch {
		case err != nil && outcome != nil:
			return outcome, nil
		case err != nil:
			return nil, err
		case reply.GetOutcome() != nil:
			outcome = reply.GetOutcome()
		default:
			_, _ = log.Write(reply.GetLog())
		}
	}
}

// broke stops a sidecar whose call ended without an answer, and says why it did.
func (s *sidecar) broke(err error) *Failure {
	defer s.stop()
	code, detail := status.Code(err), s.output.quote(status.Convert(err).Message())
	switch {
	case errors.Is(err, io.EOF):
		return failf("The plugin %s ended the call without an outcome.", s.name).fix(remedyBug)
	case code == codes.ResourceExhausted:
		return failf("A message to or from the plugin %s was too large: %s.", s.name, detail).
			fix("The limit is %d MiB. Pass large data in a file.", pluginv1.MaxMessage>>20)
	case code != codes.Unavailable && code != codes.Canceled:
		return failf("The plugin %s did not answer properly: %s.", s.name, detail).fix(remedyBug)
	}
	select {
	case <-s.gone:
		return s.died("during the call")
	case <-time.After(patience):
		return failf("The connection to the plugin %s was lost: %s.", s.name, detail).fix(remedyBug)
	}
}

const remedyBug = "This is a fault in the plugin. What it printed is in the log, and the next call starts it afresh."

// died describes the end of a sidecar that is gone.
func (s *sidecar) died(when string) *Failure {
	if s.host.open.Err() != nil {
		return closed(s.name)
	}
	how := fmt.Sprintf("exited with code %d", s.exit.Code)
	if s.exit.Signal != "" {
		how = "was killed by " + s.exit.Signal
	}
	return failf("The plugin %s %s %s.%s", s.name, how, when, s.lastWords()).
		fix("What it printed is in the log. The next call starts it afresh.")
}

func (s *sidecar) lastWords() string {
	words := strings.TrimSpace(text.Line(s.output.clue(), 300))
	if words == "" {
		return ""
	}
	return " It printed: " + words
}

func closed(name string) *Failure {
	return failf("The plugin %s was stopped because orchestrator is stopping.", name)
}
