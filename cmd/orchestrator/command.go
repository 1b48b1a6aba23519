package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/orchestrator/core/config"
)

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

// choose finds a name in any letter case.
func choose(what, name string, names []string) (string, error) {
	if i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) }); i >= 0 {
		return names[i], nil
	}
	return "", usagef("there is no %s %q; choose from: %s", what, name, strings.Join(names, ", "))
}
