package schedule

import (
	"sync"
	"time"

	"github.com/robfig/cron/v3"
)

const (
	// warmLead is how long before a slot warm is called. Waking then also makes
	// the last wait a short one, and the system is more exact about those.
	warmLead = 250 * time.Millisecond
	// heartbeat bounds how long sleep or a jump of the clock goes unnoticed.
	heartbeat = 5 * time.Second
)

// Timer tells the engine when to look at the clock. It knows nothing of jobs,
// so a look that is late, or one too many, does no harm.
type Timer struct {
	warm, look func()
	cron       *cron.Cron
	// When the clock is set back, robfig/cron waits until it has caught up,
	// heartbeat and all. The watchdog sets a new alarm by the new time.
	watchdog *time.Timer

	mu      sync.Mutex
	next    time.Time // by the wall clock alone
	warmed  time.Time // the slot that warm was last called for
	looked  time.Time
	wake    time.Time // when entry fires
	entry   cron.EntryID
	stopped bool
}

// NewTimer starts a timer. It calls warm shortly before the time given to Set,
// and look at that time, never early, and also every few seconds. Both are
// called on other goroutines and must not block; they may call Set but not Stop.
func NewTimer(warm, look func()) *Timer {
	t := &Timer{warm: warm, look: look, looked: time.Now()}
	t.cron = cron.New(cron.WithLocation(time.UTC), cron.WithLogger(cron.DiscardLogger))
	t.mu.Lock()
	defer t.mu.Unlock()
	t.watchdog = time.AfterFunc(2*heartbeat, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.arm(time.Now().Round(0))
	})
	t.arm(t.due(time.Now()))
	t.cron.Start()
	return t
}

// Set replaces the time of the next look. A time that has passed means at
// once, and the zero time means none.
func (t *Timer) Set(next time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.next = next.Round(0)
	// An alarm that is too early costs less to wake for than to move. One that
	// lies in the past may still be waiting, if the clock has jumped.
	now := time.Now()
	if due := t.due(now); due.Before(t.wake) || t.wake.Before(now) {
		t.arm(due)
	}
}

// Stop ends the timer. Neither callback runs after it has returned.
func (t *Timer) Stop() {
	t.mu.Lock()
	t.stopped = true
	t.watchdog.Stop()
	t.mu.Unlock()
	<-t.cron.Stop().Done()
}

// due returns when there is next something to do, by the wall clock.
func (t *Timer) due(now time.Time) time.Time {
	wait := heartbeat - now.Sub(t.looked)
	if !t.next.IsZero() {
		until := t.next.Sub(now)
		if until > 0 && !t.warmed.Equal(t.next) {
			until -= warmLead
		}
		wait = min(wait, until)
	}
	return now.Round(0).Add(wait)
}

func (t *Timer) arm(wake time.Time) {
	if t.stopped {
		return
	}
	t.cron.Remove(t.entry)
	t.wake, t.entry = wake, t.cron.Schedule(&alarm{wake}, cron.FuncJob(t.fire))
	t.watchdog.Reset(2 * heartbeat)
}

func (t *Timer) fire() {
	t.mu.Lock()
	now := time.Now()
	reached := !t.next.IsZero() && !now.Before(t.next)
	warm := !reached && !t.next.IsZero() && t.next.Sub(now) <= warmLead && !t.warmed.Equal(t.next)
	look := reached || now.Sub(t.looked) >= heartbeat
	if warm {
		t.warmed = t.next
	}
	if reached {
		t.next = time.Time{}
	}
	if look {
		t.looked = now
	}
	t.arm(t.due(now))
	t.mu.Unlock()

	if warm {
		t.warm()
	}
	if look {
		t.look()
	}
}

// alarm is a cron.Schedule that fires once. A new one for each wait makes
// robfig/cron read the clock afresh; it would otherwise count from when it
// should have woken, and pass its lateness on.
type alarm struct{ at time.Time }

func (a *alarm) Next(time.Time) time.Time {
	at := a.at
	a.at = time.Time{}
	return at
}
