package control

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAStaleSocketIsDownAndIsReplacedByAPrivateOne(t *testing.T) {
	dir := t.TempDir()
	dead, err := Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	_ = dead.(listener).Listener.Close() // As a killed daemon leaves it.
	if _, err := Dial(t.Context(), dir); !errors.Is(err, ErrDown) {
		t.Fatalf("Dial = %v, want ErrDown", err)
	}
	serve(t, dir, "second")
	expect(t, dir, "second")
	for path, want := range map[string]os.FileMode{dir: 0o700, filepath.Join(dir, socketName): 0o600} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v; want mode %v", path, info, err, want)
		}
	}
}
