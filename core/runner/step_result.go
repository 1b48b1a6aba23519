package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/sidecar"
	"example.com/orchestrator/core/text"
)

// stepResult is what a command step may write to ORCHESTRATOR_RESULT_FILE.
type stepResult struct {
	Dir     string            `json:"dir"`
	Env     map[string]string `json:"env"`
	Skip    bool              `json:"skip"`
	Message string            `json:"message"`
	Links   []job.Link        `json:"links"`
	Files   []string          `json:"files"`
}

func (r *run) readResult(path string) (result sidecar.Result, err error) {
	source, err := text.ReadFile(path, 1<<20)
	if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(source) == "" {
		return result, nil
	}
	var written stepResult
	if err == nil {
		decoder := json.NewDecoder(strings.NewReader(source))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&written)
	}
	if err != nil {
		return result, fmt.Errorf("ORCHESTRATOR_RESULT_FILE must hold a JSON object with dir, env, skip, message, links or files: %w", err)
	}

	result = sidecar.Result{Skip: written.Skip, Message: written.Message, Links: written.Links}
	if written.Dir != "" {
		result.Dir = r.inDir(written.Dir)
	}
	for _, name := range slices.Sorted(maps.Keys(written.Env)) {
		result.Env = append(result.Env, name+"="+written.Env[name])
	}
	for _, name := range written.Files {
		file, err := r.keep(r.inDir(name))
		if err != nil {
			return result, fmt.Errorf("keeping the file %s: %w", name, err)
		}
		result.Files = append(result.Files, file)
	}
	return result, nil
}

func (r *run) inDir(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.Dir, path)
}

// keep copies a file to the run's history, since its folder may be removed.
func (r *run) keep(path string) (job.File, error) {
	file := job.File{Name: filepath.Base(path), Path: filepath.Join(r.Logs.Files(r.ID), filepath.Base(path))}
	// An agent may have left a link or a pipe under the name that the step expects.
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return file, errors.New("there is no ordinary file of that name")
	}
	from, err := os.Open(path)
	if err != nil {
		return file, err
	}
	defer from.Close()
	if err := os.MkdirAll(filepath.Dir(file.Path), 0o700); err != nil {
		return file, err
	}
	to, err := os.Create(file.Path)
	if err != nil {
		return file, err
	}
	masked := r.Mask.Writer(to)
	_, err = io.Copy(masked, from)
	return file, errors.Join(err, masked.Close(), to.Close())
}
