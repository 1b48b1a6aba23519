// Package scaffold writes a new plugin in Go. The SDK's module has no public
// host, so the plugin gets a copy of it.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/orchestrator/plugins"
)

// The files end in .txt so that Go does not take the folder for a module. In
// them, PLUGIN stands for the plugin's name.
//
//go:embed template
var template embed.FS

// copyDir is where the template's go.mod looks for the SDK's module.
const copyDir = "third_party/orchestrator/"

// New writes a plugin into dir, which must be empty or not exist yet.
func New(dir, name string) error {
	if !regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`).MatchString(name) {
		return fmt.Errorf("%q cannot name a plugin: use up to 64 letters, digits, _ and -, starting with a letter", name)
	}
	// Go refuses these in a module's path, or they would name the program after a
	// folder beside it.
	if regexp.MustCompile(`(?i)^(con|prn|aux|nul|(com|lpt)[1-9]|vendor|v[0-9]+|third_party)$`).MatchString(name) {
		return fmt.Errorf("%q cannot name a plugin, because it is reserved: choose another", name)
	}
	files, err := contents(name)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != ".git" }) {
		return fmt.Errorf("%s is not empty: choose a new folder for the plugin", dir)
	}
	for path, text := range files {
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// contents returns the text of each file by its path.
func contents(name string) (map[string]string, error) {
	files := map[string]string{}
	err := errors.Join(
		eachFile(template, func(path, text string) {
			path = strings.TrimSuffix(strings.TrimPrefix(path, "template/"), ".txt")
			if path != "go.sum" {
				text = strings.ReplaceAll(text, "PLUGIN", name)
			}
			files[path] = text
		}),
		eachFile(plugins.Sources, func(path, text string) {
			if !strings.HasSuffix(path, "_test.go") {
				files[copyDir+"plugins/"+path] = text
			}
		}),
	)
	// The copy needs no requirements: those of the plugin cover it.
	files[copyDir+"go.mod"] = "module example.com/orchestrator\n\ngo 1.26.0\n"
	return files, err
}

func eachFile(fsys fs.FS, visit func(path, text string)) error {
	return fs.WalkDir(fsys, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(fsys, path)
		visit(path, string(data))
		return err
	})
}
