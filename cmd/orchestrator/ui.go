package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core"
	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/web"
)

type uiOptions struct {
	port         uint16
	print, token bool
}

func (a *app) uiCommand() *cobra.Command {
	var o uiOptions
	cmd := a.command("ui", "Open the dashboard", func(cmd *cobra.Command, _ []string) error {
		if o.token {
			return a.showToken()
		}
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		return a.ui(ctx, o)
	})
	cmd.Flags().Uint16Var(&o.port, "port", 0, "the `port` on loopback (default the one that is open, or a free one)")
	cmd.Flags().BoolVar(&o.print, "print", false, "only print the link; start no browser")
	cmd.Flags().BoolVar(&o.token, "token", false, "print the token for scripts, and open nothing")
	return cmd
}

func (a *app) showToken() error {
	s, err := a.load(setup.Options{Reading: true})
	if err != nil {
		return err
	}
	token, err := web.Token(s.StateDir)
	if err != nil {
		return err
	}
	return show(a, token, func() { fmt.Fprintln(a.out, token) })
}

func (a *app) ui(ctx context.Context, o uiOptions) error {
	client, err := a.connect(ctx, reading)
	if err != nil {
		return err
	}
	if a.engine != nil {
		if client, err = a.serveReadOnly(ctx, o); client == nil {
			return err
		}
		if a.err.Say(screen.Plain, "The daemon has started, and serves the dashboard from now on."); a.json {
			return nil // Its one value has been written.
		}
	}
	invitation, err := api.Call[web.Invitation](ctx, client, "POST", "/ui", url.Values{"port": {fmt.Sprint(o.port)}}, "")
	if err != nil {
		return err
	}
	return a.invite(invitation, o)
}

// serveReadOnly serves until it is interrupted, or until a daemon starts, whose client it
// returns. It leaves the port of [web] listen alone, since that daemon will need it.
func (a *app) serveReadOnly(ctx context.Context, o uiOptions) (*api.Client, error) {
	server := web.New(a.engine, web.Options{ReadOnly: true})
	defer server.Close()
	invitation, err := server.Invite(o.port)
	if err == nil {
		err = a.invite(invitation, o)
	}
	if err != nil {
		return nil, err
	}
	a.err.Say(screen.Plain, "The daemon is not running, so this command serves the dashboard, read-only. End it with Ctrl-C.")
	for {
		select {
		case <-ctx.Done():
			return nil, nil
		case <-time.After(time.Second):
			if client, err := api.Dial(ctx, a.engine.StateDir()); err == nil {
				return client, nil
			}
		}
	}
}

func (a *app) invite(i web.Invitation, o uiOptions) error {
	opening := "Open this link."
	if !o.print && !a.json && browse(i.Launch) == nil {
		opening = "Starting your browser. If it does not get in, open this link."
	}
	i.Launch = ""
	return show(a, i, func() {
		a.err.Say(screen.Dim, "%s It works once, for five minutes.", opening)
		a.out.Indent(screen.Plain, "", append([]string{i.Link}, i.Proxied...)...)
	})
}

// browse starts the user's browser, and does not wait for it.
func browse(link string) error {
	var cmd *exec.Cmd
	switch {
	case os.Getenv("BROWSER") != "":
		cmd = exec.Command(os.Getenv("BROWSER"), link)
	case runtime.GOOS == "windows" && os.Getenv("SSH_CONNECTION") == "":
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", link)
	case runtime.GOOS == "linux" && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "":
		cmd = exec.Command("xdg-open", link)
	default:
		return errors.ErrUnsupported
	}
	cmd.SysProcAttr = apart()
	if err := cmd.Start(); err != nil {
		return err
	}
	go cmd.Wait() //nolint:errcheck // The link is printed either way.
	return nil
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
