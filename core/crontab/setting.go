package crontab

import (
	"fmt"
	"strconv"
	"strings"
)

// cronEnvironment is what cron gives a command before the crontab has set anything.
func cronEnvironment(o Options) map[string]string {
	env := map[string]string{"SHELL": "/bin/sh", "PATH": "/usr/bin:/bin"}
	if o.User != "" {
		env["LOGNAME"] = o.User
	}
	if o.Home != "" {
		env["HOME"] = o.Home
	}
	return env
}

// cutSetting splits NAME = value. A job's line has a blank before any = in it.
func cutSetting(line string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(line, "=")
	name, _ = unquote(strings.Trim(name, blanks))
	return name, strings.Trim(value, blanks), ok && name != "" && !strings.ContainsAny(name, blanks)
}

// unquote removes a matching pair of quotes. Cron expands and escapes nothing.
func unquote(s string) (string, bool) {
	if len(s) >= 2 && (s[0] == '"' || s[0] == '\'') && s[len(s)-1] == s[0] {
		return s[1 : len(s)-1], true
	}
	return s, false
}

func (im *importer) set(name, written string) {
	value, quoted := unquote(written)
	switch {
	case quoted || value == "":
	case value[0] == '"' || value[0] == '\'':
		im.note("the quote that begins the value of %s does not end it, so the quotes are kept as part of it; check env", name)
	case strings.Contains(value, " #") || strings.Contains(value, "\t#"):
		im.note("cron has no comments after a setting, so the # and what follows are part of %s; check env", name)
	}

	switch name {
	case "LOGNAME":
		im.note("LOGNAME is left out, as cron does not let a crontab change it")
		return
	case "SHELL":
		if value == "" {
			im.note("an empty SHELL is left out; the jobs keep %s", im.env[name])
			return
		}
	case "HOME":
		if strings.HasPrefix(value, "/") {
			im.dir = value
		} else {
			im.note("HOME is not a full path and cron does not expand it, so dir stays %s", im.dir)
		}
	case "MAILTO":
		if value != "" {
			im.note("MAILTO has no effect: output goes to each run's log. To hear of failures, add a [notify.NAME] table")
		}
	case "MAILFROM":
		im.note("MAILFROM has no effect: no output is mailed")
	case "RANDOM_DELAY":
		im.jitter = ""
		if minutes, err := strconv.ParseUint(value, 10, 16); err != nil {
			im.note("RANDOM_DELAY is not a number of minutes, so the jobs start on time; to delay one, set its jitter")
		} else if minutes > 0 {
			im.jitter = fmt.Sprintf("%dm", minutes)
		}
	}
	im.env[name] = value
}
