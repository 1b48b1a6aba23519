package inbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB) *Folder {
	t.Helper()
	f := New(filepath.Join(t.TempDir(), "my tâches"))
	must(t, f.Prepare())
	return f
}

func write(t testing.TB, f *Folder, name, content string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o600))
}

func next(t testing.TB, f *Folder) string {
	t.Helper()
	name, _, err := f.Next()
	must(t, err)
	return name
}

// drain removes and returns the tasks that are ready.
func drain(t testing.TB, f *Folder) (names []string) {
	t.Helper()
	for name := next(t, f); name != ""; name = next(t, f) {
		names = append(names, name)
		must(t, os.Remove(filepath.Join(f.dir, name)))
	}
	return names
}

// settled lets the fake clock run until all that is in the folder has settled.
func settled(t testing.TB, f *Folder) {
	t.Helper()
	next(t, f)
	time.Sleep(slowSettle + gather)
}

func TestOnlyTasksAreTakenInNameOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		want := []string{"10.TXT", "2.Md", "a b;$(x).md", "é.txt"}
		for _, name := range slices.Concat(want, []string{
			"a.md.tmp", "a.tmp", ".a.md", ".#a.md", "~$a.txt", "a.md~", "#a.md#", "a.md.crdownload", "a.pdf", "md",
			"a.sync-conflict-20270101-120000-ABCDEFG.md", "a (conflicted copy 2027-01-01).md",
		}) {
			write(t, f, name, "task")
		}
		must(t, os.Mkdir(filepath.Join(f.dir, "folder.md"), 0o700))
		settled(t, f)
		if got := drain(t, f); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestAFileMustStopChanging(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		write(t, f, "empty.md", "")
		for _, content := range []string{"one", "one two", "one two three"} {
			write(t, f, "a.md", content)
			if name := next(t, f); name != "" {
				t.Fatalf("%s was ready at once", name)
			}
			time.Sleep(settle + gather)
		}
		if got := drain(t, f); !slices.Equal(got, []string{"a.md"}) {
			t.Errorf("after the short wait: %q", got)
		}
		settled(t, f)
		if name := next(t, f); name != "empty.md" {
			t.Fatalf("after the long wait: %q", name)
		}
		write(t, f, "empty.md", "late")
		if _, err := f.Claim("empty.md", "run1"); !errors.Is(err, ErrGone) {
			t.Errorf("a file that changed after Next was claimed: %v", err)
		}
	})
}

func TestAWriterThatPausesIsWaitedFor(t *testing.T) {
	if runtime.GOOS != "linux" && runtime.GOOS != "windows" {
		t.Skip("this system does not tell of writers")
	}
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		writer, err := os.Create(filepath.Join(f.dir, "a.md"))
		must(t, err)
		_, err = writer.WriteString("half")
		must(t, err)
		write(t, f, "b.md", "whole")
		settled(t, f)
		time.Sleep(time.Hour)
		if got := drain(t, f); !slices.Equal(got, []string{"b.md"}) {
			t.Errorf("while a.md is open: %q", got)
		}
		must(t, writer.Close())
		settled(t, f)
		settled(t, f)
		if name := next(t, f); name != "a.md" {
			t.Errorf("once it is closed: %q", name)
		}
	})
}

// On a share the system cannot be asked about writers, and only events tell.
func TestEventsDecideTheWait(t *testing.T) {
	for name, tc := range map[string]struct {
		events   []change
		from, to time.Duration
	}{
		"moved in":            {[]change{movedIn}, 0, 0},
		"moved in and closed": {[]change{movedIn, closed}, 0, 0},
		"appeared":            {[]change{appeared}, time.Millisecond, 50 * time.Millisecond},
		"written in place":    {[]change{appeared, altered}, slowSettle, slowSettle + gather},
		"moved in and edited": {[]change{movedIn, written, closed}, slowSettle, slowSettle + gather},
		"never closed":        {[]change{created, written}, longestPause, longestPause + 2*settle},
	} {
		if name == "never closed" && runtime.GOOS == "windows" {
			continue // Windows can always be asked
		}
		synctest.Test(t, func(t *testing.T) {
			f := open(t)
			f.watched, f.remote = true, true
			write(t, f, "a.md", "task")
			for _, event := range tc.events {
				f.notice("a.md", event)
			}
			start := time.Now()
			for next(t, f) == "" {
				time.Sleep(time.Until(f.waiting.first().deadline))
			}
			if took := time.Since(start); took < tc.from || took > tc.to {
				t.Errorf("%s: ready after %v, want %v to %v", name, took, tc.from, tc.to)
			}
		})
	}
}

func TestFilesWrittenTogetherStartInNameOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		for _, name := range []string{"c.md", "b.md", "a.md"} {
			write(t, f, name, "task")
			f.notice(name, closed)
			time.Sleep(20 * time.Millisecond)
		}
		for next(t, f) == "" {
			time.Sleep(10 * time.Millisecond)
		}
		if got := drain(t, f); !slices.Equal(got, []string{"a.md", "b.md", "c.md"}) {
			t.Errorf("got %q", got)
		}
	})
}

func TestDrainingDoesNotListTheFolderForEachTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		for i := range 500 {
			write(t, f, fmt.Sprintf("%05d.md", i), "task")
		}
		settled(t, f)
		write(t, f, "unseen.md", "task")
		for range 500 {
			must(t, os.Remove(filepath.Join(f.dir, next(t, f))))
		}
		if f.entries["unseen.md"] != nil {
			t.Error("the folder was listed while tasks were waiting")
		}
	})
}

// watch starts Watch. The function returned waits to be woken for a task, and removes it.
func watch(t testing.TB, f *Folder) func() (name, content string) {
	ctx, cancel := context.WithCancel(context.Background())
	woken, done := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(done)
		f.Watch(ctx, func() {
			select {
			case woken <- struct{}{}:
			default:
			}
		})
	}()
	t.Cleanup(func() { cancel(); <-done })
	return func() (string, string) {
		t.Helper()
		for limit := time.After(time.Minute); ; {
			select {
			case <-woken:
			case <-limit:
				t.Fatal("never woken for a task")
			}
			if name := next(t, f); name != "" {
				content, err := Task{Path: filepath.Join(f.dir, name)}.Read()
				must(t, err)
				must(t, os.Remove(filepath.Join(f.dir, name)))
				return name, content
			}
		}
	}
}

func moveIn(t testing.TB, f *Folder, name string) {
	t.Helper()
	write(t, f, "new.tmp", "moved")
	must(t, os.Rename(filepath.Join(f.dir, "new.tmp"), filepath.Join(f.dir, name)))
}

func TestWatch(t *testing.T) {
	t.Parallel()
	f := open(t)
	write(t, f, "before.md", "first")
	take := watch(t, f)
	expect := func(wantName, wantContent string) {
		t.Helper()
		if name, content := take(); name != wantName || content != wantContent {
			t.Fatalf("got %s with %q, want %s with %q", name, content, wantName, wantContent)
		}
	}
	expect("before.md", "first")

	// A file that is moved in passes one that is still being written.
	writer, err := os.Create(filepath.Join(f.dir, "a.md"))
	must(t, err)
	fmt.Fprint(writer, "one ")
	moveIn(t, f, "b.md")
	expect("b.md", "moved")
	fmt.Fprint(writer, "two")
	must(t, writer.Close())
	expect("a.md", "one two")

	for _, remove := range []func(string) error{os.RemoveAll, func(dir string) error { return os.Rename(dir, dir+".old") }} {
		must(t, remove(f.dir))
		if name := next(t, f); name != "" {
			t.Fatalf("a missing folder has %s", name)
		}
		// Windows keeps the name until the watch on it has been given up.
		for limit := time.Now().Add(time.Minute); os.Mkdir(f.dir, 0o700) != nil; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(limit) {
				t.Fatal("the folder cannot be made again")
			}
		}
		moveIn(t, f, "again.md")
		expect("again.md", "moved")
	}
}

func BenchmarkPickUp(b *testing.B) {
	f := open(b)
	take := watch(b, f)
	moveIn(b, f, "first.md")
	take()
	for i := 0; b.Loop(); i++ {
		moveIn(b, f, fmt.Sprint(i, ".md"))
		take()
	}
}
