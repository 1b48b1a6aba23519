package process

import (
	"errors"
	"testing"
	"time"

	"example.com/orchestrator/core/job"
)

func TestCommandGetsInterruptAtOnce(t *testing.T) {
	t.Parallel()
	ctx, timeOut := cancelable(t)
	s := acting("catch", "say=ready", "await", "say=tidied")
	s.Grace = time.Hour
	r, c := start(ctx, t, newPool(t), s)
	c.expect("ready")
	timeOut()
	c.expect("tidied")
	exit := r.Wait()
	if assertStopped(t, exit, job.ReasonTimeout); exit.Code != 0 {
		t.Errorf("got %+v", exit)
	}
}

func TestAskingComesFirst(t *testing.T) {
	t.Parallel()
	ctx, timeOut := cancelable(t)
	asked := make(chan struct{})
	s := acting("say=ready", "read", "exit=4") // which SIGINT would kill
	s.Grace, s.Ask = time.Hour, func() { close(asked) }
	r, c := start(ctx, t, newPool(t), s)
	c.expect("ready")
	timeOut()
	<-asked
	c.proceed()
	exit := r.Wait()
	if assertStopped(t, exit, job.ReasonTimeout); exit.Code != 4 {
		t.Errorf("got %+v", exit)
	}
}

func TestEveryRungComesThoughAskingHangs(t *testing.T) {
	t.Parallel()
	ctx, timeOut := cancelable(t)
	s := acting("catch", "family", "await", "say=interrupted", "hang")
	s.Grace, s.Ask = 4*time.Second, func() { <-t.Context().Done() }
	r, c := start(ctx, t, newPool(t), s)
	family := c.identities(familySize)
	began := time.Now()
	timeOut()
	c.expect("interrupted")
	interrupted := time.Since(began)
	exit := r.Wait()
	assertGone(t, family)
	assertStopped(t, exit, job.ReasonTimeout)
	if killed := time.Since(began); interrupted < s.Grace/2 || killed < s.Grace || exit.Code != 137 || exit.Signal != "SIGKILL" {
		t.Errorf("interrupted after %s, killed after %s, %+v", interrupted, killed, exit)
	}
}

func TestNothingStartsOnceTheContextHasEnded(t *testing.T) {
	t.Parallel()
	ctx, timeOut := cancelable(t)
	timeOut()
	s := acting()
	s.Started = func(int) { t.Error("started") }
	p := newPool(t)
	exit, _ := p.Run(ctx, s)
	assertStopped(t, exit, job.ReasonTimeout)
	r, _ := start(ctx, t, p, s)
	r.Prune()
	r.Kill()
	assertStopped(t, r.Wait(), job.ReasonTimeout)
}

func TestIdleTimeout(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	silent := acting("hang")
	silent.Idle = 100 * time.Millisecond
	exit, _ := p.Run(t.Context(), silent)
	assertStopped(t, exit, job.ReasonStalled)

	var acts []string
	for range 60 {
		acts = append(acts, "warn=working", "pause=100")
	}
	chatty := acting(acts...) // its output is discarded, and still counts
	chatty.Idle = 5 * time.Second
	if exit, err := p.Run(t.Context(), chatty); err != nil || exit != (Exit{}) {
		t.Errorf("got %+v, %v", exit, err)
	}
}

func TestNothingSurvives(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"success", "timeout", "kill", "close", "lease"} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			p := newPool(t)
			if ending == "lease" {
				p.Lease(time.Hour)
			}
			ctx, timeOut := cancelable(t)
			r, c := start(ctx, t, p, acting("family", "read"))
			family := c.identities(familySize)
			map[string]func(){
				"success": c.proceed, "timeout": timeOut, "kill": r.Kill, "close": p.Close,
				"lease": func() { p.Lease(time.Millisecond) },
			}[ending]()
			exit := r.Wait()
			assertGone(t, family)
			switch ending {
			case "timeout":
				assertStopped(t, exit, job.ReasonTimeout)
			case "close", "lease":
				assertStopped(t, exit, job.ReasonInterrupted)
			default:
				if want := map[string]Exit{"kill": {Code: 137, Signal: "SIGKILL"}}[ending]; exit != want {
					t.Errorf("got %+v", exit)
				}
			}
		})
	}
}

func TestNothingSurvivesTheHost(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"host", "leasing"} {
		host := command(actor(role, "family", "hang")...)
		family := startHost(t, host).identities(familySize)
		_ = host.Process.Kill()
		eventually(t, "the tree died", func() bool { return living(family) == 0 })
	}
}

func TestNothingSurvivesAFrozenHostsLease(t *testing.T) {
	t.Parallel()
	host := command(actor("leasing", "family", "pause=4500", "say=renewed", "hang")...)
	c := startHost(t, host)
	family := c.identities(familySize)
	c.expect("renewed")
	thaw := freeze(t, host.Process.Pid)
	eventually(t, "the tree died", func() bool { return living(family) == 0 })
	thaw()
	c.expect("ended 137 true <nil>")
}

func TestNothingStartsWithoutALeaseOrAfterClose(t *testing.T) {
	t.Parallel()
	p := newPool(t)
	p.Lease(0)
	if _, err := p.Run(t.Context(), acting()); !errors.Is(err, errLapsed) {
		t.Errorf("got %v", err)
	}
	p.Lease(time.Hour)
	if exit, _ := capture(t, p, acting("exit=2")); exit != (Exit{Code: 2}) {
		t.Errorf("got %+v", exit)
	}
	p.Close()
	if _, err := p.Run(t.Context(), acting()); !errors.Is(err, errClosed) {
		t.Errorf("got %v", err)
	}
}

func TestPruneSparesTheLeader(t *testing.T) {
	t.Parallel()
	r, c := start(t.Context(), t, newPool(t), acting("family", "read", "exit=5"))
	family := c.identities(familySize)
	r.Prune()
	assertGone(t, family[1:])
	c.proceed()
	if exit := r.Wait(); exit != (Exit{Code: 5}) {
		t.Errorf("got %+v", exit)
	}
	r.Prune()
}
