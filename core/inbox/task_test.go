package inbox

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"example.com/orchestrator/core/job"
)

func claim(t testing.TB, f *Folder, name, content, runID string) Task {
	t.Helper()
	write(t, f, name, content)
	task, err := f.Claim(name, runID)
	must(t, err)
	return task
}

func ended(task Task, status job.Status, answer string) *job.Run {
	return &job.Run{ID: task.RunID, Task: task.Name, Verdict: job.Verdict{Status: status}, Result: answer}
}

// tree returns every file's content, and for a record the id of its run.
func tree(t testing.TB, f *Folder) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(f.dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(f.dir, path))
		files[path] = string(content)
		if strings.HasSuffix(path, ".json") {
			var run struct{ ID string }
			err = json.Unmarshal(content, &run)
			files[path] = run.ID
		}
		return err
	}))
	return files
}

func expectTree(t *testing.T, f *Folder, want map[string]string) {
	t.Helper()
	if got := tree(t, f); !maps.Equal(got, want) {
		t.Errorf("the inbox holds\n%q, want\n%q", got, want)
	}
	if left, err := os.ReadDir(filepath.Join(f.dir, runningDir)); len(left) > 0 || err != nil {
		t.Errorf(".running holds %v, %v", left, err)
	}
}

func TestANameUsedAgainOverwritesNothing(t *testing.T) {
	f := open(t)
	for i, tc := range []struct {
		name, answer string
		status       job.Status
	}{{"a.md", "yes", job.Succeeded}, {"a.md", "yes", job.Succeeded}, {"a.md", "", job.Failed}, {"a.txt", "no", job.Canceled}} {
		task := claim(t, f, tc.name, fmt.Sprint("task", i), fmt.Sprint("r", i))
		for range 2 {
			must(t, f.File(task, ended(task, tc.status, tc.answer)))
		}
	}
	expectTree(t, f, map[string]string{
		"done/a.md": "task0", "outbox/a.md": "yes", "outbox/a.json": "r0",
		"done/a.r1.md": "task1", "outbox/a.r1.md": "yes", "outbox/a.r1.json": "r1",
		"failed/a.r2.md": "task2", "outbox/a.r2.json": "r2",
		"failed/a.r3.txt": "task3", "outbox/a.r3.txt": "no", "outbox/a.r3.json": "r3",
	})
}

func TestFilingFinishesWhatACrashLeft(t *testing.T) {
	left := [][2]string{{"outbox/.r1.tmp", "an"}, {"outbox/a.md", "answer"}, {"outbox/a.json", "{\n  \"id\": \"r1\",\"job\":\"\"}"}}
	for n := range len(left) + 1 {
		f := open(t)
		claim(t, f, "a.md", "task", "r1")
		must(t, os.Mkdir(filepath.Join(f.dir, runningDir, "cut-before-the-move"), 0o700))
		for _, file := range left[:n] {
			write(t, f, file[0], file[1])
		}
		tasks, err := f.Claimed()
		if err != nil || !slices.Equal(tasks, []Task{f.task("a.md", "r1")}) {
			t.Fatalf("claimed: %v, %v", tasks, err)
		}
		must(t, f.File(tasks[0], ended(tasks[0], job.Succeeded, "answer")))
		expectTree(t, f, map[string]string{"done/a.md": "task", "outbox/a.md": "answer", "outbox/a.json": "r1"})
	}
}

func TestTheAnswerSurvivesTheFolderBeingDeleted(t *testing.T) {
	f := open(t)
	task := claim(t, f, "a.md", "task", "r1")
	must(t, os.RemoveAll(f.dir))
	run := ended(task, job.Succeeded, "")
	run.Output = json.RawMessage(`{"ok":true}`)
	must(t, f.File(task, run))
	expectTree(t, f, map[string]string{"outbox/a.md": `{"ok":true}`, "outbox/a.json": "r1"})
}

func TestTheLongestName(t *testing.T) {
	f := open(t)
	task := claim(t, f, "x"+strings.Repeat("é", 125)+".txt", "task", "r1")
	must(t, f.File(task, ended(task, job.Succeeded, "answer")))
	short := "x" + strings.Repeat("é", 99) + ".r1"
	expectTree(t, f, map[string]string{"done/" + short + ".txt": "task", "outbox/" + short + ".txt": "answer", "outbox/" + short + ".json": "r1"})
}

func TestRelease(t *testing.T) {
	f := open(t)
	first, second := claim(t, f, "a.md", "first", "r1"), claim(t, f, "a.md", "second", "r2")
	for _, task := range []Task{first, second, first} {
		must(t, f.Release(task))
	}
	expectTree(t, f, map[string]string{"a.md": "first", "a.r2.md": "second"})
	if got := drain(t, f); len(got) != 2 {
		t.Errorf("ready again: %q", got)
	}
}

