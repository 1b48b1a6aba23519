//go:build !linux

package inbox

import (
	"path/filepath"

	"github.com/fsnotify/fsnotify"
)

func listen(dir string, notice func(name string, what change)) (*listener, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	if err := watcher.Add(dir); err != nil {
		_ = watcher.Close()
		return nil, err
	}
	l := &listener{close: watcher.Close, done: make(chan struct{})}
	go func() {
		defer close(l.done)
		for {
			select {
			case event, ok := <-watcher.Events:
				switch {
				case !ok, event.Name == dir && event.Has(fsnotify.Remove|fsnotify.Rename):
					return
				case event.Has(fsnotify.Create):
					notice(filepath.Base(event.Name), appeared)
				case event.Op != fsnotify.Chmod:
					notice(filepath.Base(event.Name), altered)
				}
			case _, ok := <-watcher.Errors:
				if !ok {
					return
				}
				notice("", overflowed)
			}
		}
	}()
	return l, nil
}
