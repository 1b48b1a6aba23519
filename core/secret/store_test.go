package secret

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

func set(t *testing.T, s *Store, name, value string) {
	t.Helper()
	if err := s.Set(name, value); err != nil {
		t.Fatal(err)
	}
}

func TestSetGetListRemove(t *testing.T) {
	s := Open(filepath.Join(t.TempDir(), "new"))
	if list, err := s.List(); err != nil || len(list) != 0 {
		t.Fatalf("a new store lists %v, %v", list, err)
	}
	values := map[string]string{"token": " two\r\nlines é\n", "TOKEN": "other", "nul": "x", "end.": strings.Repeat("k", MaxSize)}
	for name, value := range values {
		set(t, s, name, "old")
		set(t, s, name, value)
	}
	for name, want := range values {
		if got, err := s.Get(name); err != nil || got != want {
			t.Errorf("%s is %.20q, %v", name, got, err)
		}
	}
	if err := errors.Join(s.Remove("nul"), os.WriteFile(filepath.Join(s.dir, ".new-1"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	list, err := s.List()
	if err != nil || !slices.EqualFunc(list, []string{"TOKEN", "end.", "token"}, func(i Info, name string) bool { return i.Name == name && !i.SetAt.IsZero() }) {
		t.Errorf("listed %v, %v", list, err)
	}
	if err := s.Remove("nul"); !errors.Is(err, ErrNotFound) {
		t.Errorf("removing twice: %v", err)
	}
}

func TestMissingSecretSaysHowToSetIt(t *testing.T) {
	s := Open(t.TempDir())
	set(t, s, "slack-url", "value")
	_, err := s.Get("slack_url")
	want := `secret "slack_url" is not set ("slack-url" is); to set it: orchestrator secret set slack_url`
	if !errors.Is(err, ErrNotFound) || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	s := Open(t.TempDir())
	for _, name := range []string{"", "../up", `a\b`, "a b", "-a", ".a", "é", "key=hunter2", strings.Repeat("a", MaxName+1)} {
		_, getErr := s.Get(name)
		for _, err := range []error{s.Set(name, "value"), getErr, s.Remove(name)} {
			if err == nil || !strings.Contains(err.Error(), "a secret's name is") || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("name %q: %v", name, err)
			}
		}
	}
	set(t, s, "key", "kept")
	for value, want := range map[string]string{"": "empty", " \n": "empty", "a\x00b": "NUL", strings.Repeat("a", MaxSize+1): "64 KiB"} {
		if err := s.Set("key", value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("value %.9q: %v", value, err)
		}
	}
	if got, err := s.Get("key"); got != "kept" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOnlyTheUserCanRead(t *testing.T) {
	s := Open(t.TempDir())
	if err := os.Mkdir(s.dir, 0o755); err != nil {
		t.Fatal(err)
	}
	set(t, s, "key", "hunter2")
	path, _ := s.path("key")
	if runtime.GOOS != "windows" {
		for _, p := range []string{s.dir, path} {
			if info, err := os.Stat(p); err != nil || info.Mode()&0o077 != 0 {
				t.Errorf("%s: %v, %v", p, info, err)
			}
		}
		return
	}
	data, err := os.ReadFile(path)
	if err != nil || bytes.Contains(data, []byte("hunter2")) {
		t.Fatalf("the file holds %q, %v", data, err)
	}
	for _, damaged := range [][]byte{nil, []byte("rubbish")} {
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := s.Get("key"); err == nil || !strings.Contains(err.Error(), "orchestrator secret set key") {
			t.Errorf("a damaged file gives %v", err)
		}
	}
}

func TestConcurrentWritersNeverShowHalfAValue(t *testing.T) {
	dir := t.TempDir()
	var group sync.WaitGroup
	for _, letter := range []string{"a", "b", "c", "d"} {
		group.Go(func() {
			s := Open(dir)
			for range 10 {
				setErr := errors.Join(s.Set("shared", strings.Repeat(letter, 9000)), s.Set(letter, "own"))
				got, err := s.Get("shared")
				if err := errors.Join(setErr, err); err != nil || len(got) != 9000 || strings.Trim(got, got[:1]) != "" {
					t.Errorf("got %d bytes, %v", len(got), err)
				}
			}
		})
	}
	group.Wait()
	if files, err := os.ReadDir(Open(dir).dir); len(files) != 5 {
		t.Errorf("the folder holds %v, %v", files, err)
	}
}
