package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/service"
	"example.com/orchestrator/core/setup"
)

func (a *app) serviceCommand() *cobra.Command {
	var printOnly, now, worker bool
	var labels []string
	graceful := func(ctx context.Context) func() error {
		return func() error {
			_, err := a.stop(ctx, now)
			return err
		}
	}
	install := a.command("install", "Start the daemon now and at every logon", func(cmd *cobra.Command, _ []string) error {
		if err := checkLabels(labels); err != nil {
			return err
		}
		d, err := a.service(running)
		if err != nil {
			return err
		}
		if d.Worker, d.Labels = worker, labels; printOnly {
			return d.Print(a.out)
		}
		// The service names its state folder, so its daemon will not leave this pointer.
		if err := a.setup.Remember(); err != nil {
			return err
		}
		notes, err := d.Install(cmd.Context())
		if a.err.Indent(screen.Plain, "", notes...); err != nil {
			return err
		}
		return a.showService(cmd.Context(), d)
	})
	install.Flags().BoolVar(&printOnly, "print", false, "show the unit or the task, and change nothing")
	install.Flags().BoolVar(&worker, "worker", false, "run a fleet's worker rather than serve")
	install.Flags().StringArrayVar(&labels, "label", nil, "a `label` for runs_on, besides the OS and the host's name")
	uninstall := a.serviceAction("uninstall", "Stop the daemon and remove the service; history and secrets stay", func(ctx context.Context, d service.Definition) error {
		return d.Uninstall(ctx, graceful(ctx))
	})
	start := a.serviceAction("start", "Start the installed service", func(ctx context.Context, d service.Definition) error { return d.Start(ctx) })
	stop := a.serviceAction("stop", "Stop the service until the next logon", func(ctx context.Context, d service.Definition) error {
		return d.Stop(ctx, graceful(ctx))
	})
	for _, cmd := range []*cobra.Command{uninstall, stop} {
		cmd.Flags().BoolVar(&now, "now", false, "interrupt the running jobs instead of waiting for them")
	}
	status := a.serviceAction("status", "Say whether the service is installed and running", func(context.Context, service.Definition) error { return nil })
	return parent("service", "Keep the daemon running, as you, without an administrator", install, uninstall, start, stop, status)
}

// service defines the file's service. One that is to run needs a sound file.
func (a *app) service(u use) (service.Definition, error) {
	s, err := a.load(setup.Options{Reading: bool(u)})
	if err != nil {
		return service.Definition{}, err
	}
	return service.New(s.File.Path, s.StateDir)
}

func (a *app) serviceAction(use, short string, do func(context.Context, service.Definition) error) *cobra.Command {
	return a.command(use, short, func(cmd *cobra.Command, _ []string) error {
		d, err := a.service(reading)
		if err == nil {
			err = do(cmd.Context(), d)
		}
		if err != nil {
			return err
		}
		return a.showService(cmd.Context(), d)
	})
}

func (a *app) showService(ctx context.Context, d service.Definition) error {
	s, err := d.Status(ctx)
	if err != nil {
		return err
	}
	return show(a, s, func() {
		switch {
		case !s.Installed:
			a.out.Say(screen.Plain, "The service is not installed. To install it: orchestrator service install")
			return
		case s.Running && s.Answering:
			a.out.Say(screen.Green, "%s is installed and running.", s.Name)
		case s.Running:
			a.out.Say(screen.Yellow, "%s is running, but its daemon does not answer yet.", s.Name)
		case s.Answering:
			a.out.Say(screen.Yellow, "%s is stopped; the daemon that is up was started by hand.", s.Name)
		default:
			a.out.Say(screen.Yellow, "%s is installed and stopped. To start it: orchestrator service start", s.Name)
		}
		if !s.Enabled {
			a.out.Say(screen.Yellow, "It will not start at logon. To mend that: orchestrator service install")
		}
		a.out.Say(screen.Plain, "Its log: %s", s.Log)
	})
}
