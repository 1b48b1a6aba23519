package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// TakeStopFile reports whether the state folder has a file named stop, and
// removes it so that it does not stop the next daemon as well.
func TakeStopFile(stateDir string) bool {
	path := stopFile(stateDir)
	if !exists(path) {
		return false
	}
	// Windows removes no file that its writer, or a virus scanner, still has open.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = poll(ctx, func() (bool, error) { return remove(path) == nil, nil })
	return true
}

func stopFile(stateDir string) string { return filepath.Join(stateDir, "stop") }

// take locks path. It tries for a while, because looking at a lock holds it briefly.
func take(path string) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return lock, nil
}

func held(path string) (bool, error) {
	if !exists(path) {
		return false, nil
	}
	lock := flock.New(path)
	free, err := lock.TryRLock()
	return !free && err == nil, errors.Join(err, lock.Unlock())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// remove deletes the files that exist.
func remove(paths ...string) (err error) {
	for _, path := range paths {
		if failure := os.Remove(path); !errors.Is(failure, os.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
