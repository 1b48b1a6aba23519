package schedule

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestTimer(t *testing.T) {
	after := func(d time.Duration) time.Time { return time.Now().Add(d) }
	for name, tc := range map[string]struct {
		act  func(*Timer)
		want string // the calls of the first 12 seconds
	}{
		"idle":          {func(*Timer) {}, "look 5s, look 10s"},
		"ahead":         {func(t *Timer) { t.Set(after(8 * time.Second)) }, "look 5s, warm 7.75s, look 8s"},
		"very soon":     {func(t *Timer) { t.Set(after(100 * time.Millisecond)) }, "warm 0s, look 100ms, look 5.1s, look 10.1s"},
		"past":          {func(t *Timer) { t.Set(after(-time.Hour)) }, "look 0s, look 5s, look 10s"},
		"moved earlier": {func(t *Timer) { t.Set(after(4 * time.Second)); t.Set(after(3 * time.Second)) }, "warm 2.75s, look 3s, look 8s"},
		"moved later":   {func(t *Timer) { t.Set(after(time.Second)); t.Set(after(3 * time.Second)) }, "warm 2.75s, look 3s, look 8s"},
		"cleared":       {func(t *Timer) { t.Set(after(time.Second)); t.Set(time.Time{}) }, "look 5s, look 10s"},
		"stopped":       {func(t *Timer) { t.Stop(); t.Set(after(time.Second)) }, ""},
		"set again and again": {func(t *Timer) {
			for next := after(3 * time.Second); time.Now().Before(next); time.Sleep(70 * time.Millisecond) {
				t.Set(next)
			}
		}, "warm 2.75s, look 3s, look 8s"},
		// This is the state that robfig/cron is in once the clock has gone back an hour.
		"clock set back": {func(t *Timer) {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.arm(after(time.Hour))
		}, "look 10s"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var mu sync.Mutex
				var calls []string
				start := time.Now()
				record := func(call string) func() {
					return func() {
						mu.Lock()
						defer mu.Unlock()
						calls = append(calls, fmt.Sprint(call, " ", time.Since(start)))
					}
				}
				timer := NewTimer(record("warm"), record("look"))
				tc.act(timer)
				time.Sleep(12*time.Second - time.Since(start))
				timer.Stop()
				time.Sleep(time.Minute)
				if got := strings.Join(calls, ", "); got != tc.want {
					t.Errorf("got %q, want %q", got, tc.want)
				}
			})
		})
	}
}

func TestTimerFiresEverySlotOfAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := mustParse(t, "UTC", "*/7 * * * * *")
		start := time.Now()
		looks := make(chan time.Time, 1)
		timer := NewTimer(func() {}, func() { looks <- time.Now() })
		defer timer.Stop()
		for slot := s.Next(start, start); slot.Sub(start) < time.Hour; slot = s.Next(slot, start) {
			timer.Set(slot)
			now := <-looks
			for now.Before(slot) {
				now = <-looks
			}
			if !now.Equal(slot) {
				t.Fatalf("the slot at %v was seen at %v", slot, now)
			}
		}
	})
}
