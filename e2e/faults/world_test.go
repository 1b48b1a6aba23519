//go:build linux

package faults_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	_ "modernc.org/sqlite" // To lock and to examine the database from outside.

	"example.com/orchestrator/e2e/rig"
)

// world is one user's machine: a home, perhaps on a small disk, and a daemon that comes and goes.
type world struct {
	*rig.Rig
	state string
	// small means that the home is on a disk of its own, which may be filled.
	small  bool
	daemon *child
	starts int
}

// child is an orchestrator that the test started. What it writes goes to a file.
type child struct {
	proc
	log   string
	ended chan struct{}
}

func newWorld(t *testing.T, smallDisk bool) *world {
	w := &world{Rig: rig.New(t, "")}
	w.state = filepath.Join(w.Home, "state")
	if w.small = smallDisk && confined() && unix.Mount("tmpfs", w.Home, "tmpfs", 0, "size=192m,mode=700") == nil; w.small {
		t.Cleanup(func() { _ = unix.Unmount(w.Home, unix.MNT_DETACH) })
	}
	// A daemon that is killed while a sidecar starts leaves the socket's folder behind.
	temporary, err := os.MkdirTemp("", "faults")
	rig.Must(t, err)
	w.Setenv("TMPDIR=" + temporary)
	t.Cleanup(func() {
		w.within(func() bool {
			return len(matching(func(p proc) bool { return p.signal(syscall.SIGKILL) })) == 0
		})
		_ = os.RemoveAll(temporary)
	})
	return w
}

// header begins the file.
func (w *world) header() string { return "state_dir = " + rig.Quote(w.state) + "\n" }

func (w *world) start(args ...string) *child {
	w.starts++
	c := &child{log: w.Write(fmt.Sprintf("logs/%06d", w.starts), ""), ended: make(chan struct{})}
	log, err := os.OpenFile(c.log, os.O_WRONLY|os.O_APPEND, 0)
	rig.Must(w.T, err)
	defer log.Close()
	cmd := w.Command(context.Background(), args...)
	cmd.Stdout, cmd.Stderr = log, log
	rig.Must(w.T, cmd.Start())
	c.proc, _ = readProc(cmd.Process.Pid)
	go func() {
		_ = cmd.Wait() // Most are killed.
		close(c.ended)
	}()
	return c
}

func (c *child) gone() bool {
	if c == nil {
		return true
	}
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

func (c *child) output() string {
	output, _ := os.ReadFile(c.log)
	return string(output)
}

// revive starts a daemon if there is none, as a service manager would, and reports whether it serves yet.
func (w *world) revive() bool {
	if w.daemon.gone() {
		w.daemon = w.start("serve")
	}
	return strings.Contains(w.daemon.output(), "Serving ")
}

func (w *world) serve() {
	if !w.within(w.revive) {
		w.T.Fatalf("the daemon does not start:\n%s", w.daemon.output())
	}
}

// stop ends the daemon as a shutdown does.
func (w *world) stop() {
	if w.daemon.signal(syscall.SIGTERM); !w.within(w.daemon.gone) {
		w.T.Fatalf("the daemon does not stop:\n%s", w.daemon.output())
	}
}

// within is Rig.Until for a caller that has more to say after a failure.
func (w *world) within(done func() bool) bool { return waitFor(90*time.Second, done) }

func waitFor(patience time.Duration, done func() bool) bool {
	for start := time.Now(); !done(); time.Sleep(min(10*time.Millisecond+time.Since(start)/10, 300*time.Millisecond)) {
		if time.Since(start) > patience {
			return false
		}
	}
	return true
}

// fill leaves no room on the small disk until free is called. A greedy filler
// also takes whatever comes free meanwhile, as a runaway program would.
func (w *world) fill(greedy bool) (free func()) {
	path := filepath.Join(w.Home, "filler")
	filler, err := os.Create(path)
	rig.Must(w.T, err)
	var size int64
	take := func() {
		for piece := int64(16 << 20); piece >= 4<<10; piece /= 4 {
			for unix.Fallocate(int(filler.Fd()), 0, size, piece) == nil {
				size += piece
			}
		}
	}
	take()
	enough, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for greedy {
			select {
			case <-enough:
				return
			case <-time.After(time.Millisecond):
				if unix.Fallocate(int(filler.Fd()), 0, size, 4<<10) == nil {
					take()
				}
			}
		}
	}()
	return func() {
		close(enough)
		<-done
		filler.Close()
		rig.Must(w.T, os.Remove(path))
	}
}

func (w *world) database() *sql.DB {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(w.state, "history.db")+"?mode=rw&_pragma=busy_timeout(500)")
	rig.Must(w.T, err)
	db.SetMaxOpenConns(1)
	return db
}

// repository makes a clone with one commit, in the folder repo.
func (w *world) repository() {
	w.Write("repo/notes.txt", "one\n")
	w.Git("repo", "init", "-q", "-b", "main")
	w.Git("repo", "add", ".")
	w.Git("repo", "commit", "-qm", "Start")
}
