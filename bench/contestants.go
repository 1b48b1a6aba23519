package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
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
			check(os.WriteFile(filepath.Join(dir, "schedules.toml"), []byte(w.toml()), 0o600))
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
			check(os.WriteFile(filepath.Join(dir, "crontab"), []byte(strings.Repeat(w.cron()+" * "+w.line+"\n", w.jobs)), 0o600))
			return []string{b.supercronic, "crontab"}
		}})
	}
	return all
}

// entrant is a scheduler at work.
type entrant struct {
	*exec.Cmd
	bench *bench
	name  string
}

// command prepares a program with a folder as its home, and nothing of ours in its environment.
func (b *bench) command(dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TZ=UTC", "LANG=C.UTF-8", "BENCH_SECRET=made-up-secret-0123456789"}
	return cmd
}

// start runs a contestant, whose own log goes to a file.
func (b *bench) start(c contestant, w workload) *entrant {
	dir := must(os.MkdirTemp(b.dir, c.name))
	w.line = strings.ReplaceAll(w.line, "STAMP", b.stamp+" "+filepath.Join(dir, "stamps"))
	e := &entrant{Cmd: b.command(dir, c.command(dir, w)...), bench: b, name: c.name}
	log := must(os.Create(filepath.Join(dir, "log")))
	defer log.Close()
	e.Stdout, e.Stderr = log, log
	check(e.Start())
	return e
}

func (e *entrant) stop() {
	_ = e.Process.Kill() // It may have ended by itself, which a missing stamp has shown.
	_ = e.Wait()
	check(os.RemoveAll(e.Dir))
}

// await returns the children's first clock readings, once there are n. It
// looks rarely, so as to take little from what it measures.
func (e *entrant) await(n int, patience time.Duration) (stamps []time.Time) {
	path := filepath.Join(e.Dir, "stamps")
	for deadline := time.Now().Add(patience); ; e.bench.sleep(250 * time.Millisecond) {
		if data := []byte(read("%s", path)); len(data) >= 8*n {
			for i := range n {
				stamps = append(stamps, time.Unix(0, int64(binary.NativeEndian.Uint64(data[8*i:]))))
			}
			return stamps
		} else if time.Now().After(deadline) {
			log := read("%s/log", e.Dir)
			check(fmt.Errorf("%s started %d of %d runs\n%s", e.name, len(data)/8, n, log[max(len(log)-2000, 0):]))
		}
	}
}

func (b *bench) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-b.ctx.Done():
		check(b.ctx.Err())
	}
}

// secondAfter is the first whole second that is at least d away.
func secondAfter(d time.Duration) time.Time {
	return time.Now().Add(d + time.Second).Truncate(time.Second)
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
