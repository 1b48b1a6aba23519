package core_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

// skewed is a fleet of one whose database keeps another time than its machine.
type skewed struct{ store *store.Store }

func (s skewed) Store() *store.Store { return s.store }
func (s skewed) Wake([]string)       {}
func (s skewed) Close() error        { return s.store.Close() }

func (s skewed) Listen(context.Context, string, func(), func(context.Context) error) error {
	return nil
}

func TestAFleetKeepsTheDatabasesTime(t *testing.T) {
	for _, ahead := range []time.Duration{time.Hour, -time.Hour} {
		t.Run(ahead.String(), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			file := filepath.Join(dir, "schedules.toml")
			if err := os.WriteFile(file, []byte("[fleet]\ndatabase = 'x'\n[jobs.j]\nschedule = '* * * * * *'\ncommand = 'exit 0'\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			ended := make(chan *job.Run, 100)
			engine, err := core.Open(core.Options{
				Config: file, StateDir: filepath.Join(dir, "state"), Ended: func(r *job.Run) { ended <- r },
				Fleet: func(ctx context.Context, _ string, _ *logrus.Logger) (core.Fleet, error) {
					s, err := store.OpenSQLite(ctx, filepath.Join(dir, "shared.db"))
					if err == nil {
						s.Now = func() time.Time { return time.Now().Add(ahead) }
					}
					return skewed{s}, err
				},
			})
			if err != nil {
				t.Fatal(err)
			}
			served := make(chan error)
			go func() { served <- engine.Serve(t.Context()) }()
			defer func() {
				engine.Stop(false)
				if served, closed := <-served, engine.Close(); served != nil || closed != nil {
					t.Error(served, closed)
				}
			}()
			for successes := 0; successes < 2; {
				select {
				case r := <-ended:
					if r.Status != job.Succeeded {
						continue
					}
					successes++
					for _, at := range []time.Time{r.Slot, *r.EndedAt, r.Attempts[0].StartedAt} {
						if time.Until(at.Add(-ahead)).Abs() > 5*time.Minute {
							t.Errorf("a time of the run is %s, by the machine's clock", at)
						}
					}
				case <-time.After(time.Minute):
					t.Fatal("no slot started")
				}
			}
		})
	}
}
