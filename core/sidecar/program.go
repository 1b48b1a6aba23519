package sidecar

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/plugins/sdk"
	"example.com/orchestrator/plugins/sdk/pluginv1"
)

// program is a plugin as it is on disk now.
type program struct {
	Plugin
	command job.Command
	// code is the file that sha256 is about, or "" if the command does not show it.
	code string
	// version differs for programs that cannot share a sidecar.
	version string
}

// interpreters are the programs whose script, rather than themselves, is the plugin.
var interpreters = []string{
	"bash", "bun", "deno", "dotnet", "java", "node", "nodejs", "perl", "php", "powershell", "pwsh",
	"py", "python", "ruby", "sh", "tsx", "uv",
}

func locate(p Plugin) (program, error) {
	found := program{Plugin: p, command: p.Command}
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q %q %q %s", p.Command.Line, p.Command.Args, p.Dir, p.SHA256, strings.Join(slices.Sorted(slices.Values(p.Environ)), "\x00"))

	if p.Command.IsZero() {
		if _, ok := sdk.Bundled(p.Name); !ok {
			return program{}, failf("There is no plugin %q.", p.Name).
				fix("Use a bundled one (%s), or give [plugins.%s] a command.", strings.Join(Bundled(), ", "), p.Name)
		}
		found.command = job.Command{Args: []string{process.Executable(), pluginv1.BundledFlag + p.Name}}
	} else if words, whole := split(p.Command); len(words) > 0 {
		path, err := process.LookPath(words[0], p.Dir, p.Environ)
		if err != nil && p.Command.Line == "" {
			return program{}, failf("The plugin %s could not be started: %s.", p.Name, strings.TrimSuffix(err.Error(), ".")).
				fix(remedyCommand, p.Name)
		}
		name := strings.TrimRight(strings.TrimSuffix(strings.ToLower(filepath.Base(words[0])), ".exe"), "0123456789.")
		interpreted := slices.Contains(interpreters, name)
		for i, file := range append([]string{path}, words[1:]...) {
			file = resolve(p.Dir, file)
			info, err := os.Stat(file)
			if err != nil || !info.Mode().IsRegular() {
				continue
			}
			fmt.Fprintln(digest, file, info.Size(), info.ModTime().UnixNano())
			if whole && found.code == "" && interpreted == (i > 0) {
				found.code = file
			}
		}
	}
	found.version = string(digest.Sum(nil))
	return found, nil
}

// split returns a command's words. They are whole if no shell could read them otherwise.
func split(c job.Command) (words []string, whole bool) {
	if c.Line == "" {
		return c.Args, true
	}
	special := "|&;<>()$`\\\"'*?[]{}#~!\n"
	if runtime.GOOS == "windows" {
		special = "|&;,<>()%^\"!\n"
	}
	for word := range strings.FieldsSeq(c.Line) {
		words = append(words, strings.Trim(word, `"'`))
	}
	return words, !strings.ContainsAny(c.Line, special)
}

func (p program) verify() error {
	if p.SHA256 == "" {
		return nil
	}
	if p.code == "" {
		return failf("The sha256 of the plugin %s cannot be checked, because its command does not show which file it runs.", p.Name).
			fix(`Write the command as an array that names an existing program or script, such as ["node", "plugin.js"].`)
	}
	digest := sha256.New()
	f, err := os.Open(p.code)
	if err == nil {
		defer f.Close()
		_, err = io.Copy(digest, f)
	}
	if err != nil {
		return failf("The sha256 of the plugin %s cannot be checked: %v.", p.Name, err)
	}
	if sum := hex.EncodeToString(digest.Sum(nil)); !strings.EqualFold(sum, p.SHA256) {
		return failf("The plugin %s was not started, because %s does not match its sha256.", p.Name, p.code).
			fix("If you trust the file as it is now, put in [plugins.%s]:  sha256 = %q", p.Name, sum)
	}
	return nil
}

// resolve makes a path absolute, and leaves an empty one empty.
func resolve(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
