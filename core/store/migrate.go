package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/pressly/goose/v3"
)

// A migration's version is its place in name order. A released one is never edited.
//
//go:embed migrations/*.sql
var migrations embed.FS

func (s *Store) migrate(ctx context.Context) error {
	names, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	// Asking first keeps goose out of every command's start-up, and leaves a
	// newer database untouched.
	var tables, version int
	err = s.Read(ctx, func(tx *Tx) error {
		if tx.get(s.dialect.Tables, args{goose.DefaultTablename}, &tables); tables > 0 {
			tx.get("SELECT coalesce(max(version_id), 0) FROM "+goose.DefaultTablename, nil, &version)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case version > len(names):
		return fmt.Errorf("the history has format %d and this orchestrator reads up to %d; upgrade orchestrator", version, len(names))
	case version == len(names):
		return nil
	}

	if exclude := s.dialect.Exclude; exclude != nil {
		release, err := exclude(ctx)
		if err != nil {
			return fmt.Errorf("migrating the database: %w", err)
		}
		defer release()
	}
	types := strings.NewReplacer(s.dialect.Types...)
	var all []*goose.Migration
	for i, name := range names {
		all = append(all, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			script, err := migrations.ReadFile(name)
			if err == nil {
				_, err = tx.ExecContext(ctx, types.Replace(string(script)))
			}
			return err
		}}, nil))
	}
	provider, err := goose.NewProvider(goose.Dialect(s.dialect.Name), s.db, nil,
		goose.WithGoMigrations(all...), goose.WithDisableGlobalRegistry(true))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	if err != nil {
		return fmt.Errorf("migrating the database: %w", err)
	}
	return nil
}
