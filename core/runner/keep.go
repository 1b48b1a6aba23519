package runner

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/secret"
)

// openOrdinary refuses a link or a pipe, which an agent may have left under the
// name that a step expects.
func openOrdinary(path string) (*os.File, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not an ordinary file")
	}
	return os.Open(path)
}

// keep copies a file to the run's history, since its folder may be removed.
func (r *run) keep(path string) (job.File, error) {
	folder := r.Logs.Files(r.ID)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return job.File{}, err
	}
	if r.kept == nil {
		r.kept = map[string]string{}
	}
	if r.kept[path] == "" {
		r.kept[path] = freeName(folder, filepath.Base(path))
	}
	file := job.File{Name: r.kept[path], Path: filepath.Join(folder, r.kept[path])}
	return file, copyMasked(file.Path, path, openOrdinary, r.Mask)
}

// freeName numbers a name that a file from another folder has taken.
func freeName(folder, name string) string {
	extension := filepath.Ext(name)
	for n, stem := 2, strings.TrimSuffix(name, extension); ; n++ {
		if _, err := os.Lstat(filepath.Join(folder, name)); err != nil {
			return name
		}
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
}

func copyMasked(to, from string, open func(string) (*os.File, error), mask *secret.Masker) error {
	source, err := open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	masked := mask.Writer(target)
	_, err = io.Copy(masked, source)
	return errors.Join(err, masked.Close(), target.Close())
}
