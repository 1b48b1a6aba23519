package crontab

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// feed runs the command in $0 with the other arguments as the lines of its
// stdin. Neither is pasted into a script, so it is right for any text and SHELL.
const feed = `printf "%s\n" "$@" | "$SHELL" -c "$0"`

func (im *importer) job(line string) error {
	e, err := parseEntry(line, im.Options)
	if err != nil {
		return err
	}
	sc := readScript(e.command)
	keys := im.keys(e)
	// The loader has the last word on zones, paths and the names of variables.
	if _, err := config.Parse("schedules.toml", "[jobs.imported]\n"+keys, config.Options{}); err != nil {
		if problems, ok := errors.AsType[config.Problems](err); ok {
			return fmt.Errorf("%s: %s", strings.TrimPrefix(problems[0].Key, "jobs.imported."), problems[0].Message)
		}
		return err
	}

	if sc.broken && e.input != nil {
		e.notes = append(e.notes, `cron ends a command at its first %, which leaves this one unfinished; in the crontab write \% and import again`)
	}
	if sc.detaches {
		e.notes = append(e.notes, "what a command leaves running is stopped when the run ends; keep it in the foreground")
	}
	for _, note := range e.notes {
		im.note("%s", note)
	}
	im.write("[jobs." + im.names.unique(sc.name) + "]\n" + keys)
	im.jobs++
	im.gap = true
	return nil
}

func (im *importer) keys(e *entry) string {
	var b strings.Builder
	set := func(key, value string) {
		if value != "" {
			fmt.Fprintf(&b, "%s = %s\n", key, text.TOMLString(value))
		}
	}
	set("schedule", e.schedule)
	set("timezone", im.env["CRON_TZ"])
	set("jitter", im.jitter)
	if e.input == nil {
		set("command", e.command)
		set("shell", im.env["SHELL"])
	} else {
		fmt.Fprintf(&b, "command = [\n  \"/bin/sh\", \"-c\", %s,\n  %s,\n  # Its standard input:\n", text.TOMLString(feed), text.TOMLString(e.command))
		for _, line := range e.input {
			fmt.Fprintf(&b, "  %s,\n", text.TOMLString(line))
		}
		b.WriteString("]\n")
	}
	set("dir", im.dir)

	var variables []string
	for _, name := range slices.Sorted(maps.Keys(im.env)) {
		variables = append(variables, text.TOMLKey(name)+" = "+text.TOMLString(im.env[name]))
	}
	fmt.Fprintf(&b, "env = { %s }\n", strings.Join(variables, ", "))

	overlap := job.OverlapAllow
	if e.alone {
		overlap = job.OverlapSkip
	}
	set("timeout", "none")
	set("overlap", string(overlap))
	set("catch_up", "none")
	return b.String()
}

func alphanumeric(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
}
