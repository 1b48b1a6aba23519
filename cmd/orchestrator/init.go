package main

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/orchestrator"
	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/config"
)

func (a *app) initCommand() *cobra.Command {
	return a.command("init", "Write a working schedules.toml", func(*cobra.Command, []string) error {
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
}
