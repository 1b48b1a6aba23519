package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"unicode"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core"
	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/control"
	"example.com/orchestrator/core/fleet"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/text"
)

// app is what every command is given: the global flags and the streams.
type app struct {
	config, stateDir string
	json             bool
	// Results go to out; progress and errors go to err.
	out, err *screen.Screen

	// parsed is set once the command line has been understood.
	parsed bool
	// ended is told of the verdicts of an engine in this process.
	ended  func(*job.Run)
	engine *core.Engine
	setup  *setup.Setup
}

func (a *app) close() (err error) {
	if a.setup != nil {
		a.setup.Close()
	}
	if a.engine != nil {
		err = a.engine.Close()
	}
	a.setup, a.engine = nil, nil
	return err
}

// load reads the file without opening the history.
func (a *app) load(o setup.Options) (s *setup.Setup, err error) {
	o.Config, o.StateDir, o.Log = a.config, a.stateDir, a.quietLog()
	a.setup, err = setup.Load(o)
	return a.setup, err
}

// open opens the file's engine in this process.
func (a *app) open(o core.Options) (*core.Engine, error) {
	o.Config, o.StateDir, o.Fleet = a.config, a.stateDir, fleet.Open
	return core.Open(o)
}

// use is what a command will do with its client.
type use bool

const (
	reading use = true
	running use = false
)

// connect returns a client of the daemon, or if none is up, of an engine in this process.
func (a *app) connect(ctx context.Context, u use) (*api.Client, error) {
	// A command is soon over, and collecting from a small heap was a sixth of its time.
	debug.SetGCPercent(800)
	client, err := a.dial(ctx)
	if !errors.Is(err, control.ErrDown) {
		return client, err
	}
	a.engine, err = a.open(core.Options{Log: a.quietLog(), Reading: bool(u), Ended: a.ended})
	if err != nil {
		return nil, err
	}
	// Another file may have started the daemon of the state folder that this one names.
	if client, err := api.Dial(ctx, a.engine.StateDir()); err == nil {
		return client, a.close()
	}
	return api.Direct(api.Handler(a.engine)), nil
}

// dial finds the daemon without reading the file, which may be broken or large.
func (a *app) dial(ctx context.Context) (*api.Client, error) {
	dir, err := a.lastStateDir()
	if err != nil {
		return nil, err
	}
	return api.Dial(ctx, dir)
}

func (a *app) lastStateDir() (string, error) {
	if a.stateDir != "" {
		return a.stateDir, nil
	}
	path, err := config.Find(a.config)
	if err != nil {
		return "", usagef("%v", err)
	}
	return setup.LastStateDir(path)
}

// quietLog is for a command in the foreground, which shows only what is amiss.
func (a *app) quietLog() *logrus.Logger {
	log := logrus.New()
	log.SetLevel(logrus.WarnLevel)
	log.SetFormatter(remark{})
	return log
}

type remark struct{}

func (remark) Format(e *logrus.Entry) ([]byte, error) {
	line := "orchestrator: " + e.Message
	for _, field := range []string{"notifier", logrus.ErrorKey} {
		if value, ok := e.Data[field]; ok {
			line += fmt.Sprint(": ", value)
		}
	}
	return []byte(text.Plain(line) + "\n"), nil
}

// show writes a result as JSON if that was asked for, and otherwise by calling plain.
func show[T any](a *app, result T, plain func()) error {
	if !a.json {
		plain()
		return nil
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return err
	}
	// JSON lets some characters through that a terminal would obey.
	var safe strings.Builder
	for _, r := range encoded.String() {
		if r >= 0x7f && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := fmt.Fprint(a.out, safe.String())
	return err
}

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
