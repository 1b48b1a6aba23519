package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"example.com/orchestrator"
	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/recipes"
)

func (a *app) initCommand() *cobra.Command {
	cmd := a.command("init [RECIPE]", "Write a working schedules.toml, or add a recipe to one", func(_ *cobra.Command, args []string) error {
		if args[0] != "" {
			return a.addRecipe(args[0])
		}
		path, err := config.Find(cmp.Or(a.config, config.Name))
		if err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o755)
		}
		if err != nil {
			return err
		}
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			return usagef("%s exists already, and was left as it is", path)
		} else if err != nil {
			return err
		}
		_, err = f.WriteString(orchestrator.Starter)
		if err = errors.Join(err, f.Close()); err != nil {
			return err
		}
		return show(a, map[string]string{"config": path}, func() {
			a.out.Say(screen.Plain, "Wrote %s. Start its jobs with: orchestrator serve", path)
		})
	})
	cmd.Long = "Write a working schedules.toml. With a recipe, add its commented jobs to a new or existing file,\n" +
		"to work in the current folder.\n\nRecipes:\n" + recipes.List()
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
		for _, r := range recipes.All() {
			if len(args) == 0 {
				names = append(names, cobra.CompletionWithDesc(r.Name, r.Summary))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	return cmd
}

func (a *app) addRecipe(name string) error {
	recipe, err := recipes.Find(name)
	if err != nil {
		return usagef("%v", err)
	}
	// A new file here would hide the one that every other command finds.
	path, err := config.Find(a.config)
	if err != nil {
		if path, err = config.Find(cmp.Or(a.config, config.Name)); err != nil {
			return err
		}
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	added, err := recipe.Add(path, dir)
	if err != nil {
		return usagef("nothing was changed: %v", err)
	}
	return show(a, added, func() {
		a.out.Say(screen.Plain, "Added %s to %s.", strings.Join(added.Jobs, " and "), path)
		var rows [][]screen.Cell
		row := func(name string, values ...string) {
			for _, value := range values {
				rows, name = append(rows, []screen.Cell{{Text: name, Style: screen.Dim}, {Text: value}}), ""
			}
		}
		row("wrote", added.Files...)
		row("works in", added.Dir)
		row("runs", added.Schedule)
		row("may spend", fmt.Sprintf("%s a run; by itself at most %s in a day and %s in a month", added.Run, added.Day, added.Month))
		if len(added.Ignored) > 0 {
			row("leaves out", strings.Join(added.Ignored, ", ")+" of [defaults]")
		}
		row("needs", recipe.Needs)
		a.out.Uncut().Table(nil, rows)
		a.out.Say(screen.Plain, "A daemon that serves this file takes it up at once. Try it now: %s", recipe.Try)
	})
}
