//go:build unix

package secret

import (
	"os"
)

// The file's mode is the protection: a keyring is locked when nobody is logged in.
func seal(value []byte) ([]byte, error)  { return value, nil }
func unseal(data []byte) ([]byte, error) { return data, nil }

func whileBusy(do func() error) error { return do() }

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}
