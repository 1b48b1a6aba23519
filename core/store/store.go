// Package store keeps runs, cursors, spend and undelivered notifications in
// SQLite, or in PostgreSQL for a fleet, behind the same queries. It holds no
// rules: core/queue decides, inside its transactions.
package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"
)

// Dialect is all that differs between the databases.
type Dialect struct {
	// Name is goose's for the database.
	Name string
	// Types has pairs for strings.NewReplacer: a word in braces in the migrations, and its SQL.
	Types []string
	// Begin opens a write transaction that excludes every other writer.
	Begin string
	// Clock, if set, selects the database's time in Unix milliseconds, and
	// Started the time when its server started.
	Clock, Started string
	// Tables counts the tables with the name given as its parameter.
	Tables string
	// Rebind rewrites a query's ? parameters, if the driver needs that.
	Rebind func(query string) string
	// Prepare keeps the writer's statements, for a driver that does not.
	Prepare bool
	// StrictText means that TEXT takes neither NUL nor invalid UTF-8.
	StrictText bool
	// Timeout, if set, gives up on a connection that has been silent for this long.
	Timeout time.Duration
	// Exclude, if set, keeps other processes from migrating until release is called.
	Exclude func(ctx context.Context) (release func(), err error)
}

// Store is an open database. It is safe for concurrent use.
type Store struct {
	// Now is the clock of transactions, unless the database has its own.
	Now func() time.Time

	db      *sql.DB
	dialect Dialect

	mu      sync.Mutex
	waiting []*write
	closed  bool
	urgent  chan struct{}
	pending chan struct{}
	done    chan struct{}

	// writer belongs to the goroutine that commits.
	writer     *sql.Conn
	statements map[string]*sql.Stmt
}

// New takes over db and brings its schema up to date.
func New(ctx context.Context, db *sql.DB, dialect Dialect) (*Store, error) {
	s := &Store{
		Now: time.Now, db: db, dialect: dialect,
		urgent: make(chan struct{}, 1), pending: make(chan struct{}, 1), done: make(chan struct{}),
	}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	go s.commitLoop()
	return s, nil
}

// Close finishes the writes that are waiting and closes the database.
func (s *Store) Close() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	signal(s.urgent)
	signal(s.pending)
	<-s.done
	s.dropWriter()
	return s.db.Close()
}

// Read calls fn with a consistent view of the database.
func (s *Store) Read(ctx context.Context, fn func(*Tx) error) error {
	return s.apart(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}, fn)
}

// WriteApart calls fn in a transaction that holds up no other writer in a
// fleet. It is for what no rule reads, such as logs.
func (s *Store) WriteApart(ctx context.Context, fn func(*Tx) error) error {
	return s.apart(ctx, nil, fn)
}

func (s *Store) apart(ctx context.Context, options *sql.TxOptions, fn func(*Tx) error) error {
	tx, done := s.newTx(ctx)
	defer done()
	view, err := s.db.BeginTx(tx.ctx, options)
	if !tx.check(err) {
		return tx.err
	}
	defer view.Rollback() //nolint:errcheck // It has failed, been committed or written nothing.
	tx.conn = view
	tx.readClock()
	if err := tx.run(fn); err != nil || options != nil {
		return err
	}
	tx.check(view.Commit())
	return tx.err
}
