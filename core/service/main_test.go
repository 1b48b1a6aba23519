//go:build linux || windows

package service

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core/control"
	"example.com/orchestrator/core/service/servicetest"
)

func TestMain(m *testing.M) {
	servicetest.Main()
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		os.Exit(serve())
	}
	os.Exit(m.Run())
}

// report is what the test daemon says of itself.
type report struct {
	Pid       int
	Program   string
	Args, Env []string
	Console   string
}

// serve is a daemon that keeps the real one's contract and runs no jobs. Its
// configuration is an exit code to fail with, or empty.
func serve() int {
	flags := flag.NewFlagSet("serve", flag.ExitOnError)
	config, stateDir := flags.String("c", "", ""), flags.String("state-dir", "", "")
	logFile, envFile := flags.String("log-file", "", ""), flags.String("env-file", "", "")
	supervise := flags.Bool("supervise", false, "")
	_ = flags.Parse(os.Args[2:])
	if *envFile != "" && LoadEnv(*envFile) != nil {
		return 2
	}
	log := logrus.New()
	if *logFile != "" {
		log.SetOutput(LogFile(*logFile))
	}
	ctx, cancel := NotifyStop(context.Background())
	defer cancel()
	if *supervise {
		log.Info("the supervisor has " + console())
		err := Supervise(ctx, os.Args[1:], *stateDir, log)
		if exit, ok := errors.AsType[*ExitError](err); ok {
			return exit.Code
		} else if err != nil {
			panic(err)
		}
		return 0
	}
	if content, _ := os.ReadFile(*config); len(content) > 0 {
		code, _ := strconv.Atoi(string(content))
		return code
	}
	listener, err := control.Listen(*stateDir)
	if err != nil {
		panic(err)
	}
	ending := make(chan string, 2)
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			self, _ := os.Executable()
			_ = json.NewEncoder(w).Encode(report{os.Getpid(), self, os.Args[1:], os.Environ(), console()})
			if r.URL.Path == "/panic" {
				go panic("a bug in the daemon")
			}
			if r.URL.Path == "/stop" {
				time.AfterFunc(3*pollTime, func() { ending <- "asked" }) // The jobs finish.
			}
		}))
	}()
	go func() {
		if poll(ctx, func() (bool, error) { return TakeStopFile(*stateDir), nil }) == nil {
			ending <- "file"
		} else {
			ending <- "ladder"
		}
	}()
	how := <-ending
	log.Info("the daemon is stopping")
	_ = listener.Close()
	_ = os.WriteFile(filepath.Join(*stateDir, "ending"), []byte(how), 0o600)
	return 0
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if poll(ctx, func() (bool, error) { return holds(), nil }) != nil {
		t.Fatal("timed out waiting until " + what)
	}
}

// define makes a definition whose paths need quoting on both systems.
func define(t *testing.T) Definition {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "Zoë's $HOME & 100%")
	must(t, os.Mkdir(dir, 0o700))
	d, err := New(filepath.Join(dir, "schedules.toml"), filepath.Join(dir, "state"))
	must(t, errors.Join(err, os.WriteFile(d.Config, nil, 0o600)))
	return d
}

func ask(d Definition, path string) (r report, err error) {
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return control.Dial(ctx, d.StateDir) },
	}}
	response, err := client.Get("http://daemon" + path)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	return r, json.NewDecoder(response.Body).Decode(&r)
}

// daemon waits for a daemon other than the one with the given pid.
func daemon(t *testing.T, d Definition, not int) (r report) {
	t.Helper()
	eventually(t, "a new daemon answers", func() bool {
		r, _ = ask(d, "/")
		return r.Pid != 0 && r.Pid != not
	})
	return r
}

func kill(t *testing.T, pid int) {
	t.Helper()
	p, err := os.FindProcess(pid)
	must(t, err)
	must(t, p.Kill())
	_ = p.Release()
}

func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func ending(d Definition) string { return read(filepath.Join(d.StateDir, "ending")) }

func quiet() *logrus.Logger {
	log := logrus.New()
	log.SetOutput(io.Discard)
	return log
}

func problems(t *testing.T, d Definition) string {
	t.Helper()
	found, err := d.Verify(t.Context())
	must(t, err)
	return fmt.Sprint(found)
}
