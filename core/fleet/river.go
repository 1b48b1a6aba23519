package fleet

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/sirupsen/logrus"
)

const (
	// wakeGap is the least time between one node's wake-ups, so that a burst
	// costs few. River needs it to be longer than cooldown, or it tells nobody.
	wakeGap, cooldown = 20 * time.Millisecond, time.Millisecond
	// keepFor is how long River keeps a job that is done, or that no node will take.
	keepFor = time.Minute
	// farewell is how long a closing node waits for a database that may be down.
	farewell = 2 * time.Second
)

// wake is the River job that makes a node look at the database. Each node has a queue of its own.
type wake struct{}

func (wake) Kind() string { return "wake" }

func queueOf(node string) string { return "node_" + node }

// tidy is the River job that the leader enqueues for any one daemon.
type tidy struct{}

func (tidy) Kind() string { return "tidy" }

// caller makes and takes the calls between nodes.
type caller struct {
	pool   *pgxpool.Pool
	config river.Config
	// sender only inserts. listener is nil until the node is a daemon.
	sender, listener *river.Client[pgx.Tx]

	mu      sync.Mutex
	owed    map[string]bool
	waking  bool
	sending sync.WaitGroup
}

func (c *caller) open(ctx context.Context, config *pgxpool.Config, schema string, log *logrus.Logger) (err error) {
	if c.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return err
	}
	// The engine says once that the database is down; River would at every try.
	logger := slog.New(slog.DiscardHandler)
	if log.IsLevelEnabled(logrus.DebugLevel) {
		logger = slog.New(slog.NewTextHandler(debugLog{log}, &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	c.config, c.owed = river.Config{Schema: schema, Logger: logger, FetchCooldown: cooldown, MaxAttempts: 1}, map[string]bool{}
	if c.sender, err = river.NewClient(riverpgxv5.New(c.pool), new(c.config)); err != nil {
		c.pool.Close()
	}
	return err
}

type debugLog struct{ *logrus.Logger }

func (l debugLog) Write(line []byte) (int, error) {
	l.Debugf("River: %s", line)
	return len(line), nil
}

func (d *database) Listen(ctx context.Context, node string, woken func(), tidyUp func(context.Context) error) error {
	if err := d.migrateRiver(ctx); err != nil {
		return fmt.Errorf("making River's tables: %w", err)
	}
	config := d.config
	config.ID, config.Workers = node, river.NewWorkers()
	config.Queues = map[string]river.QueueConfig{queueOf(node): {MaxWorkers: 16}, river.QueueDefault: {MaxWorkers: 1}}
	// A lost wake-up costs little, since a node looks whenever it renews its lease.
	config.FetchPollInterval, config.JobTimeout = 10*time.Second, 30*time.Minute
	config.CompletedJobRetentionPeriod, config.CancelledJobRetentionPeriod, config.DiscardedJobRetentionPeriod = keepFor, keepFor, keepFor
	config.PeriodicJobs = []*river.PeriodicJob{river.NewPeriodicJob(river.PeriodicInterval(time.Hour),
		func() (river.JobArgs, *river.InsertOpts) { return tidy{}, nil }, &river.PeriodicJobOpts{RunOnStart: true})}
	river.AddWorker(config.Workers, river.WorkFunc(func(context.Context, *river.Job[wake]) error { woken(); return nil }))
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[tidy]) error {
		stale := river.NewJobDeleteManyParams().Kinds(wake{}.Kind()).First(10_000).
			Where("created_at < now() - make_interval(secs => @age)", river.NamedArgs{"age": keepFor.Seconds()})
		if _, err := d.sender.JobDeleteMany(ctx, stale); err != nil {
			return err
		}
		return tidyUp(ctx)
	}))
	listener, err := river.NewClient(riverpgxv5.New(d.pool), &config)
	if err == nil {
		err = listener.Start(ctx)
	}
	if err != nil {
		return fmt.Errorf("starting River: %w", err)
	}
	d.listener = listener
	return nil
}

func (d *database) migrateRiver(ctx context.Context) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(d.pool), &rivermigrate.Config{Schema: d.schema, Logger: d.config.Logger})
	if err != nil {
		return err
	}
	asking, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if state, err := migrator.Validate(asking, nil); err != nil || state.OK {
		return err
	}
	release, err := d.exclude(ctx)
	if err != nil {
		return err
	}
	defer release()
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

func (c *caller) Wake(nodes []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, node := range nodes {
		c.owed[node] = true
	}
	if !c.waking {
		c.waking = true
		c.sending.Go(func() {
			for c.send() {
				time.Sleep(wakeGap)
			}
		})
	}
}

// send makes the wake-ups that are owed, and reports whether there were any.
func (c *caller) send() bool {
	var jobs []river.InsertManyParams
	c.mu.Lock()
	for node := range c.owed {
		jobs = append(jobs, river.InsertManyParams{Args: wake{}, InsertOpts: &river.InsertOpts{Queue: queueOf(node)}})
	}
	clear(c.owed)
	c.waking = len(jobs) > 0
	c.mu.Unlock()
	if len(jobs) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), farewell)
		defer cancel()
		_, _ = c.sender.InsertMany(ctx, jobs) // The nodes will look by themselves.
	}
	return len(jobs) > 0
}

func (c *caller) close() {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		c.sending.Wait()
		if c.listener != nil {
			_ = c.listener.StopAndCancel(context.Background()) // It fails only when its context ends.
		}
		c.pool.Close()
	}()
	select {
	case <-closed:
	case <-time.After(farewell):
	}
}
