package awake

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type system struct {
	asked, held atomic.Int32
	refuses     atomic.Bool
}

var errRefused = errors.New("refused")

func (s *system) inhibit(context.Context) (func(), error) {
	s.asked.Add(1)
	if s.refuses.Load() {
		return nil, errRefused
	}
	s.held.Add(1)
	return func() { s.held.Add(-1) }, nil
}

func (s *system) expect(t *testing.T, after time.Duration, asked, held int32) {
	t.Helper()
	time.Sleep(after)
	synctest.Wait()
	if s.asked.Load() != asked || s.held.Load() != held {
		t.Fatalf("asked %d times and holding %d, want %d and %d", s.asked.Load(), s.held.Load(), asked, held)
	}
}

func burst(l *Lock) {
	for range 1000 {
		l.Set(true)
		time.Sleep(10 * time.Millisecond)
		l.Set(false)
		time.Sleep(10 * time.Millisecond)
	}
}

func TestABurstOfRunsIsOneRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s system
		l := newLock(s.inhibit)
		s.expect(t, time.Hour, 0, 0)
		burst(l)
		s.expect(t, linger-time.Second, 1, 1)
		s.expect(t, time.Second, 1, 0)
		l.Set(true)
		s.expect(t, 24*time.Hour, 2, 1)
		l.Close()
		l.Set(false)
		l.Set(true)
		l.Close()
		s.expect(t, 0, 2, 0)
	})
}

func TestARefusalIsReportedAndTriedAgainLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s system
		s.refuses.Store(true)
		l := newLock(s.inhibit)
		defer l.Close()
		burst(l)
		s.expect(t, 0, 1, 0)
		if !errors.Is(l.Err(), errRefused) {
			t.Errorf("Err = %v", l.Err())
		}
		s.refuses.Store(false)
		l.Set(true)
		s.expect(t, retry, 2, 1)
		if l.Err() != nil {
			t.Errorf("Err = %v after a request that worked", l.Err())
		}
	})
}

func TestASystemThatHangsBlocksNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLock(func(ctx context.Context) (func(), error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})
		burst(l)
		l.Close()
		if l.Err() != nil {
			t.Errorf("closing was reported as %v", l.Err())
		}
	})
}
