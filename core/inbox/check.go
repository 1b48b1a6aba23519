package inbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Check returns why an inbox could not work. It does not make one that is missing.
func Check(dir string) error {
	if exists(filepath.Join(dir, runningDir)) {
		if err := New(dir).Prepare(); err != nil {
			return err
		}
	}
	// One that is missing will be made in the nearest folder that is not.
	nearest := dir
	for !exists(nearest) && filepath.Dir(nearest) != nearest {
		nearest = filepath.Dir(nearest)
	}
	probe, err := os.CreateTemp(nearest, ".check*.tmp")
	if err != nil {
		return fmt.Errorf("cannot write in the inbox %s: %w; choose a folder that you can write in", dir, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
