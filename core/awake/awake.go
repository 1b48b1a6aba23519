// Package awake keeps the machine from going to sleep while there is work. The
// system ties the request to this process, so it ends however the process does.
package awake

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// linger lets one request to the system cover a burst of short runs.
	linger = 5 * time.Second
	// retry spaces out requests to a system that refuses them.
	retry = time.Minute
)

// An inhibitor asks the system to stay awake. It and the release that it
// returns are called on one goroutine.
type inhibitor func(context.Context) (release func(), err error)

// Lock is a request to stay awake that can be switched on and off.
type Lock struct {
	inhibit inhibitor
	on      atomic.Bool
	changed chan struct{}
	err     atomic.Pointer[error]
	stop    context.CancelFunc
	loop    sync.WaitGroup
}

// New returns a Lock that is off.
func New() *Lock { return newLock(inhibit) }

func newLock(inhibit inhibitor) *Lock {
	ctx, stop := context.WithCancel(context.Background())
	l := &Lock{inhibit: inhibit, changed: make(chan struct{}, 1), stop: stop}
	l.loop.Go(func() { l.run(ctx) })
	return l
}

// Set says whether the machine is needed. It never blocks.
func (l *Lock) Set(on bool) {
	if l.on.Swap(on) == on {
		return
	}
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// Err returns why the latest request to the system failed, or nil. Servers and
// containers often have nobody to ask, and do not sleep either.
func (l *Lock) Err() error {
	if err := l.err.Load(); err != nil {
		return *err
	}
	return nil
}

// Check is Err for a lock that is on. For one that is off it asks the system
// once, to learn whether it would refuse.
func (l *Lock) Check(ctx context.Context) error {
	if l.on.Load() {
		return l.Err()
	}
	release, err := l.inhibit(ctx)
	if err != nil {
		return refused(err)
	}
	release()
	return nil
}

func refused(err error) error { return fmt.Errorf("cannot keep the machine awake: %w", err) }

// Close lets the machine sleep at once.
func (l *Lock) Close() {
	l.stop()
	l.loop.Wait()
}

func (l *Lock) run(ctx context.Context) {
	for ctx.Err() == nil {
		if !l.on.Load() {
			select {
			case <-l.changed:
			case <-ctx.Done():
			}
			continue
		}
		release, err := l.inhibit(ctx)
		if err == nil {
			l.err.Store(nil)
			l.waitUntilIdle(ctx)
			release()
			continue
		}
		if ctx.Err() == nil {
			l.err.Store(new(refused(err)))
		}
		select {
		case <-time.After(retry):
		case <-ctx.Done():
		}
	}
}

// waitUntilIdle returns once the lock has been off for the whole of linger.
func (l *Lock) waitUntilIdle(ctx context.Context) {
	idle := time.NewTimer(linger)
	defer idle.Stop()
	for {
		if l.on.Load() {
			idle.Stop()
		} else {
			idle.Reset(linger)
		}
		select {
		case <-l.changed:
		case <-idle.C:
			return
		case <-ctx.Done():
			return
		}
	}
}
