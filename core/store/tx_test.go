package store

import (
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlySilenceEndsATransaction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "history.db"))
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close() //nolint:errcheck // Nothing was written.
		s.dialect.Timeout = time.Minute
		for gap, want := range map[time.Duration]error{40 * time.Second: nil, 2 * time.Minute: errSilent} {
			err := s.Read(t.Context(), func(tx *Tx) error {
				tx.each("VALUES (1), (2), (3)", nil, func() { time.Sleep(gap) }, new(int))
				return nil
			})
			if !errors.Is(err, want) {
				t.Errorf("with %s between rows: %v", gap, err)
			}
		}
	})
}
