package service

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/orchestrator/core/disk"
)

// Definition is what a service runs. Its paths are absolute.
type Definition struct {
	Executable string   `json:"executable"`
	Config     string   `json:"config"`
	StateDir   string   `json:"state_dir"`
	Env        []string `json:"env"`
	// Worker means that it runs a fleet's worker. Labels are for runs_on.
	Worker bool     `json:"worker,omitempty"`
	Labels []string `json:"labels,omitempty"`
	// Withheld names the shell's variables that the daemon would have used, but
	// that were left out of Env because they hold a credential.
	Withheld []string `json:"-"`
}

// New defines the service that runs this program as the calling shell would.
func New(config, stateDir string) (Definition, error) {
	var d Definition
	var errs [3]error
	d.Executable, errs[0] = program()
	d.Config, errs[1] = filepath.Abs(config)
	d.StateDir, errs[2] = filepath.Abs(stateDir)
	d.Env, d.Withheld = recordable(os.Environ())
	return d, errors.Join(errs[:]...)
}

// program prefers the name that this program was called by to the file behind
// it: a package manager's link outlasts an upgrade, and its target does not.
func program() (string, error) {
	file, err := os.Executable()
	if err != nil {
		return "", err
	}
	if called, err := exec.LookPath(os.Args[0]); err == nil && sameFile(called, file) {
		return filepath.Abs(called)
	}
	return file, nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// Name is the name of the unit or task. Each state folder has its own.
func (d Definition) Name() string {
	dir := resolve(d.StateDir)
	if runtime.GOOS == "windows" {
		dir = strings.ToLower(dir)
	}
	sum := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("orchestrator-%x", sum[:4])
}

// resolve follows the links in as much of path as exists.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(resolve(parent), filepath.Base(path))
}

func (d Definition) serveArgs() []string {
	args := []string{"serve", "-c", d.Config, "--state-dir", d.StateDir}
	if d.Worker {
		args[0] = "worker"
	}
	for _, label := range d.Labels {
		args = append(args, "--label="+label)
	}
	return args
}

// expressible refuses what neither a unit nor a task can hold.
func (d Definition) expressible() error {
	for _, s := range slices.Concat([]string{d.Executable}, d.serveArgs(), d.Env) {
		if !utf8.ValidString(s) || strings.ContainsFunc(s, unicode.IsControl) {
			return fmt.Errorf("%q has a control character or is not UTF-8, which a service cannot hold; change it and try again", s)
		}
	}
	return nil
}

// builtByGoRun knows the two places where "go run" puts a program: a temporary
// folder, and the build cache.
func builtByGoRun(path string) bool {
	dir := filepath.Base(filepath.Dir(path))
	return dir == "exe" && strings.Contains(path, "go-build") || len(dir) == 66 && strings.HasSuffix(dir, "-d")
}

// file is the path of something that Install keeps in the state folder.
func file(stateDir, name string) string { return filepath.Join(stateDir, "service", name) }

const definitionFile = "definition.json"

func (d Definition) record() error {
	data, err := json.MarshalIndent(d, "", "  ")
	if err != nil {
		return err
	}
	return disk.WriteFile(file(d.StateDir, definitionFile), data)
}

// recorded returns the definition that was last installed for a state folder.
func recorded(stateDir string) (Definition, error) {
	var d Definition
	data, err := os.ReadFile(file(stateDir, definitionFile))
	if err == nil {
		err = json.Unmarshal(data, &d)
	}
	return d, err
}
