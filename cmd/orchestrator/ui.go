package main

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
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
