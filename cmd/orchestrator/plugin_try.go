package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/runner"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/text"
)

func (a *app) tryPluginCommand() *cobra.Command {
	var dir string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use: "test PLUGIN.ACTION [OPTION=VALUE]...", Short: "Try one action, with no job, agent or history",
		Long: "Try one action, with no job, agent or history. A step gets a made-up run and no stored state, and is\n" +
			"cleaned up at once; a notifier gets a test event. What the action itself does, it does for real.",
		Example: "  orchestrator plugin test git.diff ref=origin/main since=7d --dir ~/src/app\n" +
			"  orchestrator plugin test notes.post 'url={ secret = \"notes-url\" }'",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || !strings.Contains(args[0], ".") {
				return usagef("name an action, such as git.diff; see them with: orchestrator plugin list")
			}
			ctx, release := interruptible(cmd.Context())
			defer release()
			return a.withPlugins(func(s *setup.Setup) error { return a.tryAction(ctx, s, args[0], args[1:], dir, timeout) })
		},
	}
	cmd.Flags().StringVar(&dir, "dir", ".", "the run's `folder`")
	cmd.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "how long a step may take")
	return cmd
}

func (a *app) tryAction(ctx context.Context, s *setup.Setup, use string, options []string, dir string, timeout time.Duration) error {
	plugin, action, err := findAction(s, use)
	if err != nil {
		return err
	}
	if use = plugin + "." + action.Name; action.Requires != "" {
		return usagef("%s works only after %s, so it cannot be tried alone; run its job", use, action.Requires)
	}
	trial, err := trialFile(s, use, action.Phase, options)
	if err != nil {
		return err
	}
	if action.Phase == job.PhaseNotify {
		n := trial.Notifiers[0]
		n.Name, n.Plugin = use, plugin
		return a.tryNotifiers(ctx, s, []job.Notifier{n})
	}
	j := *trial.Jobs[0]
	if j.Dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if info, err := os.Stat(j.Dir); err != nil || !info.IsDir() {
		return usagef("--dir: %s is not a folder", j.Dir)
	}
	for _, steps := range [][]job.Step{j.Before, j.After} {
		for i := range steps {
			steps[i].Plugin, steps[i].Timeout = plugin, timeout
		}
	}
	t, err := s.Try(ctx, s.File, &j)
	if err != nil {
		return err
	}
	return errors.Join(show(a, t, func() { a.printTrial(use, t) }), exitFor(&job.Run{Verdict: t.Verdict}))
}

func findAction(s *setup.Setup, use string) (plugin string, action job.Action, err error) {
	plugin, name, _ := strings.Cut(use, ".")
	if plugin, err = choose("plugin", plugin, pluginNames(s.File)); err != nil {
		return "", action, err
	}
	actions, err := s.Actions(s.File.Plugin(plugin))
	if err != nil {
		return "", action, err
	}
	var names []string
	for _, action := range actions {
		names = append(names, action.Name)
	}
	if name, err = choose("action", name, names); err != nil {
		return "", action, err
	}
	return plugin, actions[slices.Index(names, name)], nil
}

// trialFile writes the options as a file would have them, so that they are read
// and checked by the same rules. A value in braces or brackets is TOML.
func trialFile(s *setup.Setup, use string, phase job.Phase, options []string) (*config.File, error) {
	quote := func(s string) []byte {
		quoted, _ := json.Marshal(s) // A string cannot fail.
		return quoted
	}
	source := fmt.Sprintf("[jobs.test]\ncommand = \"true\"\n[[jobs.test.%s]]\nuse = %s\n", phase, quote(use))
	if phase == job.PhaseNotify {
		source = fmt.Sprintf("[jobs.test]\ncommand = \"true\"\n[notify.test]\nplugin = %s\n", quote(use))
	}
	for i, option := range options {
		name, value, ok := strings.Cut(option, "=")
		if !ok {
			return nil, usagef("option %d has no =; write it as NAME=VALUE", i+1)
		}
		table := strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") && strings.Contains(value, "=")
		if list := strings.HasPrefix(value, "[") && strings.HasSuffix(value, "]"); !table && !list {
			value = string(quote(value))
		}
		source += fmt.Sprintf("%s = %s\n", quote(name), value)
	}
	plugin, _, _ := strings.Cut(use, ".")
	file, err := config.Parse(s.File.Path, source, config.Options{Actions: func(job.Plugin) ([]job.Action, error) { return s.Actions(s.File.Plugin(plugin)) }})
	if problems, ok := errors.AsType[config.Problems](err); ok {
		var messages []string
		for _, p := range problems {
			messages = append(messages, p.Message)
		}
		return nil, usagef("%s\nSee its options: orchestrator plugin list %s", strings.Join(messages, "\n"), plugin)
	}
	return file, err
}

func (a *app) printTrial(use string, t runner.Trial) {
	a.err.Indent(screen.Dim, "", t.Log)
	mark, style := screen.Mark(t.Verdict)
	a.out.Say(style, "%s %s %s", mark, use, t.Label())
	a.out.Indent(screen.Plain, "  ", t.Message, t.Remedy)
	if t.Dir != "" {
		a.out.Say(screen.Plain, "Folder: %s", t.Dir)
	}
	for _, variable := range t.Env {
		a.out.Say(screen.Plain, "Variable: %s", variable)
	}
	if t.State != nil {
		a.out.Say(screen.Plain, "State: %s, not stored", text.Count(len(t.State), "byte"))
	}
	for _, link := range t.Links {
		a.out.Say(screen.Plain, "Link: %s %s", link.Title, link.URL)
	}
	for _, name := range t.Files {
		a.out.Say(screen.Plain, "File: %s, not kept", name)
	}
	for _, input := range t.Inputs {
		const shown = 20
		a.out.Say(screen.Plain, "Input: %s, %s", input.Label, humanize.IBytes(uint64(input.Size)))
		lines := strings.SplitN(strings.TrimRight(input.Text, "\n"), "\n", shown+1)
		if len(lines) > shown {
			lines[shown] = "… --json has more."
		}
		a.out.Indent(screen.Dim, "  ", strings.Join(lines, "\n"))
	}
}
