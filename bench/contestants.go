package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// workload is what each scheduler is asked to do.
type workload struct {
	jobs int
	// first is the first slot, on a whole second. every is zero, a second or a minute.
	first time.Time
	every time.Duration
	// line is the command, in which STAMP stands for the child and its file.
	line string
	// shell means that line needs one; output, that it prints.
	shell, output bool
	// keys are further keys of orchestrator's jobs.
	keys string
}

// cron writes the workload's schedule as six fields, seconds first.
func (w workload) cron() string {
	switch t := w.first.UTC(); w.every {
	case time.Second:
		return "* * * * * *"
	case time.Minute:
		return fmt.Sprintf("%d * * * * *", t.Second())
	default:
		return fmt.Sprintf("%d %d %d * * *", t.Second(), t.Minute(), t.Hour())
	}
}

func (w workload) toml() string {
	var file strings.Builder
	for i := range w.jobs {
		fmt.Fprintf(&file, "[jobs.job-%d]\nschedule = %q\ncommand = %q\n%s\n", i, w.cron(), w.line, w.keys)
	}
	return file.String()
}

// contestant is a scheduler. command prepares it for a workload, in a folder of its own.
type contestant struct {
	name    string
	command func(dir string, w workload) []string
}

const ours = "orchestrator"

func (b *bench) contestants() []contestant {
	all := []contestant{
		{ours, func(dir string, w workload) []string {
			write(dir, "schedules.toml", w.toml())
			return []string{b.orchestrator, "serve"}
		}},
		{"floor", func(dir string, w workload) []string {
			args := []string{b.floor, "-jobs", strconv.Itoa(w.jobs), "-first", fmt.Sprint(w.first.Unix())}
			if w.every > 0 {
				args = append(args, "-every", w.every.String())
			}
			if w.output {
				args = append(args, "-output", filepath.Join(dir, "output"))
			}
			if w.shell {
				return append(args, "/bin/sh", "-c", w.line)
			}
			return append(args, strings.Fields(w.line)...)
		}},
	}
	if b.supercronic != "" {
		all = append(all, contestant{"supercronic", func(dir string, w workload) []string {
			// Seven fields, the last for the year, is how it is told of seconds.
			write(dir, "crontab", strings.Repeat(w.cron()+" * "+w.line+"\n", w.jobs))
			return []string{b.supercronic, "crontab"}
		}})
	}
	return all
}
