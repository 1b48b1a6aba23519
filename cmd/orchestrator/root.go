package main

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"example.com/orchestrator/core/config"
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

// command makes a command that takes the arguments that its usage line names:
// those in brackets are optional, and a first one of JOB is completed from the file.
func (a *app) command(use, short string, do func(cmd *cobra.Command, args []string) error) *cobra.Command {
	names := strings.Fields(use)[1:]
	required := len(names) - strings.Count(use, "[")
	cmd := &cobra.Command{
		Use: use, Short: short,
		Args: func(cmd *cobra.Command, args []string) error {
			usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
			if len(args) > len(names) {
				// The argument is not repeated: it could be a secret.
				return usagef("too many arguments; the usage is: %s", usage)
			}
			for i := range required {
				if i >= len(args) || strings.TrimSpace(args[i]) == "" {
					return usagef("%s is missing; the usage is: %s", names[i], usage)
				}
			}
			return nil
		},
		// An optional argument that is left out arrives as "".
		RunE: func(cmd *cobra.Command, args []string) error {
			return do(cmd, append(args, make([]string, len(names)-len(args))...))
		},
	}
	if len(names) > 0 && strings.Contains(names[0], "JOB") {
		cmd.ValidArgsFunction = a.completeJob
	}
	return cmd
}

// parent makes a command that only holds others.
func parent(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, RunE: needSubcommand}
	cmd.AddCommand(commands...)
	return cmd
}

func needSubcommand(cmd *cobra.Command, args []string) error {
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	problem := "a subcommand is missing"
	if len(args) > 0 {
		problem = fmt.Sprintf("there is no subcommand %q", args[0])
	}
	return usagef("%s; the usage is: %s %s", problem, cmd.CommandPath(), strings.Join(names, "|"))
}

func (a *app) completeJob(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	if path, err := config.Find(a.config); err == nil {
		if file, err := config.Load(path, config.Options{}); err == nil {
			for _, j := range file.Jobs {
				names = append(names, j.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
