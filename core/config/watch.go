package config

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// settleTime is how long files must rest before a change is reported, so
	// that a save in several writes is one change.
	settleTime = 150 * time.Millisecond
	// pollTime bounds the delay where no events arrive, as on network shares.
	pollTime = 3 * time.Second
)

// Watch calls changed whenever one of the files has been written, replaced,
// created or removed and has come to rest. It asks for the paths again after
// each call, and returns nil when ctx ends.
//
// A file that is new to the list and was written in the last moments counts
// as changed too, since the caller read it before the watch on it began.
func Watch(ctx context.Context, paths func() []string, changed func()) error {
	w := watcher{paths: paths, changed: changed, settle: settleTime, poll: pollTime}
	// Without events, as when the user's inotify limit is reached, polling serves.
	if events, err := fsnotify.NewWatcher(); err == nil {
		defer func() { _ = events.Close() }()
		w.events = events
	}
	w.run(ctx)
	return nil
}

type watcher struct {
	paths        func() []string
	changed      func()
	settle, poll time.Duration
	events       *fsnotify.Watcher // may be nil

	// reported is how the files stood before changed was last called.
	reported stamps
	// names are the paths and their links' targets, whose events count.
	names map[string]bool
}

// stamps holds nil for a file that is absent.
type stamps map[string]os.FileInfo

func (s stamps) again() stamps {
	now := make(stamps, len(s))
	for path := range s {
		now[path], _ = os.Stat(path)
	}
	return now
}

func (s stamps) equal(other stamps) bool {
	return maps.EqualFunc(s, other, func(a, b os.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		return a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode() && os.SameFile(a, b)
	})
}

func (w *watcher) run(ctx context.Context) {
	var events <-chan fsnotify.Event
	var failures <-chan error
	if w.events != nil {
		events, failures = w.events.Events, w.events.Errors
	}
	timer := time.NewTimer(w.settle)
	defer timer.Stop()
	// written is set by an event: a stamp can miss a write within the file
	// system's granularity of time.
	written := w.follow()
	last := w.reported
	for {
		select {
		case <-ctx.Done():
			return
		case e := <-events:
			if w.names[filepath.Clean(e.Name)] && e.Op != fsnotify.Chmod {
				written = true
				timer.Reset(w.settle)
			}
		case <-failures: //nolint:errcheck // whatever was lost, comparing the stamps finds it
			timer.Reset(w.settle)
		case <-timer.C:
			now := w.reported.again()
			switch {
			case !now.equal(last):
				last = now
				timer.Reset(w.settle)
			case written || !now.equal(w.reported):
				w.reported = now
				w.changed()
				written = w.follow()
				last = w.reported
				timer.Reset(w.settle)
			default:
				timer.Reset(w.poll)
			}
		}
	}
}

// follow takes up the present list of paths, and reports whether one that is
// new to it was written just now. It watches folders, since many editors save
// by replacing the file.
func (w *watcher) follow() (fresh bool) {
	known := w.reported
	w.reported, w.names = stamps{}, map[string]bool{}
	folders := map[string]bool{}
	for _, path := range w.paths() {
		info, ok := known[path]
		if !ok {
			info, _ = os.Stat(path)
			fresh = fresh || info != nil && time.Since(info.ModTime()).Abs() < w.poll
		}
		w.reported[path] = info
		names := []string{filepath.Clean(path)}
		if target, err := filepath.EvalSymlinks(path); err == nil {
			names = append(names, target)
		}
		for _, name := range names {
			w.names[name], folders[filepath.Dir(name)] = true, true
		}
	}
	if w.events == nil {
		return fresh
	}
	// A folder that cannot be watched is still polled, so errors change nothing.
	for _, folder := range w.events.WatchList() {
		if !folders[folder] {
			_ = w.events.Remove(folder)
		}
	}
	for folder := range folders {
		_ = w.events.Add(folder)
	}
	return fresh
}
