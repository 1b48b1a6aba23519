package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"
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
	}
	statements map[string]*sql.Stmt
	err        error
}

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
		tx.err = fmt.Errorf("database: %w", err)
	}
	return tx.err == nil
}

func (tx *Tx) prepare(query string) *sql.Stmt {
	if tx.err != nil {
		return nil
	}
	if statement := tx.statements[query]; statement != nil {
		return statement
	}
	bound := query
	if rebind := tx.store.dialect.Rebind; rebind != nil {
		bound = rebind(query)
	}
	statement, err := tx.conn.PrepareContext(context.Background(), bound)
	if !tx.check(err) {
		return nil
	}
	tx.statements[query] = statement
	return statement
}

// exec reports whether the statement changed any row.
func (tx *Tx) exec(query string, args ...any) bool {
	statement := tx.prepare(query)
	if statement == nil {
		return false
	}
	result, err := statement.Exec(args...)
	if !tx.check(err) {
		return false
	}
	changed, err := result.RowsAffected()
	return tx.check(err) && changed > 0
}

type args = []any

// each scans every row into columns and then calls row.
func (tx *Tx) each(query string, parameters args, row func(), columns ...any) {
	statement := tx.prepare(query)
	if statement == nil {
		return
	}
	rows, err := statement.Query(parameters...)
	if !tx.check(err) {
		return
	}
	defer rows.Close()
	for rows.Next() && tx.check(rows.Scan(columns...)) {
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
