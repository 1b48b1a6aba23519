// Package outbox delivers the notifications that verdicts have queued: at
// least once, in order for each notifier, and never in a job's way.
package outbox

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/environ"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/sidecar"
	"example.com/orchestrator/core/store"
)

const (
	firstBackoff, longestBackoff = 5 * time.Second, time.Hour
	giveUpAfter                  = 3 * 24 * time.Hour
	// fairTries is how often a notifier must have failed before an event is given up
	// for its age: a machine that was off for days wakes before its network does.
	fairTries = 8
	// A ping that is this late would say that the job is alive when it may not be.
	pingExpires = time.Hour
	tryTimeout  = time.Minute
)

// Sender makes single deliveries.
type Sender struct {
	Plugins *sidecar.Host
	Environ *environ.Source
}

// Send offers an event to a notifier once.
func (s Sender) Send(ctx context.Context, file *config.File, n job.Notifier, e *job.Event) error {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	resolver := s.Environ.Resolver(file.Dir)
	plugin, err := resolver.Plugin(ctx, file.Plugin(n.Plugin))
	if err != nil {
		return err
	}
	options, err := resolver.Options(ctx, n.Options)
	if err != nil {
		return err
	}
	return s.Plugins.Notify(ctx, plugin, n.Action, options, e)
}

// Outbox works through the queue.
type Outbox struct {
	Sender
	Store *store.Store
	Log   logrus.FieldLogger
	// Owner names this process, and Alive says whether another still runs.
	Owner string
	Alive func(tx *store.Tx, owner string) bool
	// Shared means that a notifier missing from the file may be in another machine's.
	Shared bool

	mu   sync.Mutex
	file *config.File
	// failures counts each notifier's failures in a row.
	failures map[string]int
	// busy has the notifiers that a goroutine is serving; true if there is news for it.
	busy map[string]bool
	wg   sync.WaitGroup
}

