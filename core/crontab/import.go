// Package crontab turns a crontab into jobs that do what cron did with it.
// Where crons differ it follows Debian's, and adds cronie's CRON_TZ and RANDOM_DELAY.
package crontab

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/text"
)

const (
	// MaxSize is the largest crontab, in bytes.
	MaxSize = 1 << 20
	// maxLine is ten times what Debian's cron allows a command.
	maxLine = 10_000
	blanks  = " \t"
)

// Options says whose crontab it is.
type Options struct {
	// System means that a user's name stands before each command, as in /etc/crontab.
	System bool
	// User will run the jobs, and Home is that user's folder; empty is "~".
	User, Home string
}

// Note says what of a line could not be carried over, or needs a look.
type Note struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
}

const preamble = `# Imported from a crontab. Remove its lines there, or each job will run twice.
# Output goes to each run's log, not to mail. Jobs get the daemon's environment as well as env.
`

// Import returns the text of a schedules.toml. It uses no [defaults], so that it
// can be added to another file. A line that cannot become a job stays as a
// comment and has a note; the notes come also with the error that none could.
func Import(source string, o Options) (toml string, notes []Note, err error) {
	if len(source) > MaxSize {
		return "", nil, fmt.Errorf("the crontab is larger than the limit of %d MiB; import it in parts", MaxSize>>20)
	}
	if source, err = text.Decode([]byte(source)); err != nil {
		return "", nil, err
	}
	im := importer{Options: o, env: cronEnvironment(o), dir: cmp.Or(o.Home, "~"), names: names{}, gap: true}
	im.out.WriteString(preamble)
	for line := range strings.Lines(source) {
		im.line++
		im.read(strings.TrimLeft(strings.TrimSuffix(line, "\n"), blanks))
		if im.out.Len() > config.MaxFileSize || im.jobs > config.MaxJobs {
			return "", nil, fmt.Errorf("line %d: the jobs are more than one schedules.toml may hold; import the crontab in parts", im.line)
		}
	}
	if im.jobs == 0 {
		return "", im.notes, errors.New("the crontab has no job to import; a job is five time fields and a command, as `crontab -l` prints them")
	}
	return im.out.String(), im.notes, nil
}

// importer holds what is in force at the line being read.
type importer struct {
	Options
	env    map[string]string
	dir    string
	jitter string

	line, jobs int
	names      names
	notes      []Note
	out        strings.Builder
	gap        bool // an empty line is owed before the next
}

func (im *importer) read(line string) {
	var err error
	name, value, isSetting := cutSetting(line)
	switch {
	case strings.TrimSpace(line) == "":
		im.gap = true
	case line[0] == '#':
		im.comment(line)
	case len(line) > maxLine:
		err = fmt.Errorf("it is longer than the limit of %d bytes; move it into a script", maxLine)
	case text.Plain(line) != line:
		err = errors.New("it holds a control character; remove that, or move the command into a script")
	case isSetting:
		im.set(name, value)
	default:
		err = im.job(line)
	}
	if err != nil {
		im.note("not imported: %v", err)
		im.comment("#   " + line)
		im.gap = true
	}
}

func (im *importer) write(lines string) {
	if im.gap {
		im.out.WriteByte('\n')
	}
	im.out.WriteString(lines)
	im.gap = false
}

func (im *importer) comment(line string) {
	im.write(strings.TrimRight(text.Plain(line), blanks) + "\n")
}

// note also leaves the message in the file, for whoever reads that later.
func (im *importer) note(format string, args ...any) {
	message := text.Line(fmt.Sprintf(format, args...), 400)
	im.notes = append(im.notes, Note{Line: im.line, Message: message})
	im.comment(fmt.Sprintf("# Line %d: %s", im.line, message))
}
