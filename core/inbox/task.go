package inbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/orchestrator/core/text"
)

// MaxSize is the largest task, in bytes.
const MaxSize = 8 << 20

// ErrGone means that a task was removed, or began to change again, before it
// could be claimed. Ask Next for another.
var ErrGone = errors.New("the task is no longer there to take")

// Task is a claimed file. It lies in .running/RunID under its own name.
type Task struct{ Name, RunID, Path string }

func (f *Folder) task(name, runID string) Task {
	return Task{Name: name, RunID: runID, Path: filepath.Join(f.dir, runningDir, runID, name)}
}

// Claim moves a task out of the inbox for a run. Of all who try, one succeeds,
// and the move is on disk when Claim returns. After any error Next passes over
// the task for a while, so that one bad file does not stop the rest.
func (f *Folder) Claim(name, runID string) (Task, error) {
	if !isTask(name) || !isName(runID) {
		return Task{}, fmt.Errorf("cannot claim %q for run %q: not the names of a task and a run", name, runID)
	}
	f.mu.Lock()
	e := f.entries[name]
	ready := e == nil || f.confirm(e)
	if ready {
		f.forget(name)
	}
	f.mu.Unlock()
	if !ready {
		return Task{}, ErrGone
	}

	t := f.task(name, runID)
	err := f.take(filepath.Join(f.dir, name), t)
	if err == nil {
		return t, nil
	}
	_ = os.Remove(filepath.Dir(t.Path)) // fails, rightly, unless it is empty

	f.mu.Lock()
	defer f.mu.Unlock()
	f.note(name, altered)
	if errors.Is(err, fs.ErrNotExist) {
		return Task{}, ErrGone
	}
	if e := f.entries[name]; e != nil {
		f.hold(e, time.Minute)
	}
	return Task{}, fmt.Errorf("cannot claim task %q: %w", name, err)
}

func (f *Folder) take(waiting string, t Task) error {
	if err := f.Prepare(); err != nil {
		return err
	}
	f.claiming.Lock()
	defer f.claiming.Unlock()
	home := filepath.Dir(t.Path)
	if err := os.Mkdir(home, 0o777); err != nil {
		return err
	}
	if err := move(waiting, t.Path); err != nil {
		return err
	}
	// Were the move undone by a power cut, the task would start twice.
	if err := syncDirs(home, filepath.Dir(home), filepath.Dir(waiting)); err != nil {
		return errors.Join(err, move(t.Path, waiting))
	}
	return nil
}

// Claimed returns the tasks that are claimed and not yet filed or released, and
// clears away what a crash left of claims that hold no task.
func (f *Folder) Claimed() ([]Task, error) {
	f.claiming.Lock()
	defer f.claiming.Unlock()
	running := filepath.Join(f.dir, runningDir)
	runs, err := os.ReadDir(running)
	if err != nil {
		return nil, ignore(err, fs.ErrNotExist)
	}
	var tasks []Task
	for _, run := range runs {
		home := filepath.Join(running, run.Name())
		if !run.IsDir() || os.Remove(home) == nil {
			continue
		}
		files, err := os.ReadDir(home)
		if ignore(err, fs.ErrNotExist) != nil {
			return nil, err
		}
		for _, file := range files {
			if isTask(file.Name()) {
				tasks = append(tasks, f.task(file.Name(), run.Name()))
			}
		}
	}
	return tasks, nil
}

// Release puts back a task that never started. If its name has been taken
// meanwhile, it returns with the run's id in its name. It can be repeated.
func (f *Folder) Release(t Task) error {
	name, err := t.leave(f.dir, t.Name)
	if err != nil {
		return fmt.Errorf("cannot put back task %q: %w", t.Name, err)
	}
	f.notice(name, movedIn)
	return nil
}

// leave moves the task from .running into dir, and returns its name there, or
// "" if it had left already.
func (t Task) leave(dir, name string) (string, error) {
	err := move(t.Path, filepath.Join(dir, name))
	if errors.Is(err, fs.ErrExist) {
		name = t.tagged()
		err = move(t.Path, filepath.Join(dir, name))
	}
	if err != nil {
		if exists(t.Path) || !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		name = ""
	}
	_ = os.Remove(filepath.Dir(t.Path)) // Claimed clears it otherwise
	return name, nil
}

// Read returns the task's bytes. It refuses a file over MaxSize, and anything
// but an ordinary file: a link could name any of the user's.
func (t Task) Read() (content string, err error) {
	file, err := openOrdinary(t.Path)
	if err == nil {
		defer file.Close()
		content, err = ReadAll(file)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read task %q: %w", t.Name, err)
	}
	return content, nil
}

// ReadAll reads a task as it is, and refuses it at once when it is over MaxSize.
func ReadAll(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if len(data) > MaxSize {
		return "", tooLarge()
	}
	return string(data), err
}

func tooLarge() error {
	return fmt.Errorf("%w of %s; put the data in a file and name that in the task", text.ErrTooLarge, humanize.IBytes(MaxSize))
}

var errNotOrdinary = errors.New("it is a link or a special file; put a copy of the text in the inbox instead")

func openOrdinary(path string) (*os.File, error) {
	named, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !ordinary(named) {
		return nil, errNotOrdinary
	}
	// It may be swapped for a link or a pipe between the look and the opening.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(named, opened) {
		file.Close()
		return nil, errNotOrdinary
	}
	return file, nil
}

// ordinary allows irregular files, which is what Go calls OneDrive's.
func ordinary(info fs.FileInfo) bool { return info.Mode().Type()&^fs.ModeIrregular == 0 }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
