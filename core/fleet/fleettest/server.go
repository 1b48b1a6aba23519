// Package fleettest gives a test a PostgreSQL of its own, in a temporary folder
// and on a loopback port, and a network to it that can fail.
package fleettest

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Server is a running PostgreSQL. The end of the test removes it.
type Server struct {
	// URL has a password that is made up for it.
	URL, Password string

	t                 testing.TB
	bin, dir, address string
	process           *exec.Cmd
	ended             chan struct{}
}

// Slow skips a test that takes long, unless every test is to run.
func Slow(t testing.TB) {
	if t.Helper(); os.Getenv("ORCHESTRATOR_TEST_ALL") != "1" {
		t.Skip("it is slow; set ORCHESTRATOR_TEST_ALL=1")
	}
}

// Start makes and starts a server. Without Debian's PostgreSQL it skips the
// test, unless CI is to run every test.
func Start(t testing.TB) *Server {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // The pattern is sound.
	if runtime.GOOS != "linux" {
		t.Skip("the tests start PostgreSQL only on Linux")
	} else if len(found) == 0 && os.Getenv("CI") != "" && os.Getenv("ORCHESTRATOR_TEST_ALL") == "1" {
		t.Fatal("PostgreSQL is not installed: apt-get install postgresql")
	} else if len(found) == 0 {
		t.Skip("PostgreSQL is not installed")
	}
	s := &Server{t: t, bin: filepath.Dir(found[len(found)-1]), Password: rand.Text()}
	// Unlike t.TempDir, its parent can be entered by the user that the server runs as.
	dir, err := os.MkdirTemp("", "orchestrator-postgres")
	s.must(err)
	s.dir = dir
	t.Cleanup(func() {
		s.Crash()
		_ = os.RemoveAll(dir)
	})
	password := filepath.Join(dir, "password")
	s.must(os.WriteFile(password, []byte(s.Password), 0o600))
	initdb := s.command("initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--username=fleet", "--auth=scram-sha-256", "--pwfile="+password, "data")
	s.must(confine(initdb, dir, password))
	if out, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	// A port below those that connections are given stays free across a restart.
	for s.address == "" {
		if free, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 12000+mathrand.IntN(20000))); err == nil {
			s.address = free.Addr().String()
			_ = free.Close()
		}
	}
	s.URL = s.url(s.address)
	s.Resume()
	return s
}

func (s *Server) url(address string) string {
	return fmt.Sprintf("postgres://fleet:%s@%s/postgres?sslmode=disable", s.Password, address)
}

func (s *Server) must(err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, name), args...)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=/usr/bin:/bin"}
	return cmd
}

// Resume starts the server, and returns once it answers.
func (s *Server) Resume() {
	s.t.Helper()
	_, port, _ := net.SplitHostPort(s.address)
	log, err := os.Create(filepath.Join(s.dir, "log"))
	s.must(err)
	defer log.Close()
	// Recovery would otherwise flush each file of the cluster in turn.
	process := s.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "shared_buffers=64MB", "-c", "recovery_init_sync_method=syncfs")
	process.Stderr = log
	s.must(confine(process))
	started, ended := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread() // The server ends with the thread that started it.
		err := process.Start()
		if started <- err; err == nil {
			_ = process.Wait() // Its log says why.
		}
		close(ended)
	}()
	s.must(<-started)
	s.process, s.ended = process, ended
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(30 * time.Millisecond) {
		conn, err := pgx.Connect(context.Background(), s.URL)
		if err == nil {
			_ = conn.Close(context.Background())
			return
		}
		select {
		case <-ended:
		default:
			if time.Now().Before(deadline) {
				continue
			}
		}
		said, _ := os.ReadFile(log.Name())
		s.t.Fatalf("PostgreSQL did not start: %v\n%s", err, said)
	}
}

// Crash stops the server without a checkpoint, so that it must recover from its log.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Process.Signal(quit) // It may have ended already.
		<-s.ended
		s.process = nil
	}
}

// Dump returns every row of the database as text.
func (s *Server) Dump() string {
	s.t.Helper()
	dump := s.command("pg_dump", "--data-only", s.URL)
	dump.Env = append(dump.Env, "PGOPTIONS=-c bytea_output=escape")
	out, err := dump.Output()
	s.must(err)
	return string(out)
}

// Exec runs statements in the fleet's schema.
func (s *Server) Exec(statements string) {
	s.t.Helper()
	conn, err := pgx.Connect(context.Background(), s.URL+"&search_path=orchestrator")
	s.must(err)
	defer conn.Close(context.Background()) //nolint:errcheck // The work is done.
	_, err = conn.Exec(context.Background(), statements)
	s.must(err)
}
