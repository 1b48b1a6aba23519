package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core/text"
)

// output remembers a failed write, so that a result lost to a full disk is no success.
type output struct {
	io.Writer
	err error
}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.Writer.Write(p)
	if err != nil {
		o.err = err
	}
	return n, err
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
