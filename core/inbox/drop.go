package inbox

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"example.com/orchestrator/core/job"
)

// Drop queues a task and returns its file's name, which is the time in UTC and
// then what is portable of the given name, if there is one. So tasks start in
// the order they were dropped, and the name tells a run from all others. The
// file is on disk when Drop returns.
func (f *Folder) Drop(name, text string) (string, error) {
	if len(text) > MaxSize {
		return "", fmt.Errorf("cannot queue the task: %w", tooLarge())
	}
	if err := f.Prepare(); err != nil {
		return "", err
	}
	temp := filepath.Join(f.dir, "."+job.NewID()+".tmp")
	for {
		unique := time.Now().UTC().Format("20060102T150405.000000") + "-" + portable(name)
		err := publish(temp, filepath.Join(f.dir, unique), text)
		if errors.Is(err, fs.ErrExist) {
			time.Sleep(time.Millisecond)
			continue
		}
		if err == nil {
			err = syncDirs(f.dir)
		}
		if err != nil {
			return "", fmt.Errorf("cannot queue the task: %w", err)
		}
		f.notice(unique, movedIn)
		return unique, nil
	}
}

// portable makes of any path a task's name that every system allows.
func portable(path string) string {
	name, ext := filepath.Base(path), ".md"
	if hasTaskExt(name) {
		name, ext = stem(name), filepath.Ext(name)
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return r != '_' && !unicode.In(r, unicode.L, unicode.M, unicode.N) })
	if len(words) == 0 {
		return "task" + ext
	}
	return shorten(strings.Join(words, "-")) + ext
}
