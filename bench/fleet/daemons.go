package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"example.com/orchestrator/core"
	postgres "example.com/orchestrator/core/fleet"
	"example.com/orchestrator/core/job"
)

// fleet is a schema, a folder and the daemons that use them.
type fleet struct {
	ctx                 context.Context
	binary, dir, schema string
	env                 []string
	db                  *pgx.Conn
	// engine is a command line on a machine without a daemon.
	engine  *core.Engine
	daemons []*exec.Cmd
}

// with calls do with an empty fleet, and then removes it.
func with(ctx context.Context, binary, databaseURL string, do func(*fleet) error) (err error) {
	f := &fleet{ctx: ctx, binary: binary, schema: "bench_" + job.NewID()}
	address, err := url.Parse(databaseURL)
	if err != nil {
		return errors.New("the database's URL cannot be read")
	}
	query := address.Query()
	query.Set("search_path", f.schema)
	address.RawQuery = query.Encode()
	if f.db, err = pgx.Connect(ctx, databaseURL); err != nil {
		return err
	}
	f.dir, err = os.MkdirTemp("", "orchestrator-bench")
	defer func() {
		ctx, stopped := context.WithoutCancel(ctx), f.stop()
		_, dropped := f.db.Exec(ctx, "DROP SCHEMA IF EXISTS "+f.schema+" CASCADE")
		err = errors.Join(err, stopped, dropped, f.db.Close(ctx), os.RemoveAll(f.dir))
	}()
	if err != nil {
		return err
	}
	f.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.dir, "DATABASE=" + address.String()}
	return do(f)
}

func (f *fleet) configure(jobs string) error {
	path := filepath.Join(f.dir, "schedules.toml")
	err := os.WriteFile(path, []byte("keep_awake = 'never'\n"+jobs+"[fleet]\ndatabase = { env = 'DATABASE' }\n"), 0o600)
	if err == nil {
		f.engine, err = core.Open(core.Options{Config: path, StateDir: filepath.Join(f.dir, "client"), Env: f.env, Reading: true, Fleet: postgres.Open})
	}
	return err
}

// start adds a machine, and returns once it is at work.
func (f *fleet) start(args ...string) error {
	state := filepath.Join(f.dir, fmt.Sprint(len(f.daemons)))
	log, err := os.Create(state + ".log")
	if err != nil {
		return err
	}
	defer log.Close()
	daemon := exec.Command(f.binary, append(args, "--state-dir", state)...)
	daemon.Dir, daemon.Env, daemon.Stderr = f.dir, f.env, log
	if err := daemon.Start(); err != nil {
		return err
	}
	f.daemons = append(f.daemons, daemon)
	for deadline := time.Now().Add(time.Minute); err == nil; err = f.sleep(50 * time.Millisecond) {
		said, _ := os.ReadFile(log.Name())
		if strings.Contains(string(said), "Serving ") {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("a daemon did not start: %s", said)
		}
	}
	return err
}

func (f *fleet) stop() (err error) {
	for _, daemon := range f.daemons {
		if daemon.Process.Signal(os.Interrupt) != nil {
			_ = daemon.Process.Kill() // Wait says how it ended.
		}
		err = errors.Join(err, daemon.Wait())
	}
	if f.engine != nil {
		err = errors.Join(err, f.engine.Close())
	}
	f.daemons, f.engine = nil, nil
	return err
}

func (f *fleet) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-f.ctx.Done():
		return f.ctx.Err()
	}
}
