package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/secret"
	"example.com/orchestrator/core/setup"
)

func (a *app) secretCommand() *cobra.Command {
	with := func(use, short string, do func(store *secret.Store, args []string) error) *cobra.Command {
		return a.command(use, short, func(_ *cobra.Command, args []string) error {
			s, err := a.load(setup.Options{Reading: true})
			if err != nil {
				return err
			}
			return do(s.Environ.Secrets, args)
		})
	}
	return parent("secret", "Keep tokens and passwords out of the file",
		with("set NAME", "Store a secret, from a hidden prompt or stdin", a.setSecret),
		with("list", "List the secrets' names", a.listSecrets),
		with("remove NAME", "Remove a secret", a.removeSecret),
	)
}

func (a *app) setSecret(store *secret.Store, args []string) error {
	name := args[0]
	if err := secret.CheckName(name); err != nil {
		return usagef("%v", err)
	}
	value, err := a.readSecret(name)
	if err != nil {
		return err
	}
	if value = strings.TrimRight(value, "\n"); value == "" {
		return usagef("the value is empty, so nothing was stored")
	}
	if err := store.Set(name, value); err != nil {
		return err
	}
	if len(value) < secret.MinMasked {
		a.err.Say(screen.Yellow, "A value of under %d characters is not masked in logs.", secret.MinMasked)
	}
	return show(a, map[string]string{"name": name}, func() { a.out.Say(screen.Plain, "Stored %s.", name) })
}

func (a *app) readSecret(name string) (string, error) {
	if !stdinIsTerminal() {
		return a.readInput("", "", secret.MaxSize)
	}
	fmt.Fprintf(a.err, "Value of %s (not shown): ", name)
	value, err := term.ReadPassword(int(os.Stdin.Fd()))
	fmt.Fprintln(a.err)
	return string(value), err
}

func (a *app) listSecrets(store *secret.Store, _ []string) error {
	secrets, err := store.List()
	if err != nil {
		return err
	}
	return show(a, job.List[secret.Info](secrets), func() {
		if len(secrets) == 0 {
			a.err.Say(screen.Plain, "No secrets. Store one with: orchestrator secret set NAME")
			return
		}
		var rows [][]screen.Cell
		for _, s := range secrets {
			rows = append(rows, screen.Cells(s.Name, s.SetAt.Local().Format("2006-01-02 15:04")))
		}
		a.out.Table([]string{"NAME", "SET"}, rows)
	})
}

func (a *app) removeSecret(store *secret.Store, args []string) error {
	err := store.Remove(args[0])
	if errors.Is(err, secret.ErrNotFound) {
		return usagef("there is no secret %q; see them with: orchestrator secret list", args[0])
	} else if err != nil {
		return err
	}
	return show(a, map[string]string{"name": args[0]}, func() { a.out.Say(screen.Plain, "Removed %s.", args[0]) })
}
