package setup

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/runlog"
)

// folderFor names a folder after a path, readably and uniquely.
func folderFor(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	if runtime.GOOS == "windows" {
		path = strings.ToLower(path)
	}
	name := []rune(filepath.Base(filepath.Dir(path)))
	return fmt.Sprintf("%s-%.4x", strings.Trim(string(name[:min(len(name), 24)]), `/\:. `), sha256.Sum256([]byte(path)))
}

// defaultStateDir is the file's own folder under the user's state directory.
func defaultStateDir(configPath string) (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	if runtime.GOOS == "windows" {
		base = os.Getenv("LOCALAPPDATA")
	}
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("there is no home folder to keep the history in (%w); name one with --state-dir", err)
		}
		base = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(base, "orchestrator", folderFor(configPath)), nil
}

// scratchDir holds worktrees and input files, which agents may read and so
// cannot be in the state folder. It outlasts a reboot, as clean-up needs.
func scratchDir(stateDir string) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return stateDir + "-scratch"
	}
	return filepath.Join(cache, "orchestrator", "scratch", fmt.Sprintf("%.4x", sha256.Sum256([]byte(stateDir))))
}

// Database is the name of the history in the state folder.
const Database = "history.db"

// HasHistory reports whether the state folder has a history of its own.
func (s *Setup) HasHistory() bool { return exists(filepath.Join(s.StateDir, Database)) }

// LogsIn is where a state folder has the logs of its own history.
func LogsIn(stateDir string) runlog.Dir { return runlog.Dir(filepath.Join(stateDir, "runs")) }

// pointerName is the file, in a default state folder, that names the one in use.
const pointerName = "state-dir"

// LastStateDir returns the state folder that the file named when it was last
// run. It does not read the file, so a daemon is found while that is broken.
func LastStateDir(configPath string) (string, error) {
	dir, err := defaultStateDir(configPath)
	if elsewhere, missing := os.ReadFile(filepath.Join(dir, pointerName)); err == nil && missing == nil {
		return string(elsewhere), nil
	}
	return dir, err
}

// Remember makes LastStateDir return the folder that is in use.
func (s *Setup) Remember() error {
	last, err := LastStateDir(s.options.Config)
	if err != nil || last == s.StateDir || s.options.StateDir != "" {
		return nil // With no default folder there is nowhere to look either.
	}
	dir, _ := defaultStateDir(s.options.Config)
	return disk.WriteFile(filepath.Join(dir, pointerName), []byte(s.StateDir))
}
