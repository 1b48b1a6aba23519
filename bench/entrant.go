package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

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
	return b.enter(c.name, b.command(dir, c.command(dir, w)...))
}

// serve starts our daemon and waits until it answers.
func (b *bench) serve(cmd *exec.Cmd) *entrant {
	e := b.enter(ours, cmd)
	e.awaitLog("Serving", 1)
	return e
}

func (b *bench) enter(name string, cmd *exec.Cmd) *entrant {
	e := &entrant{Cmd: cmd, bench: b, name: name}
	log := must(os.Create(filepath.Join(e.Dir, "log")))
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

func (e *entrant) awaitLog(text string, times int) {
	for deadline := time.Now().Add(time.Minute); strings.Count(read("%s/log", e.Dir), text) < times; e.bench.sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			check(fmt.Errorf("%s did not log %q:\n%s", e.name, text, read("%s/log", e.Dir)))
		}
	}
}

// quieten waits until the work of starting up is over.
func (e *entrant) quieten() {
	for before := time.Duration(-1); cpuTime(e.Process.Pid) > before; e.bench.sleep(500 * time.Millisecond) {
		before = cpuTime(e.Process.Pid)
	}
}

// took runs a command that must succeed, and returns its milliseconds.
func took(cmd *exec.Cmd) float64 {
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		check(fmt.Errorf("%s: %w\n%s", cmd, err, out))
	}
	return millis(time.Since(start))
}

func write(dir, name, content string) (path string) {
	path = filepath.Join(dir, name)
	check(os.WriteFile(path, []byte(content), 0o600))
	return path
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
