// Package secret keeps a user's secrets on disk and out of what is shown.
package secret

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/text"
)

// Limits on a secret's name and value, in bytes.
const (
	MaxName = 64
	MaxSize = 64 << 10
)

// ErrNotFound is wrapped by the error for a secret that is not set.
var ErrNotFound = errors.New("is not set")

// Store is the secrets of one state folder. Each is a file of its own that is
// replaced whole, so any number of processes may use a store without a lock.
type Store struct{ dir string }

// Info is what may be shown of a secret.
type Info struct {
	Name  string    `json:"name"`
	SetAt time.Time `json:"set_at"`
}

// Open returns the store in stateDir. Nothing is created until a secret is set.
func Open(stateDir string) *Store { return &Store{dir: filepath.Join(stateDir, "secrets")} }

// CheckName says why name cannot be a secret's. The error does not repeat the
// name, which is sometimes the secret itself, put in the wrong place.
func CheckName(name string) error {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if name == "" || len(name) > MaxName || name[0] == '-' || name[0] == '.' || strings.Trim(name, alphanumeric+"._-") != "" {
		return fmt.Errorf(`a secret's name is 1 to %d letters, digits, "_", "-" and ".", and does not begin with "-" or "."; for example: slack-url`, MaxName)
	}
	return nil
}

// Set stores value exactly as it is, and returns once it is on disk.
func (s *Store) Set(name, value string) error {
	path, err := s.path(name)
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(value) == "":
		return fmt.Errorf("the value for secret %q is empty, so nothing was changed", name)
	case len(value) > MaxSize:
		return fmt.Errorf("the value for secret %q is larger than the limit of %d KiB; keep it in a file and give the job that file's path", name, MaxSize>>10)
	case strings.Contains(value, "\x00"):
		return fmt.Errorf("the value for secret %q has a NUL byte, which no environment variable can hold; store it as UTF-8 text or as base64", name)
	}
	if err := s.write(path, value); err != nil {
		return fmt.Errorf("cannot store secret %q: %w", name, err)
	}
	return nil
}

func (s *Store) write(path, value string) error {
	data, err := seal([]byte(value))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(s.dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(s.dir, ".new-")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = whileBusy(func() error { return os.Rename(f.Name(), path) })
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return err
	}
	return syncDir(s.dir)
}

// Get returns a secret's value.
func (s *Store) Get(name string) (string, error) {
	path, err := s.path(name)
	if err != nil {
		return "", err
	}
	var data []byte
	err = whileBusy(func() (err error) {
		data, err = os.ReadFile(path)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("secret %q %w%s; to set it: orchestrator secret set %s", name, ErrNotFound, s.near(name), name)
	}
	if err == nil {
		data, err = unseal(data)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read secret %q: %w; to set it again: orchestrator secret set %s", name, err, name)
	}
	return string(data), nil
}

// List returns the secrets in order of name.
func (s *Store) List() ([]Info, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the secrets: %w", err)
	}
	list := []Info{}
	for _, entry := range entries {
		name, err := hex.DecodeString(entry.Name())
		if err != nil || CheckName(string(name)) != nil {
			continue
		}
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("cannot list the secrets: %w", err)
		}
		list = append(list, Info{Name: string(name), SetAt: info.ModTime()})
	}
	slices.SortFunc(list, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}

// Remove deletes a secret.
func (s *Store) Remove(name string) error {
	path, err := s.path(name)
	if err != nil {
		return err
	}
	err = whileBusy(func() error { return os.Remove(path) })
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("secret %q %w%s; to see those that are: orchestrator secret list", name, ErrNotFound, s.near(name))
	}
	if err == nil {
		err = syncDir(s.dir)
	}
	if err != nil {
		return fmt.Errorf("cannot remove secret %q: %w", name, err)
	}
	return nil
}

// path spells the name in hexadecimal, since Windows would take "Token" for
// "token" and "nul" for a device.
func (s *Store) path(name string) (string, error) {
	return filepath.Join(s.dir, hex.EncodeToString([]byte(name))), CheckName(name)
}

// near names a secret that name may be a slip for.
func (s *Store) near(name string) string {
	list, _ := s.List()
	names := make([]string, len(list))
	for i, info := range list {
		names[i] = info.Name
	}
	if other := text.Suggest(name, names); other != "" {
		return fmt.Sprintf(" (%q is)", other)
	}
	return ""
}
