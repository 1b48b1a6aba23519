//go:build linux

package faults_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	kills = flag.Int("kills", 25, "how many times TestFaults kills something")
	seed  = flag.Uint64("seed", 1, "decides the order, the spacing and the length of the faults")
)

// storm deals out the faults. The seed fixes its choices; what each one hits
// also depends on the machine's timing.
type storm struct {
	*load
	random *rand.Rand
	// lasting has the faults that are in force, by name.
	lasting map[string]lasting
	dealt   map[string]int
	killed  int
	outages int
	others  []*child
}

type lasting struct {
	until time.Time
	lift  func()
}

type fault struct {
	name string
	// share is how many there are in each round.
	share int
	// deal reports whether it found something to hit.
	deal func() bool
}

func TestFaults(t *testing.T) {
	apart(t, func(t *testing.T) {
		s := &storm{
			load: newLoad(newWorld(t, true)), random: rand.New(rand.NewPCG(*seed, 0)),
			lasting: map[string]lasting{}, dealt: map[string]int{},
		}
		s.serve()
		began := time.Now()
		faults := append(s.fatal(), s.bearable()...)
		for n := 0; s.killed < *kills && !t.Failed(); n++ {
			if n%5 == 1 {
				s.spare()
			} else {
				s.round(faults)
			}
		}
		s.liftAll()
		t.Logf("seed %d: %d kills in %s", *seed, s.killed, time.Since(began).Round(time.Second))
		for _, f := range faults {
			t.Logf("%5d × %s", s.dealt[f.name], f.name)
		}
		if !s.small {
			t.Log("The disk was NOT filled: this system does not let the test mount a small one of its own.")
		}
		s.judge(began, s.calm())
	})
}

// fatal are the faults that end the daemon.
func (s *storm) fatal() []fault {
	return []fault{
		{"kill the daemon", 2, func() bool { return s.ready() && s.kill(s.isDaemon) }},
		{"kill the daemon and see its keepers clear up", 1, s.killAndWatch},
		{"kill the daemon as it starts", 1, s.killAtStart},
		{"kill the daemon and its keepers at once", 1, s.killAll},
		{"kill the daemon, then a run in another terminal", 1, s.killByHand},
		{"stop the daemon", 1, func() bool { return s.ready() && s.daemon.signal(syscall.SIGTERM) }},
	}
}

// bearable are the faults that the daemon must live through.
func (s *storm) bearable() []fault {
	return []fault{
		{"kill a keeper", 4, func() bool { return s.kill(proc.isKeeper) }},
		{"kill a sidecar", 3, func() bool { return s.kill(proc.isSidecar) }},
		{"kill a process of a run", 4, func() bool { return s.kill(proc.inRun) }},
		{"freeze the daemon", 1, func() bool { return s.freeze("daemon", s.isDaemon) }},
		{"freeze a keeper", 1, func() bool { return s.freeze("keeper", proc.isKeeper) }},
		{"freeze a sidecar", 1, func() bool { return s.freeze("sidecar", proc.isSidecar) }},
		{"freeze a process of a run", 1, func() bool { return s.freeze("run", proc.inRun) }},
		{"fill the disk", 1, s.fillDisk},
		{"lock the database", 1, s.lockDatabase},
		{"edit the file", 2, func() bool { s.edit(); return true }},
		{"break the file", 1, s.breakFile},
	}
}

func (s *storm) isDaemon(p proc) bool { return p.pid == s.daemon.pid }

// spare deals a round that one daemon must get over by itself, since a restart would hide one that is stuck.
func (s *storm) spare() {
	s.liftAll()
	s.serve()
	s.stop() // It may have been told to already.
	s.serve()
	daemon := s.daemon
	s.round(s.bearable())
	s.pass(time.Minute, func() bool { return len(s.lasting) == 0 })
	s.awaitRecovery()
	if daemon.gone() {
		s.T.Errorf("the daemon ended by itself:\n%s", daemon.output())
	}
}

func (s *storm) round(faults []fault) {
	var deck []fault
	for _, f := range faults {
		deck = append(deck, slices.Repeat([]fault{f}, f.share)...)
	}
	s.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	for i, f := range deck {
		s.pass(s.upTo(300*time.Millisecond), func() bool { return false })
		if i%3 == 0 {
			s.drop()
		}
		if f.deal() {
			if s.dealt[f.name]++; strings.HasPrefix(f.name, "kill") {
				s.killed++
			}
		}
		s.checkOutliving()
	}
}

func (s *storm) upTo(d time.Duration) time.Duration { return time.Duration(s.random.Int64N(int64(d))) }

// pass lets time go by, with faults ending and the daemon being started again, until done or for d.
func (s *storm) pass(d time.Duration, done func() bool) bool {
	return waitFor(d, func() bool {
		s.lift(time.Now())
		s.revive()
		return done()
	})
}

func (s *storm) ready() bool { return s.pass(20*time.Second, s.revive) }

func (s *storm) lift(now time.Time) {
	for name, l := range s.lasting {
		if now.After(l.until) {
			delete(s.lasting, name)
			l.lift()
		}
	}
}

func (s *storm) liftAll() { s.lift(time.Now().Add(time.Hour)) }

// keep puts a fault in force for up to d, unless it is already. begin returns nil if it cannot.
func (s *storm) keep(name string, d time.Duration, begin func() (lift func())) bool {
	d = s.upTo(d)
	if _, inForce := s.lasting[name]; inForce {
		return false
	}
	lift := begin()
	if lift != nil {
		s.lasting[name] = lasting{time.Now().Add(d), lift}
	}
	return lift != nil
}

