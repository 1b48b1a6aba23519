package disk

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const spares, spareSize = 64, 64 << 10

// Reserve is a folder that can still be written in when its disk is full. It
// holds spare files, which are written over rather than deleted, because
// whatever filled the disk would take the room first.
type Reserve string

func (r Reserve) spare(n int) string { return filepath.Join(string(r), fmt.Sprintf(".spare-%d", n)) }

// Fill makes the spare files that are missing.
func (r Reserve) Fill() error {
	if err := os.MkdirAll(string(r), 0o700); err != nil {
		return err
	}
	var noise []byte
	for n := range spares {
		if r.has(n) {
			continue
		}
		if noise == nil {
			noise = make([]byte, spareSize)
			rand.Read(noise) // Zeros take no room on a disk that compresses.
		}
		// By way of a draft, so that no spare is written to after someone has taken it.
		draft := r.draft()
		if err := errors.Join(os.WriteFile(draft, noise, 0o600), os.Rename(draft, r.spare(n))); err != nil {
			// Windows refuses the rename while another who is filling makes the same spare.
			if removal := os.RemoveAll(draft); !r.has(n) {
				return errors.Join(err, removal)
			}
		}
	}
	return nil
}

func (r Reserve) has(n int) bool {
	info, err := os.Stat(r.spare(n))
	return err == nil && info.Size() == spareSize
}

func (r Reserve) draft() string { return filepath.Join(string(r), ".draft"+rand.Text()) }

// Release gives up one spare file, for a writer that cannot use it in place.
func (r Reserve) Release() {
	for n := range spares {
		if os.Remove(r.spare(n)) == nil {
			return
		}
	}
}

// WriteFile is the package's WriteFile for a name in the folder. If that fails
// it uses a spare; one that is too small is given up to make room for the next.
func (r Reserve) WriteFile(name string, data []byte) error {
	path := filepath.Join(string(r), name)
	err := WriteFile(path, data)
	for n := 0; err != nil && n < spares && len(data) < spares*spareSize; n++ {
		// Of all processes that try, one gets the spare.
		if draft := r.draft(); os.Rename(r.spare(n), draft) == nil {
			err = overwrite(draft, path, data)
		}
	}
	return err
}

func overwrite(draft, path string, data []byte) error {
	f, err := os.OpenFile(draft, os.O_WRONLY, 0)
	if err == nil {
		_, err = f.Write(data)
		err = errors.Join(err, f.Truncate(int64(len(data))), f.Sync(), f.Close())
	}
	if err == nil {
		return os.Rename(draft, path)
	}
	return errors.Join(err, os.Remove(draft))
}
