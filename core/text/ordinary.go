package text

import (
	"errors"
	"io/fs"
	"os"
)

// ReadOrdinary is ReadFile that refuses a folder, a device or a pipe, whose
// opening could wait for ever. Windows calls OneDrive's files irregular, so those pass.
func ReadOrdinary(path string, limit int64) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().Type()&^fs.ModeIrregular != 0 {
		return "", errors.New("this is not an ordinary file; name a text file")
	}
	return ReadFile(path, limit)
}
