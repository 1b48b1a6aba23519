package inbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/orchestrator/core/job"
)

// File ends a task. For task.md it writes the answer to outbox/task.md, then the
// run to outbox/task.json, then moves the task to done or failed. If any of these
// names is taken, all three get the run's id, as in task.ID.md. A run that failed
// with no answer has no answer file. After an error or a crash, call it again.
func (f *Folder) File(t Task, run *job.Run) error {
	if err := f.file(t, run); err != nil {
		return fmt.Errorf("cannot file task %q: %w", t.Name, err)
	}
	return nil
}

func (f *Folder) file(t Task, run *job.Run) error {
	if err := f.Prepare(); err != nil {
		return err
	}
	record, err := json.MarshalIndent(run, "", "  ")
	if err != nil {
		return err
	}
	answer := run.Result
	if answer == "" && string(run.Output) != "null" {
		answer = string(run.Output)
	}
	end := failedDir
	if run.Status == job.Succeeded || run.Reason == job.ReasonNothingToDo {
		end = doneDir
	}

	outbox, name := filepath.Join(f.dir, outboxDir), f.filedName(t, run.ID, answer)
	// Named for the run, so that a second try clears what a crash left.
	temp := filepath.Join(outbox, "."+t.RunID+".tmp")
	if answer != "" || end == doneDir {
		if err := publish(temp, filepath.Join(outbox, name), answer); ignore(err, fs.ErrExist) != nil {
			return err
		}
	}
	if err := publish(temp, filepath.Join(outbox, stem(name)+".json"), string(record)+"\n"); ignore(err, fs.ErrExist) != nil {
		return err
	}
	if err := syncDirs(outbox); err != nil {
		return err
	}
	_, err = t.leave(filepath.Join(f.dir, end), name)
	return err
}

// filedName returns the task's own name if all that bears it is this run's work.
func (f *Folder) filedName(t Task, runID, answer string) string {
	outbox := filepath.Join(f.dir, outboxDir)
	recordPath, answerPath := filepath.Join(outbox, stem(t.Name)+".json"), filepath.Join(outbox, t.Name)
	switch {
	case len(stem(t.Name)) > longestStem:
		return t.tagged()
	case exists(recordPath):
		if f.filedBy(t.Name, runID) {
			return t.Name
		}
		return t.tagged()
	case exists(filepath.Join(f.dir, doneDir, t.Name)), exists(filepath.Join(f.dir, failedDir, t.Name)):
		return t.tagged()
	case exists(answerPath) && head(answerPath, len(answer)+1) != answer:
		return t.tagged()
	}
	return t.Name
}

// filedBy reports whether the record of a filed task is a run's.
func (f *Folder) filedBy(name, runID string) bool {
	opening := fmt.Sprintf("{\n  \"id\": %q,", runID) // The id comes first.
	return head(filepath.Join(f.dir, outboxDir, stem(name)+".json"), len(opening)) == opening
}

// Reclaim takes the task that a run left in failed for the run that resumes
// it, to be filed again. It does nothing if the task is no longer there.
func (f *Folder) Reclaim(name, failedID, runID string) error {
	failed := filepath.Join(f.dir, failedDir)
	files, err := os.ReadDir(failed)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), shorten(stem(name))) && f.filedBy(file.Name(), failedID) {
			return f.take(filepath.Join(failed, file.Name()), f.task(name, runID))
		}
	}
	return ignore(err, fs.ErrNotExist)
}

// head returns up to n bytes of a file, or a zero byte if it cannot be read.
func head(path string, n int) string {
	file, err := openOrdinary(path)
	if err != nil {
		return "\x00"
	}
	defer file.Close()
	var b strings.Builder
	if _, err := io.Copy(&b, io.LimitReader(file, int64(n))); err != nil {
		return "\x00"
	}
	return b.String()
}

// publish makes a file that appears whole or not at all, and replaces nothing.
func publish(temp, path, content string) error {
	if err := ignore(os.Remove(temp), fs.ErrNotExist); err != nil {
		return err
	}
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = move(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}
