package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Tx is a transaction. Its first failure sticks: later calls do nothing and
// return zero values, and Read or Write rolls back and returns that error. So
// the rules built on it need not check each call.
type Tx struct {
	// Now is when the transaction began, to the millisecond.
	Now time.Time

	store *Store
	conn  interface {
		PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
	// statements is nil unless they are to be kept.
	statements map[string]*sql.Stmt
	err        error

	ctx context.Context
	// silence ends ctx, and is put off by every statement and row.
	silence *time.Timer
	// nodes and started are read once.
	nodes   []*Node
	started int64
}

var errSilent = errors.New("it did not answer in time")

func (s *Store) newTx(ctx context.Context) (tx *Tx, done func()) {
	tx = &Tx{store: s, ctx: ctx}
	if s.dialect.Timeout == 0 {
		return tx, func() {}
	}
	var cancel context.CancelCauseFunc
	tx.ctx, cancel = context.WithCancelCause(ctx)
	tx.silence = time.AfterFunc(s.dialect.Timeout, func() { cancel(errSilent) })
	return tx, func() {
		tx.silence.Stop()
		cancel(nil)
	}
}

func (tx *Tx) heard() {
	if tx.silence != nil {
		tx.silence.Reset(tx.store.dialect.Timeout)
	}
}

// Err is the failure that has stuck, for a caller that acts on what it read before the transaction ends.
func (tx *Tx) Err() error { return tx.err }

// run prefers the database's error, since fn may have been misled by it.
func (tx *Tx) run(fn func(*Tx) error) error {
	err := fn(tx)
	if tx.err != nil {
		return tx.err
	}
	return err
}

func (tx *Tx) readClock() {
	now := tx.store.Now().UnixMilli()
	if query := tx.store.dialect.Clock; query != "" {
		tx.get(query, nil, &now)
	}
	tx.Now = time.UnixMilli(now)
}

func (tx *Tx) check(err error) bool {
	if err != nil && tx.err == nil {
		// Whoever asked did not give up, and must not be told so.
		if errors.Is(context.Cause(tx.ctx), errSilent) {
			err = errSilent
		}
		tx.err = fmt.Errorf("database: %w", err)
	}
	return tx.err == nil
}

// prepare returns the query as the driver takes it, and its statement if those are kept.
func (tx *Tx) prepare(query string, parameters args) (string, *sql.Stmt) {
	dialect := &tx.store.dialect
	if tx.heard(); dialect.StrictText {
		escape(parameters)
	}
	if dialect.Rebind != nil {
		query = dialect.Rebind(query)
	}
	if tx.err == nil && tx.statements != nil && tx.statements[query] == nil {
		if statement, err := tx.conn.PrepareContext(tx.ctx, query); tx.check(err) {
			tx.statements[query] = statement
		}
	}
	return query, tx.statements[query]
}

// escaped begins a string that is stored in Go's quotes, as a file's name may have to be.
const escaped = "\x01"

func escape(parameters args) {
	for i, parameter := range parameters {
		s, ok := parameter.(string)
		if null, nullable := parameter.(sql.NullString); nullable {
			s, ok = null.String, true
		}
		if ok && (strings.HasPrefix(s, escaped) || strings.Contains(s, "\x00") || !utf8.ValidString(s)) {
			parameters[i] = escaped + strconv.Quote(s)
		}
	}
}

func unescape(columns []any) {
	for _, column := range columns {
		s, ok := column.(*string)
		if null, nullable := column.(*sql.NullString); nullable {
			s, ok = &null.String, true
		}
		if ok && strings.HasPrefix(*s, escaped) {
			*s, _ = strconv.Unquote((*s)[len(escaped):]) // escape quoted it.
		}
	}
}

// exec reports whether the statement changed any row.
func (tx *Tx) exec(query string, args ...any) bool {
	var result sql.Result
	var err error
	switch query, statement := tx.prepare(query, args); {
	case tx.err != nil:
	case statement != nil:
		result, err = statement.ExecContext(tx.ctx, args...)
	default:
		result, err = tx.conn.ExecContext(tx.ctx, query, args...)
	}
	if !tx.check(err) {
		return false
	}
	changed, err := result.RowsAffected()
	return tx.check(err) && changed > 0
}

type args = []any

// each scans every row into columns and then calls row.
func (tx *Tx) each(query string, parameters args, row func(), columns ...any) {
	var rows *sql.Rows
	var err error
	switch query, statement := tx.prepare(query, parameters); {
	case tx.err != nil:
	case statement != nil:
		rows, err = statement.QueryContext(tx.ctx, parameters...)
	default:
		rows, err = tx.conn.QueryContext(tx.ctx, query, parameters...)
	}
	if !tx.check(err) {
		return
	}
	defer rows.Close()
	for rows.Next() && tx.check(rows.Scan(columns...)) {
		if tx.heard(); tx.store.dialect.StrictText {
			unescape(columns)
		}
		row()
	}
	tx.check(rows.Err())
}

// get scans the only row, and reports whether there was one.
func (tx *Tx) get(query string, parameters args, columns ...any) (found bool) {
	tx.each(query, parameters, func() { found = true }, columns...)
	return found && tx.err == nil
}

func encode[T any](tx *Tx, value *T) string {
	data, err := json.Marshal(value)
	tx.check(err)
	return string(data)
}

func decode[T any](tx *Tx, data string) (value T) {
	if data != "" {
		tx.check(json.Unmarshal([]byte(data), &value))
	}
	return value
}

func millis(t *time.Time) sql.NullInt64 {
	if t == nil {
		return sql.NullInt64{}
	}
	return sql.NullInt64{Int64: t.UnixMilli(), Valid: true}
}

func instant(ms sql.NullInt64) *time.Time {
	if !ms.Valid {
		return nil
	}
	return new(time.UnixMilli(ms.Int64))
}
