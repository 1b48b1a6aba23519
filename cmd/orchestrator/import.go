package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/user"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/crontab"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// imported is import's JSON.
type imported struct {
	TOML  string                 `json:"toml"`
	Notes job.List[crontab.Note] `json:"notes"`
}

func (a *app) importCommand() *cobra.Command {
	var options crontab.Options
	cmd := a.command("crontab [FILE]", "Print jobs that do what a crontab does", func(cmd *cobra.Command, args []string) error {
		source, err := a.readCrontab(cmd.Context(), args[0], options.System)
		if err != nil {
			return err
		}
		if me, err := user.Current(); err == nil {
			options.User = me.Username
		}
		options.Home, _ = os.UserHomeDir() // Without one the jobs say ~.
		toml, notes, err := crontab.Import(source, options)
		for _, note := range notes {
			a.err.Say(screen.Yellow, "line %d: %s", note.Line, note.Message)
		}
		if err != nil {
			return usagef("%v", err)
		}
		if a.json {
			return show(a, imported{toml, notes}, nil)
		}
		_, err = io.WriteString(a.out, toml)
		return err
	})
	cmd.Long = "Print jobs that do what a crontab does, and say on stderr what could not be carried over.\n" +
		"Without FILE it reads stdin if that is a pipe or a file, and otherwise runs `crontab -l`."
	cmd.Example = "  orchestrator import crontab >> schedules.toml\n  orchestrator import crontab --system /etc/cron.d/backup >> schedules.toml"
	cmd.Flags().BoolVar(&options.System, "system", false, "a user's name stands before each command, as in /etc/crontab")
	return parent("import", "Turn a crontab into jobs", cmd)
}

func (a *app) readCrontab(ctx context.Context, name string, system bool) (string, error) {
	// A terminal and the null device are both character devices: nothing was piped.
	if info, err := os.Stdin.Stat(); name != "" || err == nil && info.Mode()&os.ModeCharDevice == 0 {
		return a.readInput(name, "the crontab", crontab.MaxSize)
	}
	if system {
		return "", usagef("--system needs a file, as in: orchestrator import crontab --system /etc/crontab")
	}
	complaint := text.NewTail(1024)
	list := exec.CommandContext(ctx, "crontab", "-l")
	list.Stderr = complaint
	out, err := list.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", usagef("there is no crontab program here; name a file instead: orchestrator import crontab FILE")
	case err != nil:
		return "", usagef("`crontab -l` failed (%v): %s; to import a file, name it", err, complaint.LastLine())
	}
	return string(out), nil
}
