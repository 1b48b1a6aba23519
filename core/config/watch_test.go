package config

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsnotify/fsnotify"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

// start runs w until the test ends.
func start(t *testing.T, w *watcher) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() { w.run(ctx); close(done) }()
	t.Cleanup(func() { cancel(); <-done })
}

// The poll is too slow to help here: only events can pass.
func TestWatchSeesEveryWayOfSaving(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	path := filepath.Join(dir, Name)
	save(t, path, "start")
	events, err := fsnotify.NewWatcher()
	must(t, err)
	t.Cleanup(func() { _ = events.Close() })
	var latest atomic.Value
	seen := make(chan struct{}, 1)
	start(t, &watcher{settle: 10 * time.Millisecond, poll: time.Hour, events: events,
		paths: func() []string { return []string{path} },
		changed: func() {
			data, _ := os.ReadFile(path)
			latest.Store(string(data))
			select {
			case seen <- struct{}{}:
			default:
			}
		},
	})
	await := func(want string) {
		t.Helper()
		for latest.Load() != want {
			select {
			case <-seen:
			case <-time.After(30 * time.Second):
				t.Fatalf("%q was not seen", want)
			}
		}
	}
	await("start")
	save(t, path, "in place")
	await("in place")
	save(t, path+".tmp", "renamed over")
	must(t, os.Rename(path+".tmp", path))
	await("renamed over")
	must(t, os.Rename(path, path+"~"))
	await("")
	save(t, path, "created anew")
	await("created anew")
	if runtime.GOOS == "windows" {
		return
	}
	target := filepath.Join(elsewhere, "real.toml")
	save(t, target, "linked")
	must(t, os.Symlink(target, path+".tmp"))
	must(t, os.Rename(path+".tmp", path))
	await("linked")
	save(t, target, "behind the link")
	await("behind the link")
}

func TestWatchPollsAndWaitsForRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, prompt := filepath.Join(t.TempDir(), Name), filepath.Join(t.TempDir(), "p.md")
		save(t, path, "")
		var changes atomic.Int32
		start(t, &watcher{settle: settleTime, poll: pollTime, changed: func() { changes.Add(1) }, paths: func() []string {
			return []string{path, prompt}[:min(1+changes.Load(), 2)]
		}})
		expect := func(after time.Duration, want int32) {
			t.Helper()
			time.Sleep(after)
			synctest.Wait()
			if got := changes.Load(); got != want {
				t.Fatalf("%d changes, want %d", got, want)
			}
		}
		expect(time.Minute, 0)
		for text := "x"; len(text) < 50; text += "x" {
			save(t, path, text)
			expect(settleTime-time.Millisecond, 0)
		}
		expect(time.Minute, 1)
		save(t, prompt, "named since the last change")
		expect(pollTime+2*settleTime, 2)
	})
}

func TestWatchEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	path := filepath.Join(t.TempDir(), Name)
	must(t, Watch(ctx, func() []string { save(t, path, "just written"); return []string{path} }, cancel))
}