// Deliver starts on every event that is due, and does not wait for them.
func (o *Outbox) Deliver(ctx context.Context, file *config.File) {
	var backlogs []store.Backlog
	if err := o.Store.Read(ctx, func(tx *store.Tx) error { backlogs = tx.Backlogs(); return nil }); err != nil && ctx.Err() == nil {
		o.Log.WithError(err).Error("Cannot read the notifications that are waiting")
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.file = file; o.busy == nil {
		o.busy, o.failures = map[string]bool{}, map[string]int{}
	}
	for _, b := range backlogs {
		if _, known := find(file, b.Notifier); known && b.Waiting == 0 || !known && o.Shared {
			continue
		}
		_, served := o.busy[b.Notifier]
		if o.busy[b.Notifier] = served; !served {
			o.wg.Go(func() { o.serve(ctx, b.Notifier) })
		}
	}
}

// Wait returns when the deliveries that were started have ended.
func (o *Outbox) Wait() { o.wg.Wait() }

func (o *Outbox) serve(ctx context.Context, name string) {
	for {
		o.mu.Lock()
		file := o.file
		o.mu.Unlock()
		more, err := o.next(ctx, file, name)
		if err != nil {
			o.Log.WithError(err).WithField("notifier", name).Error("Cannot update the notifications that are waiting")
		}
		o.mu.Lock()
		again := (more || o.busy[name]) && err == nil && ctx.Err() == nil
		if o.busy[name] = false; !again {
			delete(o.busy, name)
		}
		o.mu.Unlock()
		if !again {
			return
		}
	}
}

// next tries a notifier's oldest event, and reports whether there may be more to do now.
func (o *Outbox) next(ctx context.Context, file *config.File, name string) (more bool, err error) {
	notifier, known := find(file, name)
	if !known {
		return false, o.drop(name)
	}
	d, err := o.take(name)
	if err != nil || d == nil {
		return false, err
	}

	failure := o.Send(ctx, file, notifier, &d.Event)
	stopping := failure != nil && ctx.Err() != nil
	inARow := o.count(name, failure)
	after := *d
	err = o.Store.Write(func(tx *store.Tx) error {
		after = *d
		after.Sender, after.Due = "", &tx.Now
		switch {
		case failure == nil:
			tx.Delivered(d)
			return nil
		case !stopping:
			after.Tries, after.Error = d.Tries+1, failure.Error()
			after.Due = retryAt(&after, failure, inARow, tx.Now)
		}
		tx.UpdateDelivery(&after)
		return nil
	})
	if failure != nil && !stopping {
		entry := o.Log.WithError(failure).WithField("notifier", name)
		if after.Due == nil {
			entry.Error("Gave up on a notification")
		} else {
			entry.Warn("A notification was not delivered, and will be tried again")
		}
	}
	return failure == nil || after.Due == nil, err
}

// take returns a notifier's oldest event if it is due, and keeps other
// processes from sending it too.
func (o *Outbox) take(name string) (d *store.Delivery, err error) {
	err = o.Store.WriteSoon(func(tx *store.Tx) error {
		switch d = tx.NextDelivery(name); {
		case d == nil:
		case isPing(name) && tx.Now.Sub(d.Event.At) > pingExpires:
			d.Sender, d.Due, d.Error = "", nil, cmp.Or(d.Error, "It could not be sent within an hour of its run.")
			tx.UpdateDelivery(d)
			d = nil
		case d.Due.After(tx.Now) && (d.Sender == "" || o.Alive(tx, d.Sender)):
			d = nil
		default:
			d.Sender, d.Due = o.Owner, new(tx.Now.Add(2*tryTimeout))
			tx.UpdateDelivery(d)
		}
		return nil
	})
	return d, err
}

// drop empties the queue of a notifier that the file no longer has.
func (o *Outbox) drop(name string) error {
	if o.Shared {
		return nil
	}
	waiting := false
	err := o.Store.WriteSoon(func(tx *store.Tx) error {
		waiting = tx.NextDelivery(name) != nil
		tx.DropDeliveries(name)
		return nil
	})
	if err == nil && waiting {
		o.Log.WithField("notifier", name).Warn("Dropped the notifications of a notifier that is no longer in the file")
	}
	return err
}

// count returns how often in a row a notifier has now failed.
func (o *Outbox) count(name string, failure error) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failures[name]++; failure == nil {
		delete(o.failures, name)
	}
	return o.failures[name]
}

// retryAt returns when to try again after a failure, or nil for never.
func retryAt(d *store.Delivery, err error, inARow int, now time.Time) *time.Time {
	wait := min(firstBackoff<<min(d.Tries-1, 20), longestBackoff)
	if failure, ok := errors.AsType[*sidecar.Failure](err); ok {
		if failure.Permanent {
			return nil
		}
		wait = max(wait, failure.RetryAfter)
	}
	age := now.Add(wait).Sub(d.Event.At)
	if isPing(d.Notifier) && age > pingExpires || age > giveUpAfter && max(d.Tries, inARow) >= fairTries {
		return nil
	}
	return new(now.Add(wait))
}

// Pinger is the notifier that a job's ping stands for.
func Pinger(j *job.Job) job.Notifier {
	return job.Notifier{Name: queue.PingPrefix + j.Name, Plugin: "notify", Action: "ping", Options: map[string]job.Option{"url": {Lookup: j.Ping}}}
}

func isPing(notifier string) bool { return strings.HasPrefix(notifier, queue.PingPrefix) }

func find(file *config.File, name string) (job.Notifier, bool) {
	if jobName, ok := strings.CutPrefix(name, queue.PingPrefix); ok {
		j := file.Lookup(jobName)
		if j == nil || j.Ping.IsZero() {
			return job.Notifier{}, false
		}
		return Pinger(j), true
	}
	for _, n := range file.Notifiers {
		if n.Name == name {
			return n, true
		}
	}
	return job.Notifier{}, false
}
