package main

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/sidecar"
	"example.com/orchestrator/plugins/scaffold"
)

// listedPlugin is one plugin in the JSON of plugin list.
type listedPlugin struct {
	Name string `json:"name"`
	// Command is empty for a bundled plugin.
	Command string               `json:"command"`
	Actions job.List[job.Action] `json:"actions"`
	Error   string               `json:"error,omitempty"`
}

func (a *app) pluginCommand() *cobra.Command {
	return parent("plugin", "Write, list and try plugins",
		a.command("new NAME [FOLDER]", "Write a plugin in Go, in a new folder", a.newPlugin),
		a.command("list [NAME]", "List the plugins' actions, or one plugin's with their options", func(_ *cobra.Command, args []string) error {
			return a.withPlugins(func(s *setup.Setup) error { return a.listPlugins(s, args[0]) })
		}),
		a.tryPluginCommand(),
	)
}

func (a *app) newPlugin(_ *cobra.Command, args []string) error {
	name, dir := args[0], cmp.Or(args[1], args[0])
	if slices.Contains(sidecar.Bundled(), name) {
		return usagef("%s is a bundled plugin; choose another name", name)
	}
	err := scaffold.New(dir, name)
	if _, unwritable := errors.AsType[*os.PathError](err); unwritable {
		return err
	} else if err != nil {
		return usagef("%v", err)
	}
	program := filepath.ToSlash(filepath.Join(dir, name))
	if !filepath.IsAbs(dir) {
		program = "./" + program
	}
	return show(a, map[string]string{"name": name, "dir": dir}, func() {
		a.out.Say(screen.Plain, "Wrote the plugin %s in %s. There, run `go test` and `go build`.\nThen add to a schedules.toml in this folder:\n", name, dir)
		a.out.Say(screen.Plain, "  [plugins.%s]\n  command = [%q]\n", name, program)
		a.out.Say(screen.Plain, "  [jobs.watch]\n  command = \"sort\"\n  before = [{ use = \"%s.changed\", path = \"schedules.toml\" }]\n", name)
		a.out.Say(screen.Plain, "And try it: orchestrator plugin test %s.changed path=schedules.toml", name)
	})
}

// withPlugins loads the file without asking its plugins anything, so that a
// broken one can be looked at. With no file there are still the bundled ones.
func (a *app) withPlugins(do func(*setup.Setup) error) error {
	if _, err := config.Find(""); err != nil && a.config == "" {
		temp, err := os.MkdirTemp("", "orchestrator")
		if err != nil {
			return err
		}
		defer os.RemoveAll(temp) //nolint:errcheck // It holds an empty file.
		a.config = filepath.Join(temp, "schedules.toml")
		if err := os.WriteFile(a.config, nil, 0o600); err != nil {
			return err
		}
		s, err := a.load(setup.Options{Reading: true})
		if err != nil {
			return err
		}
		return errors.Join(do(s), a.close())
	}
	s, err := a.load(setup.Options{Reading: true})
	if err != nil {
		return err
	} else if s.Broken != nil {
		return s.Broken
	}
	return do(s)
}

func pluginNames(file *config.File) []string {
	names := slices.AppendSeq(sidecar.Bundled(), maps.Keys(file.Plugins))
	slices.Sort(names)
	return slices.Compact(names)
}

func (a *app) listPlugins(s *setup.Setup, only string) error {
	names := pluginNames(s.File)
	if only != "" {
		name, err := choose("plugin", only, names)
		if err != nil {
			return err
		}
		names = []string{name}
	}
	var list []listedPlugin
	var failed error
	for _, name := range names {
		p := s.File.Plugin(name)
		actions, err := s.Actions(p)
		listed := listedPlugin{Name: name, Command: p.Command.String(), Actions: actions}
		if err != nil {
			listed.Error, failed = err.Error(), exit(exitFailed)
		}
		list = append(list, listed)
	}
	return errors.Join(show(a, list, func() {
		var rows [][]screen.Cell
		for _, p := range list {
			for _, action := range p.Actions {
				if only != "" {
					a.printAction(p.Name, action)
				} else {
					rows = append(rows, screen.Cells(p.Name+"."+action.Name, string(action.Phase), action.Doc))
				}
			}
		}
		if len(rows) > 0 {
			a.out.Table([]string{"ACTION", "FOR", "DOES"}, rows)
			a.err.Say(screen.Dim, "For a plugin's options: orchestrator plugin list NAME")
		}
		for _, p := range list {
			if p.Error != "" {
				a.err.Say(screen.Red, "✗ %s: %s", p.Name, p.Error)
			}
		}
	}), failed)
}

func (a *app) printAction(plugin string, action job.Action) {
	a.out.Say(screen.Bold, "%s.%s (%s)", plugin, action.Name, action.Phase)
	a.out.Indent(screen.Plain, "  ", action.Doc)
	if action.Requires != "" {
		a.out.Say(screen.Plain, "  It needs %s earlier in the job.", action.Requires)
	}
	for _, o := range action.Options {
		kind := string(o.Type)
		if o.Required {
			kind += ", required"
		} else if o.Default != "" {
			kind += ", default " + o.Default
		}
		a.out.Say(screen.Cyan, "  %s (%s)", o.Name, kind)
		a.out.Indent(screen.Plain, "      ", o.Doc)
	}
}
