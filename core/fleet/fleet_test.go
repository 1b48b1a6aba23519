package fleet_test

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"testing"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/fleet"
	"example.com/orchestrator/core/fleet/fleettest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/store/storetest"
)

func open(t *testing.T, url string) (core.Fleet, error) {
	f, err := fleet.Open(t.Context(), url, logrus.New())
	if err == nil {
		t.Cleanup(func() { _ = f.Close() })
	}
	return f, err
}

func TestPostgreSQL(t *testing.T) {
	server := fleettest.Start(t)
	storetest.Run(t, func(t *testing.T) storetest.Database {
		url := server.URL + "&search_path=s" + job.NewID()
		return storetest.Database{
			Open: func() (*store.Store, error) {
				f, err := open(t, url)
				if err != nil {
					return nil, err
				}
				return f.Store(), nil
			},
			Exec: func(statement string) error {
				db, err := sql.Open("pgx", url)
				if err == nil {
					defer db.Close() //nolint:errcheck // The statement's error is the one that matters.
					_, err = db.Exec(statement)
				}
				return err
			},
		}
	})

	t.Run("a node is woken, and one tidies", func(t *testing.T) {
		woken, tidied := make(chan string, 9), make(chan struct{}, 9)
		var last core.Fleet
		for _, node := range []string{"a", "b"} {
			f, err := open(t, server.URL)
			if err == nil {
				err = f.Listen(t.Context(), node, func() { woken <- node }, func(context.Context) error { tidied <- struct{}{}; return nil })
			}
			if last = f; err != nil {
				t.Fatal(err)
			}
		}
		last.Wake([]string{"a", "gone"})
		if node := <-woken; node != "a" {
			t.Errorf("%s was woken", node)
		}
		<-tidied
	})

	t.Run("the first write after a restart works", func(t *testing.T) {
		f, err := open(t, server.URL)
		for range 2 {
			if err == nil {
				err = f.Store().Write(func(tx *store.Tx) error { tx.Charge("j", 1); return nil })
			}
			server.Crash()
			server.Resume()
		}
		if err != nil {
			t.Fatal(err)
		}
	})

	t.Run("a refused login says so without the password", func(t *testing.T) {
		_, err := open(t, strings.Replace(server.URL, server.Password, "hunter2", 1))
		if err == nil || !strings.Contains(err.Error(), "password authentication failed") || strings.Contains(err.Error(), "hunter2") {
			t.Error(err)
		}
	})
}

func TestABadURLIsRefusedWithoutRepeatingIt(t *testing.T) {
	for _, url := range []string{" ", "hunter2", "postgres://me:hunter2%zz@127.0.0.1:1/db", "mysql://me:hunter2@127.0.0.1:1/db", "postgres://me:hunter2@127.0.0.1:1/db?search_path=a,b"} {
		if _, err := open(t, url); !errors.Is(err, core.ErrInvalid) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
