package main

import (
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// version is set by the release build.
var version string

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "orchestrator",
		Short: "Cron for unattended Claude Code",
		Long: "Cron for unattended Claude Code: it runs the commands and agents of a schedules.toml on time,\n" +
			"within their limits and budgets, and tells the truth about how they ended.\n\nNew here? Try `orchestrator init`, then `orchestrator serve`.",
		Version:          currentVersion(),
		SilenceUsage:     true,
		SilenceErrors:    true,
		PersistentPreRun: func(*cobra.Command, []string) { a.parsed = true },
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return usagef("%v; see: %s --help", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.StringVarP(&a.config, "config", "c", "", "the `file` of jobs (default ./schedules.toml, then the one in your config folder)")
	flags.StringVar(&a.stateDir, "state-dir", "", "the `folder` for history, logs and secrets")
	flags.BoolVar(&a.json, "json", false, "write one JSON value to stdout")

	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Write a file",
		a.initCommand(),
		a.importCommand(),
	)
	group("Know before it runs",
		a.checkCommand(),
		a.nextCommand(),
		a.explainCommand(),
		a.rehearseCommand(),
		a.doctorCommand(),
	)
	group("The daemon",
		a.serveCommand(),
		a.stopCommand(),
		a.serviceCommand(),
		a.workerCommand(),
		a.fleetCommand(),
	)
	group("Act",
		a.runCommand(),
		a.submitCommand(),
		a.resumeCommand(),
		a.cancelCommand(),
		a.pauseCommand(),
		a.unpauseCommand(),
	)
	group("Know what happened",
		a.statusCommand(),
		a.historyCommand(),
		a.showCommand(),
		a.logsCommand(),
		a.whyCommand(),
		a.costCommand(),
		a.uiCommand(),
	)
	group("Secrets and plugins",
		a.secretCommand(),
		a.pluginCommand(),
		a.notifyCommand(),
	)
	// Left to itself, it prints its help for an unknown shell, which a profile would then run.
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE, completion.Args = needSubcommand, nil
	}
	return root
}

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return strings.Trim(info.Main.Version, "()")
	}
	return version
}