// hit signals one of the processes that match, waiting a moment for there to be one.
func (s *storm) hit(signal syscall.Signal, match func(proc) bool) (victim proc, ok bool) {
	choice := s.random.Int()
	ok = s.pass(time.Second, func() bool {
		found := matching(match)
		if len(found) > 0 {
			victim = found[choice%len(found)]
		}
		return len(found) > 0 && victim.signal(signal)
	})
	return victim, ok
}

func (s *storm) kill(match func(proc) bool) bool {
	_, ok := s.hit(syscall.SIGKILL, match)
	return ok
}

func (s *storm) freeze(name string, match func(proc) bool) bool {
	return s.keep("frozen "+name, 1500*time.Millisecond, func() func() {
		if victim, ok := s.hit(syscall.SIGSTOP, match); ok {
			return func() { victim.signal(syscall.SIGCONT) }
		}
		return nil
	})
}

// killAndWatch starts no new daemon until all that the old one ran is gone.
func (s *storm) killAndWatch() bool {
	if !s.ready() {
		return false
	}
	s.daemon.signal(syscall.SIGSTOP)
	keepers := matching(func(p proc) bool { return p.isKeeper() && p.parent == s.daemon.pid })
	family := map[int]bool{}
	for _, keeper := range keepers {
		family[keeper.pid] = true
	}
	// Parents are listed before their children.
	left := matching(func(p proc) bool {
		family[p.pid] = family[p.pid] || family[p.parent]
		return family[p.pid]
	})
	killed := s.daemon.signal(syscall.SIGKILL)
	if !waitFor(30*time.Second, func() bool {
		s.lift(time.Now())
		left = slices.DeleteFunc(left, func(p proc) bool { return !p.signal(0) })
		return len(left) == 0
	}) {
		s.broken(nothingOutlives, "these outlived a killed daemon: %v", left)
	}
	if s.outages++; s.outages%4 == 1 {
		time.Sleep(2 * time.Second) // Long enough for slots to be missed.
	}
	return killed
}

func (s *storm) killAtStart() bool {
	s.daemon.signal(syscall.SIGKILL)
	<-s.daemon.ended
	s.revive()
	time.Sleep(s.upTo(80 * time.Millisecond))
	return s.daemon.signal(syscall.SIGKILL)
}

// killAll freezes them first, so that none can clear up after another.
func (s *storm) killAll() bool {
	if !s.ready() || !s.daemon.signal(syscall.SIGSTOP) {
		return false
	}
	for _, keeper := range matching(func(p proc) bool { return p.isKeeper() && p.parent == s.daemon.pid && p.signal(syscall.SIGSTOP) }) {
		keeper.signal(syscall.SIGKILL)
	}
	return s.daemon.signal(syscall.SIGKILL)
}

// killByHand races a run command with a daemon's start, so that some do the work in their own process.
func (s *storm) killByHand() bool {
	killed := s.daemon.signal(syscall.SIGKILL)
	s.others = append(s.others, s.start("run", "byhand"), s.start("run", "spender"))
	victim := s.others[len(s.others)-1-s.random.IntN(2)]
	time.Sleep(s.upTo(100 * time.Millisecond))
	s.pass(s.upTo(500*time.Millisecond), victim.gone)
	return victim.signal(syscall.SIGKILL) || killed
}

func (s *storm) fillDisk() bool {
	greedy := s.random.IntN(2) == 0
	return s.small && s.keep("full disk", 2*time.Second, func() func() { return s.fill(greedy) })
}

func (s *storm) lockDatabase() bool {
	d := 1500 * time.Millisecond
	if s.dealt["lock the database"]%9 == 6 {
		d = 30 * time.Second // Mostly longer than the product waits for a lock.
	}
	return s.keep("lock", d, func() func() {
		db := s.database()
		if _, err := db.Exec("BEGIN IMMEDIATE"); err != nil {
			_ = db.Close()
			return nil
		}
		return func() { _ = db.Close() }
	})
}

func (s *storm) breakFile() bool {
	content := []string{"", "[jobs.tick\n", s.Read("schedules.toml") + "no_such_key = 1\n"}[s.random.IntN(3)]
	return s.keep("broken file", time.Second, func() func() {
		s.Write("schedules.toml", content)
		return s.edit
	})
}

// calm lets a daemon work undisturbed until it has caught up, and returns a
// time up to which every slot must have its record.
func (s *storm) calm() (until time.Time) {
	s.serve()
	s.stop()
	s.edit()
	s.serve()
	until = s.awaitRecovery()
	s.OK("pause")
	s.await("these runs do not end", s.liveRuns)
	s.await("these notifications do not come", func() []string { return s.unheard(s.History("")) })
	s.stop()
	for _, other := range s.others {
		if !s.within(other.gone) {
			s.broken(nothingOutlives, "a run command does not end:\n%s", other.output())
		}
	}
	return until
}

// awaitRecovery requires every kind of work to be done again, and returns when it began to look.
func (s *storm) awaitRecovery() time.Time {
	since := time.Now()
	s.await("these jobs do not work again", func() []string { return s.unrecovered(since) })
	s.await("these tasks are not taken", s.waitingTasks)
	return since
}

func (s *storm) await(what string, left func() []string) {
	if !s.within(func() bool { s.checkOutliving(); return s.T.Failed() || len(left()) == 0 }) {
		s.broken(accounted, "after the faults, %s: %.500s\n%s", what, fmt.Sprint(left()), s.daemon.output())
	}
}