func TestOneOfManyClaimsSucceeds(t *testing.T) {
	f := open(t)
	write(t, f, "a.md", "task")
	var wins atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		rival := New(f.dir)
		must(t, rival.Prepare())
		group.Go(func() {
			if _, err := rival.Claim("a.md", job.NewID()); err == nil {
				wins.Add(1)
			} else if !errors.Is(err, ErrGone) {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if tasks, err := f.Claimed(); wins.Load() != 1 || len(tasks) != 1 {
		t.Errorf("%d claims succeeded and left %v, %v", wins.Load(), tasks, err)
	}
	for _, bad := range [][2]string{{"../a.md", "r1"}, {"a.md", "../r1"}, {"a.md", ""}, {"done", "r1"}} {
		if _, err := f.Claim(bad[0], bad[1]); err == nil || errors.Is(err, ErrGone) {
			t.Errorf("claiming %q gave %v", bad, err)
		}
	}
}

func TestRead(t *testing.T) {
	f := open(t)
	for _, saved := range []string{"é\n", "\ufeffé\r\n", "caf\xe9\x00"} {
		if got, err := claim(t, f, "a.md", saved, job.NewID()).Read(); got != saved || err != nil {
			t.Errorf("%q was read as %q, %v", saved, got, err)
		}
	}
	if _, err := claim(t, f, "a.md", strings.Repeat("x", MaxSize+1), job.NewID()).Read(); err == nil || !strings.Contains(err.Error(), "limit of 8.0 MiB") {
		t.Errorf("a task over the limit gave %v", err)
	}
}

func TestListingClaimsSparesOneThatIsBeingMade(t *testing.T) {
	f := open(t)
	var lister sync.WaitGroup
	var done atomic.Bool
	defer lister.Wait()
	defer done.Store(true)
	lister.Go(func() {
		for !done.Load() {
			_, _ = f.Claimed()
		}
	})
	for range 50 {
		name, err := f.Drop("", "task")
		must(t, err)
		task, err := f.Claim(name, job.NewID())
		must(t, err)
		must(t, os.Remove(task.Path))
	}
}

func TestDrop(t *testing.T) {
	f := open(t)
	must(t, os.RemoveAll(f.dir))
	var names []string
	for _, tc := range [][2]string{
		{"z.md", "-z.md"}, {"z.md", "-z.md"}, {"", "-task.md"}, {"../notes/Fix it?.TXT", "-Fix-it.TXT"}, {".x.tmp", "-x-tmp.md"},
		{"conflicted copy.md", "-conflicted-copy.md"}, {strings.Repeat("語", 200), "語.md"},
	} {
		name, err := f.Drop(tc[0], tc[0])
		if err != nil || !strings.HasSuffix(name, tc[1]) || !utf8.ValidString(name) || tree(t, f)[name] != tc[0] {
			t.Fatalf("%q became %q, %v", tc[0], name, err)
		}
		names = append(names, name)
	}
	if _, err := f.Drop("", strings.Repeat("x", MaxSize+1)); err == nil {
		t.Error("a task over the limit was queued")
	}
	if got := drain(t, f); !slices.Equal(got, names) {
		t.Errorf("got %q, want %q", got, names)
	}
	expectTree(t, f, map[string]string{})
}

// work empties an inbox as the engine would, and prints each task as it starts it.
func work(t *testing.T, dir string) {
	f := New(dir)
	must(t, f.Prepare())
	cut, err := f.Claimed()
	must(t, err)
	for _, task := range cut {
		must(t, f.File(task, ended(task, job.Failed, "answer")))
	}
	for next(t, f) != "" || f.waiting.Len() > 0 {
		name := next(t, f)
		if name == "" {
			time.Sleep(gather)
			continue
		}
		task, err := f.Claim(name, job.NewID())
		must(t, err)
		fmt.Println("started", name)
		must(t, f.File(task, ended(task, job.Succeeded, "answer")))
	}
}

func TestKilledAgainAndAgain(t *testing.T) {
	const variable, tasks = "INBOX_TEST_WORK", 150
	if dir := os.Getenv(variable); dir != "" {
		work(t, dir)
		return
	}
	t.Parallel()
	f := open(t)
	for i := range tasks {
		write(t, f, fmt.Sprint(i, ".md"), "task")
	}
	self, err := os.Executable()
	must(t, err)
	random, started := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	const kills = 25
	for round := range kills + 1 {
		worker := exec.Command(self, "-test.run=^"+t.Name()+"$")
		worker.Env = append(os.Environ(), variable+"="+f.dir)
		output, err := worker.StdoutPipe()
		must(t, err)
		must(t, worker.Start())
		for lines := bufio.NewScanner(output); lines.Scan(); {
			name, ok := strings.CutPrefix(lines.Text(), "started ")
			if !ok {
				t.Log(lines.Text())
				continue
			}
			if started[name] {
				t.Errorf("%s started twice", name)
			}
			started[name] = true
			if round < kills {
				time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
				_ = worker.Process.Kill()
			}
		}
		if err := worker.Wait(); round == kills {
			must(t, err)
		}
	}
	files := tree(t, f)
	for i := range tasks {
		name := fmt.Sprint(i, ".md")
		if files["done/"+name]+files["failed/"+name] != "task" || files["outbox/"+name] != "answer" || files["outbox/"+stem(name)+".json"] == "" {
			t.Errorf("%s is not filed once with its answer and record", name)
		}
	}
	if len(files) != 3*tasks {
		t.Errorf("%d files, want %d", len(files), 3*tasks)
	}
}

func BenchmarkDrain(b *testing.B) {
	f := open(b)
	for i := range b.N {
		write(b, f, fmt.Sprintf("%07d.md", i), "task")
	}
	time.Sleep(settle + gather)
	b.ResetTimer()
	for range b.N {
		task, err := f.Claim(next(b, f), job.NewID())
		must(b, err)
		must(b, f.File(task, ended(task, job.Succeeded, "answer")))
	}
}
