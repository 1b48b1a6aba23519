package disk

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestPrivateMakesAUsableFolderAndCanBeRepeated(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "état", "a b")
	for range 2 {
		if err := Private(dir); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, "file"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := Private(filepath.Join(dir, "file")); err == nil {
		t.Error("a file was taken for a folder")
	}
}

func TestPrivateClosesAnOpenFolderButNotASharedOne(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no mode bits")
	}
	for mode, want := range map[os.FileMode]os.FileMode{0o755: 0o700, 0o777 | os.ModeSticky: 0o777} {
		dir := t.TempDir()
		if err := os.Chmod(dir, mode); err != nil {
			t.Fatal(err)
		}
		err := Private(dir)
		info, _ := os.Stat(dir)
		if got := info.Mode().Perm(); got != want || (err == nil) != (want == 0o700) {
			t.Errorf("%v became %v with error %v, want %v", mode, got, err, want)
		}
	}
}

func TestFreeSpace(t *testing.T) {
	dir := t.TempDir()
	if free, err := FreeSpace(dir); err != nil || free <= 0 {
		t.Errorf("FreeSpace = %d, %v", free, err)
	}
	if _, err := FreeSpace(filepath.Join(dir, "missing")); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Errorf("a missing folder gave %v", err)
	}
}
