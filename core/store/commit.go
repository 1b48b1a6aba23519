package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"time"
)

type write struct {
	fn   func(*Tx) error
	done chan error
}

// ErrClosed is returned for a write after Close.
var ErrClosed = errors.New("the database is closed")

// linger is how long WriteSoon waits for other writes to share its commit.
const linger = 8 * time.Millisecond

// Write calls fn in a transaction that excludes all other writers, in every
// process, and returns once it is on disk. Writes that arrive together share
// one commit. If one of them fails the others are run again, so fn must not
// change anything outside the transaction that it could not change twice. In a
// fleet, a write that returns an error may have been committed all the same.
func (s *Store) Write(fn func(*Tx) error) error { return s.submit(fn, true) }

// WriteSoon is Write for a caller that can wait a few milliseconds, so that a
// burst of runs pays for few commits.
func (s *Store) WriteSoon(fn func(*Tx) error) error { return s.submit(fn, false) }

func (s *Store) submit(fn func(*Tx) error, urgent bool) error {
	w := &write{fn: fn, done: make(chan error, 1)}
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return ErrClosed
	}
	s.waiting = append(s.waiting, w)
	s.mu.Unlock()
	if urgent {
		signal(s.urgent)
	}
	signal(s.pending)
	return <-w.done
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *Store) commitLoop() {
	defer close(s.done)
	for range s.pending {
		select {
		case <-s.urgent:
		case <-time.After(linger):
		}
		s.mu.Lock()
		group, closed := s.waiting, s.closed
		s.waiting = nil
		s.mu.Unlock()

		for len(group) > 0 {
			culprit, err := s.commit(group)
			if culprit < 0 {
				for _, w := range group {
					w.done <- err
				}
				break
			}
			group[culprit].done <- err
			group = slices.Delete(group, culprit, culprit+1)
		}
		if closed {
			return
		}
	}
}

// commit runs a group in one transaction. It returns the index of the write
// that failed, or -1 if the outcome is that of them all.
func (s *Store) commit(group []*write) (culprit int, err error) {
	tx, done := s.newTx(context.Background())
	defer done()
	kept := s.writer != nil
	if s.begin(tx); tx.err != nil && kept && s.writer == nil && tx.ctx.Err() == nil {
		// The connection had died while it was idle, as when the server restarts.
		tx.err = nil
		s.begin(tx)
	}
	if tx.err != nil {
		return -1, tx.err
	}
	for i, w := range group {
		if err := tx.run(w.fn); err != nil {
			s.rollBack(tx)
			return i, err
		}
	}
	if tx.exec("COMMIT"); tx.err != nil {
		s.rollBack(tx)
	}
	return -1, tx.err
}

func (s *Store) begin(tx *Tx) {
	if s.writer == nil {
		writer, err := s.db.Conn(tx.ctx)
		if !tx.check(err) {
			return
		}
		if s.writer = writer; s.dialect.Prepare {
			s.statements = map[string]*sql.Stmt{}
		}
	}
	tx.conn, tx.statements = s.writer, s.statements
	tx.exec(s.dialect.Begin)
	if tx.readClock(); tx.err != nil {
		s.rollBack(tx)
	}
}

func (s *Store) rollBack(tx *Tx) {
	if _, err := s.writer.ExecContext(tx.ctx, "ROLLBACK"); err != nil {
		s.dropWriter()
	}
}

func (s *Store) dropWriter() {
	if s.writer == nil {
		return
	}
	for _, statement := range s.statements {
		_ = statement.Close() // The connection is being given up.
	}
	// Back in the pool, it might still hold the lock that every writer needs. Its
	// statements go first: SQLite's driver crashes if they outlive their connection.
	_ = s.writer.Raw(func(any) error { return driver.ErrBadConn })
	_ = s.writer.Close()
	s.writer, s.statements = nil, nil
}
