package store_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/store/storetest"
)

func TestSQLite(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Database {
		path := filepath.Join(t.TempDir(), "history.db")
		return storetest.Database{
			Open: func() (*store.Store, error) {
				s, err := store.OpenSQLite(t.Context(), path)
				if err == nil {
					t.Cleanup(func() { _ = s.Close() })
				}
				return s, err
			},
			Exec: func(statement string) error {
				db, err := sql.Open("sqlite", path)
				if err == nil {
					defer db.Close() //nolint:errcheck // The statement's error is the one that matters.
					_, err = db.Exec(statement)
				}
				return err
			},
		}
	})
}
