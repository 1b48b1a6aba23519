//go:build linux

package process

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process/keeper"
)

func parentOf(pid int) Identity {
	stat, _ := keeper.ReadStat(pid)
	return Identity{PID: stat.Parent, Start: startOf(stat.Parent)}
}

func TestNothingSurvivesTheKeeper(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	_, neighbour := start(t.Context(), t, p, acting("family", "hang"))
	r, c := start(t.Context(), t, p, acting("family", "hang"))
	family, others := c.identities(familySize), neighbour.identities(familySize)
	_ = unix.Kill(parentOf(r.Pid()).PID, unix.SIGKILL)
	assertStopped(t, r.Wait(), job.ReasonInterrupted)
	assertGone(t, family)
	if living(others) != familySize {
		t.Error("another run was hit")
	}
}

func TestSweepAfterHostAndKeeperBothDied(t *testing.T) {
	t.Parallel()
	begin := func(id string) (*exec.Cmd, []Identity) {
		host := command(actor("host", "family", "hang")...)
		host.Env = []string{"ORCHESTRATOR_RUN=" + id}
		return host, startHost(t, host).identities(familySize)
	}
	id := rand.Text()
	host, family := begin(id)
	_, others := begin(id + "0")
	k := parentOf(family[0].PID)
	freeze(t, k.PID)
	_ = host.Process.Kill()
	_, _ = host.Process.Wait()
	_ = unix.Kill(k.PID, unix.SIGKILL)
	_ = unix.Kill(family[1].PID, unix.SIGKILL) // leaves the one with no environment
	eventually(t, "the leader died with its keeper", func() bool { return living(family) == 1 && !k.Alive() })
	stray := command(actor("self", "hang")...) // has the variable, and no keeper
	stray.Env = host.Env
	family = append(family, startHost(t, stray).identities(1)...)

	if n := Sweep([]string{"", id}); n < 2 || living(others) != familySize { // the orphan's parent may still be exiting
		t.Errorf("killed %d, and %d others live", n, living(others))
	}
	assertGone(t, family)
}

func TestStoppedProcessesAndAStoppedKeeperEnd(t *testing.T) {
	t.Parallel()
	ctx, timeOut := cancelable(t)
	r, c := start(ctx, t, newPool(t), acting("family", "hang"))
	family := c.identities(familySize)
	for _, id := range append(family, parentOf(r.Pid())) {
		freeze(t, id.PID)
	}
	timeOut()
	assertStopped(t, r.Wait(), job.ReasonTimeout)
	assertGone(t, family)
}

// The loops hold a pipe, whose end proves that none is left. They are bounded in case one is.
func TestForkLoopsDie(t *testing.T) {
	t.Parallel()
	script := filepath.Join(t.TempDir(), "hop")
	writeProgram(t, script, "#!/bin/sh\n[ $1 = 10 ] && echo going\n[ $1 -lt 20000 ] && $2 $0 $(($1+1)) $2 &\n")
	for _, loop := range []string{
		script + " 0", script + " 0 setsid",
		"(for i in $(seq 300); do setsid sleep 60 & [ $i = 10 ] && echo going; done) >&1",
	} {
		for _, victim := range []string{"tree", "keeper"} {
			read, write, _ := os.Pipe()
			s := shell(loop + " & sleep 60")
			s.Stdout = write
			r, err := newPool(t).Start(t.Context(), s)
			if write.Close(); err != nil {
				t.Fatal(err)
			}
			if _, err := read.Read(make([]byte, 100)); err != nil {
				t.Fatal(err)
			}
			if victim == "keeper" {
				_ = unix.Kill(parentOf(r.Pid()).PID, unix.SIGKILL)
			} else {
				r.Kill()
			}
			exit := r.Wait()
			_ = read.SetReadDeadline(time.Now().Add(2 * time.Second))
			if _, err := new(bytes.Buffer).ReadFrom(read); err != nil || exit.Survivors {
				t.Errorf("%s survived the killing of its %s: %v", loop, victim, err)
			}
			read.Close()
		}
	}
}

func TestAChildKeepsItsGraceWhenItsShellDiesFirst(t *testing.T) {
	t.Parallel()
	ctx, timeOut := cancelable(t)
	s := shell("sleep 300 & " + strings.Join(actor("catch", "say=ready", "await", "pause=200", "say=tidied"), " ") + "; :")
	s.Grace = time.Hour
	r, c := start(ctx, t, newPool(t), s)
	c.expect("ready")
	timeOut()
	r.Wait() // which sleep, deaf to SIGINT, does not hold up
	c.expect("tidied")
}

