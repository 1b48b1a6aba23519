package runner

import (
	"encoding/json"
	"errors"
	"fmt"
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

func (r *run) readResult(path string, phase job.Phase) (result sidecar.Result, err error) {
	written, err := parseResult(path)
	if err != nil {
		return result, fmt.Errorf("ORCHESTRATOR_RESULT_FILE must hold one JSON object with dir, env, skip, message, links or files: %w", err)
	}
	if phase != job.PhaseBefore && (written.Dir != "" || written.Env != nil || written.Skip) {
		return result, errors.New("only a before step can give dir, env or skip")
	}

	result = sidecar.Result{Skip: written.Skip, Message: written.Message}
	for _, link := range written.Links {
		if link.URL == "" {
			return result, errors.New(`a link has no url; write it as {"title": "Report", "url": "https://…"}`)
		}
		result.Links = append(result.Links, link)
	}
	if written.Dir != "" {
		result.Dir = r.inDir(written.Dir)
		if info, err := os.Stat(result.Dir); err != nil || !info.IsDir() {
			return result, fmt.Errorf("the dir %s is not a folder", result.Dir)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(written.Env)) {
		if name == "" || strings.Contains(name, "=") || strings.Contains(name+written.Env[name], "\x00") {
			return result, fmt.Errorf("the variable %q has an empty name, = in its name, or a NUL", name)
		}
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

func parseResult(path string) (written stepResult, err error) {
	f, err := openOrdinary(path)
	if errors.Is(err, fs.ErrNotExist) {
		return written, nil
	} else if err != nil {
		return written, err
	}
	defer f.Close()
	source, err := text.Read(f, 1<<20)
	if err != nil || strings.TrimSpace(source) == "" {
		return written, err
	}
	decoder := json.NewDecoder(strings.NewReader(source))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&written); err == nil && strings.TrimSpace(source[decoder.InputOffset():]) != "" {
		err = errors.New("there is more after the first")
	}
	return written, err
}

func (r *run) inDir(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.Dir, path)
}
