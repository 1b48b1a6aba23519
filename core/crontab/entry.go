package crontab

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/orchestrator/core/schedule"
)

// entry is a job's line, taken apart.
type entry struct {
	schedule, command string
	input             []string // the lines of its stdin
	alone             bool     // no run starts while another is under way
	notes             []string
}

func parseEntry(line string, o Options) (*entry, error) {
	e := &entry{}
	// In cronie a leading minus only keeps the job out of the system's log.
	rest, err := e.readSchedule(strings.TrimPrefix(line, "-"))
	if err != nil {
		return nil, err
	}
	user, after := cutWord(rest)
	switch {
	case o.System && after == "":
		return nil, errors.New("a system crontab needs a user and then a command; for a user's own, import without --system")
	case o.System && user != o.User:
		return nil, fmt.Errorf("it runs as %q, and jobs run as whoever starts the daemon; import it as that user", user)
	case o.System:
		rest = after
	case after != "" && (user == "root" || user == o.User):
		e.notes = append(e.notes, fmt.Sprintf("the command begins with %q; if that is a user, import with --system", user))
	case user == "*" || user == "?":
		return nil, errors.New("it has a sixth time field, which cron would take for the command; give it five, or write the job by hand")
	}
	// The BSDs' and cronie's options: -n and -q are about mail and the log.
	for flag, after := cutWord(rest); flag == "-n" || flag == "-q" || flag == "-s"; flag, after = cutWord(rest) {
		e.alone, rest = e.alone || flag == "-s", after
	}
	if e.readCommand(rest); strings.TrimSpace(e.command) == "" {
		return nil, errors.New("it has no command; add one after the time fields")
	}
	return e, nil
}

func cutWord(s string) (word, rest string) {
	if i := strings.IndexAny(s, blanks); i >= 0 {
		return s[:i], strings.TrimLeft(s[i:], blanks)
	}
	return s, ""
}

func (e *entry) readSchedule(line string) (rest string, err error) {
	first, rest := cutWord(line)
	switch {
	case first == "export":
		return "", errors.New("cron is not a shell; write NAME=value without export")
	case first == "@every":
		period, after := cutWord(rest)
		e.schedule, rest = first+" "+period, after
	case strings.HasPrefix(first, "@"):
		e.schedule = first
	case first == "" || !strings.ContainsAny(first[:1], "*~0123456789"):
		return "", errors.New("it is not a comment, a NAME=value setting, or time fields and a command")
	default:
		rest = line
		var fields []string
		for _, size := range []int{60, 24, 31, 12, 8} {
			var field string
			field, rest = cutWord(rest)
			fields = append(fields, e.clampSteps(field, size))
		}
		e.schedule = strings.Join(fields, " ")
	}
	if _, err := schedule.Parse([]string{e.schedule}, time.UTC); err != nil {
		return "", err
	}
	// Space of another kind would make more fields for us than for cron.
	if words := strings.Fields(e.schedule); strings.Join(words, " ") != e.schedule {
		return "", errors.New("its time fields hold an unusual space; type them again")
	}
	return rest, nil
}

// clampSteps shortens a step such as */90, which cron takes and we refuse, to
// one that names the same values.
func (e *entry) clampSteps(field string, size int) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		span, step, _ := strings.Cut(item, "/")
		if n, err := strconv.Atoi(step); err == nil && n > size {
			items[i] = fmt.Sprintf("%s/%d", span, size)
			e.notes = append(e.notes, fmt.Sprintf("to cron %s means the same as %s, which is kept; for a true interval use @every", item, items[i]))
		}
	}
	return strings.Join(items, ",")
}

// readCommand applies cron's rule for %: the first ends the command, the rest
// is its stdin with a line break for each further one, and \% is a plain %.
func (e *entry) readCommand(s string) {
	var command strings.Builder
	i, halved := 0, false
	for ; i < len(s) && s[i] != '%'; i++ {
		if strings.HasPrefix(s[i:], `\%`) || strings.HasPrefix(s[i:], `\\`) {
			i++
			halved = halved || s[i] == '\\'
		}
		command.WriteByte(s[i])
	}
	if halved {
		e.notes = append(e.notes, `\\ became \, as in Debian's cron; if this crontab is from another, such as cronie, write both again`)
	}
	e.command = command.String()
	if trimmed := strings.TrimRight(e.command, blanks); !strings.HasSuffix(trimmed, `\`) {
		e.command = trimmed
	}
	if i+1 < len(s) {
		input := strings.NewReplacer(`\%`, "%", "%", "\n").Replace(s[i+1:])
		e.input = strings.Split(strings.TrimSuffix(input, "\n"), "\n")
	}
}
