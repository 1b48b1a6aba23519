package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/control"
	"example.com/orchestrator/core/service"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/web"
)

type serveOptions struct {
	supervise, worker            bool
	logFile, logFormat, logLevel string
	envFile                      string
	labels                       []string
}

func (a *app) serveCommand() *cobra.Command {
	return a.daemonCommand("serve", "Run the daemon in the foreground", &serveOptions{})
}

func (a *app) daemonCommand(use, short string, o *serveOptions) *cobra.Command {
	cmd := a.command(use, short, func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), *o) })
	flags := cmd.Flags()
	flags.BoolVar(&o.supervise, "supervise", false, "restart the daemon if it crashes")
	flags.StringVar(&o.logFile, "log-file", "", "write the daemon's log to this `file`, and rotate it")
	flags.StringVar(&o.logFormat, "log-format", "text", "text or json; --json also selects json")
	flags.StringVar(&o.logLevel, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&o.envFile, "env-file", "", "set the variables in this `file` of NAME=value lines first")
	flags.StringArrayVar(&o.labels, "label", nil, "a `label` for runs_on, besides the OS and the host's name")
	return cmd
}

func (a *app) serve(ctx context.Context, o serveOptions) (err error) {
	log, err := a.daemonLog(o)
	if err != nil {
		return err
	}
	if file, ok := log.Out.(io.Closer); ok && o.logFile != "" {
		defer file.Close()
		defer func() {
			if err != nil {
				log.Error(err) // Under a service, nobody reads stderr.
			}
		}()
	}
	if err := checkLabels(o.labels); err != nil {
		return err
	}
	if o.envFile != "" {
		if err := service.LoadEnv(o.envFile); err != nil {
			return usagef("%v", err)
		}
	}
	ctx, release := service.NotifyStop(ctx)
	defer release()
	if o.supervise {
		return a.supervise(ctx, log)
	}

	server, stopWeb := &http.Server{ReadHeaderTimeout: time.Minute}, func() {}
	engine, err := a.open(core.Options{Log: log, Labels: o.labels, Worker: o.worker, Ended: verdicts.Count, Ready: func(e *core.Engine) error {
		listener, err := control.Listen(e.StateDir())
		if err != nil {
			return fmt.Errorf("opening the control socket: %w", err)
		}
		mux := api.Handler(e)
		stop, err := a.serveWeb(e, mux, log)
		if err != nil {
			return errors.Join(err, listener.Close())
		}
		server.Handler, stopWeb = mux, stop
		go server.Serve(listener) //nolint:errcheck // It ends with Shutdown.
		return nil
	}})
	if err != nil {
		return err
	}
	err = engine.Serve(ctx)
	stopWeb()
	// Those who wait for a run are answered before the history closes.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = server.Shutdown(closing) // The rest find the daemon gone, and read the history themselves.
	return errors.Join(err, engine.Close())
}

func (a *app) supervise(ctx context.Context, log *logrus.Logger) error {
	s, err := a.load(setup.Options{Reading: true})
	if err != nil {
		return err
	}
	err = service.Supervise(ctx, os.Args[1:], s.StateDir, log)
	if ended, ok := errors.AsType[*service.ExitError](err); ok {
		return exit(ended.Code)
	}
	return err
}

func (a *app) daemonLog(o serveOptions) (*logrus.Logger, error) {
	log := logrus.New()
	level, err := logrus.ParseLevel(o.logLevel)
	if err != nil {
		return nil, usagef("--log-level must be debug, info, warn or error, not %q", o.logLevel)
	}
	log.SetLevel(level)
	switch {
	case a.json || o.logFormat == "json":
		log.SetFormatter(&logrus.JSONFormatter{TimestampFormat: time.RFC3339Nano})
	case o.logFormat == "text":
		log.SetFormatter(&logrus.TextFormatter{FullTimestamp: true, TimestampFormat: time.DateTime})
	default:
		return nil, usagef("--log-format must be text or json, not %q", o.logFormat)
	}
	if o.logFile != "" {
		log.SetOutput(service.LogFile(o.logFile))
	}
	return log, nil
}

// verdicts counts the daemon's verdicts for its metrics.
var verdicts web.Tally

// serveWeb is called once the daemon holds its state folder, with the mux of its control socket.
func (a *app) serveWeb(e *core.Engine, control *api.Mux, log *logrus.Logger) (stop func(), err error) {
	server := web.New(e, web.Options{Tally: &verdicts})
	server.RouteControl(control)
	if address := e.Report().File.Web.Listen; address != "" {
		if err := server.Keep(address, log); err != nil {
			return nil, fmt.Errorf("listen in [web]: %w", err)
		}
	}
	return server.Close, nil
}

func checkLabels(labels []string) error {
	for _, label := range labels {
		if label == "" || label != strings.TrimSpace(label) || strings.Contains(label, ",") {
			return usagef("%q is not a label; give one word to each --label, as in: --label gpu --label office", label)
		}
	}
	return nil
}
