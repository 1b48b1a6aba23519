package main

import (
	"errors"
	"os"

	"golang.org/x/term"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/text"
)

// readInput reads the text of a file, or of stdin if the name is empty or "-".
func (a *app) readInput(name, what string, limit int64) (string, error) {
	if name != "" && name != "-" {
		content, err := text.ReadFile(name, limit)
		if _, named := errors.AsType[*os.PathError](err); named {
			return "", usagef("%v", err)
		} else if err != nil {
			return "", usagef("%s: %v", name, err)
		}
		return content, nil
	}
	if stdinIsTerminal() {
		a.err.Say(screen.Dim, "Type %s, then Ctrl-D (on Windows, Ctrl-Z and Enter).", what)
	}
	content, err := text.Read(os.Stdin, limit)
	if err != nil {
		return "", usagef("stdin: %v", err)
	}
	return content, nil
}

func stdinIsTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }
