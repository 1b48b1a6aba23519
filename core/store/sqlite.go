package store

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // The driver.
)

// OpenSQLite opens the database at an absolute path, creating it if need be.
func OpenSQLite(ctx context.Context, path string) (*Store, error) {
	// Processes that start together must not both create the schema.
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	defer lock.Close() //nolint:errcheck // Exiting releases it too.

	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: url.Values{"_pragma": {
		"busy_timeout(10000)", "journal_mode(WAL)", "synchronous(FULL)", "journal_size_limit(16777216)",
	}}.Encode()}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetConnMaxIdleTime(time.Minute)
	s, err := New(ctx, db, Dialect{
		Name: "sqlite3",
		Types: []string{
			"{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT", "{blob}", "BLOB", "{clustered}", "WITHOUT ROWID", "{random}", "hex(randomblob(16))",
		},
		Begin:   "BEGIN IMMEDIATE",
		Tables:  "SELECT count(*) FROM sqlite_schema WHERE name = ?",
		Prepare: true,
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}