func TestOrphansAreCollectedDuringTheRun(t *testing.T) {
	t.Parallel()
	exit, _ := capture(t, newPool(t), shell(`pid=$(sleep 0.05 >/dev/null & echo $!); while kill -0 $pid; do sleep 0.02; done`))
	if exit != (Exit{}) {
		t.Errorf("got %+v", exit)
	}
}

func TestOutputHeldByAStrangerDoesNotHoldTheRun(t *testing.T) {
	t.Parallel()
	r, c := start(t.Context(), t, newPool(t), acting("read", "say=last"))
	held, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/1", r.Pid()), os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	c.proceed()
	r.Wait()
	c.expect("last")
}

func TestChildrenInheritNothingByAccident(t *testing.T) {
	t.Parallel()
	const probe = `echo $(grep -E '^Sig(Ign|Blk)' /proc/self/status); echo $(ls /proc/self/fd); grep -c hunter2 /proc/$PPID/environ`
	host := command(append([]string{"/bin/sh", "-c", `trap '' INT HUP QUIT TERM PIPE TSTP TTIN TTOU; exec "$@" 7</dev/null`, "sh"}, actor("host", "sh", probe)...)...)
	host.Env = Merge(os.Environ(), "TOKEN=hunter2")
	c := startHost(t, host)
	c.expect("SigBlk: 0000000000000000 SigIgn: 0000000000000000")
	c.expect("0 1 2 3") // 3 is the listing
	c.expect("0")

	// Nor what a keeper sets for itself.
	const settings = "grep SigIgn /proc/self/status; cat /proc/self/timerslack_ns"
	if _, got := capture(t, newPool(t), shell(settings)); got != "SigIgn:\t0000000000000000\n50000\n" {
		t.Errorf("got %q", got)
	}
}

func TestTheHostsTerminalIsOutOfReach(t *testing.T) {
	t.Parallel()
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer master.Close()
	_ = unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0)
	n, _ := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	host := command(actor("host", "sh", "cat /dev/tty || echo refused; read x")...)
	host.Stderr, host.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	c := startHost(t, host)
	c.expect("refused")
	_, _ = master.WriteString("\x03")
	_, _ = master.Read(make([]byte, 2)) // the echo follows the signal
	c.proceed()
	c.expect("ended 0 false <nil>")
}

func TestKeepersStartAfterTheProgramWasReplaced(t *testing.T) {
	t.Parallel()
	program, err := os.ReadFile(Executable())
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "host")
	writeProgram(t, path, string(program))
	c := startHost(t, command(path, "act", "host=late", "say=same"))
	c.expect("waiting")
	_ = os.Remove(path)
	writeProgram(t, path, "#!/bin/sh\necho other")
	c.proceed()
	c.expect("same")
}

func TestKeepersAreReusedReplacedAndRetired(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	use := func() (k Identity) {
		r, c := start(t.Context(), t, p, shell("read x"))
		k = parentOf(r.Pid())
		_ = unix.Kill(k.PID, unix.SIGTERM)
		c.proceed()
		if exit := r.Wait(); exit != (Exit{}) {
			t.Fatalf("got %+v", exit)
		}
		return k
	}
	first := use()
	if second := use(); second != first {
		t.Errorf("%v, then %v", first, second)
	}
	_ = unix.Kill(first.PID, unix.SIGKILL)
	eventually(t, "the keeper died", func() bool { return !first.Alive() })
	next := use()
	eventually(t, "the keeper was retired and collected", func() bool {
		_, exists := keeper.ReadStat(next.PID)
		return !exists
	})
}

func TestAKeeperStartsBeforeTheLibraries(t *testing.T) {
	t.Parallel()
	cmd := command(Executable())
	cmd.Env = []string{keeper.Variable + "=1", "GODEBUG=inittrace=1"}
	pair, _ := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	closeHandle(pair[0])
	cmd.ExtraFiles = []*os.File{os.NewFile(uintptr(pair[1]), "socket")}
	defer cmd.ExtraFiles[0].Close()
	trace, err := cmd.CombinedOutput()
	if words := strings.Fields(string(trace)); err != nil || !slices.Contains(words, "syscall") || slices.Contains(words, "os") {
		t.Errorf("%v\n%s", err, trace)
	}
}
