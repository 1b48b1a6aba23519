// Package disk makes private folders and measures the room left in them.
package disk

import (
	"fmt"
	"os"
)

// Private makes dir if it is missing, and closes it to other users.
func Private(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := restrict(dir); err != nil {
		return fmt.Errorf("cannot make %s private: %w; choose a folder of your own", dir, err)
	}
	return nil
}

// FreeSpace returns the bytes that this user may still write on dir's volume.
func FreeSpace(dir string) (int64, error) {
	free, err := available(dir)
	if err != nil {
		return 0, fmt.Errorf("cannot measure the free space in %s: %w", dir, err)
	}
	return free, nil
}
