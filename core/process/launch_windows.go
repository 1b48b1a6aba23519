package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/windows"
)

func defaultPath() string {
	dir, _ := windows.GetSystemDirectory()
	return dir
}

func resolve(dir, path string) string {
	switch {
	case filepath.VolumeName(path) != "":
	case os.IsPathSeparator(path[0]):
		path = filepath.VolumeName(dir) + path
	default:
		path = filepath.Join(dir, path)
	}
	// This also drops trailing dots and spaces, which would hide a batch file.
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// executable tries those of PATHEXT that can be started without a file association.
func executable(path string, env []string) (string, error) {
	startable := []string{".com", ".exe", ".bat", ".cmd"}
	extensions := startable
	if list := Getenv(env, "PATHEXT"); list != "" {
		extensions = filepath.SplitList(strings.ToLower(list))
	}
	named := slices.Contains(startable, strings.ToLower(filepath.Ext(path)))
	if named && isFile(path) {
		return path, nil
	}
	for _, ext := range extensions {
		if slices.Contains(startable, ext) && isFile(path+ext) {
			return path + ext, nil
		}
	}
	if isFile(path) {
		if path == Executable() { // renamed by an upgrade
			return path, nil
		}
		return "", fmt.Errorf("%s is not an .exe, .cmd or .bat file; name the program that runs it first", path)
	}
	return "", fs.ErrNotExist
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func (l *launch) setArgs(args []string) (err error) {
	l.args = args
	if l.path, err = LookPath(args[0], l.dir, l.env); err != nil {
		return err
	}
	if ext := strings.ToLower(filepath.Ext(l.path)); ext != ".cmd" && ext != ".bat" {
		return nil
	}
	// cmd reads a batch file's arguments. Quotes tame all but these few characters.
	words := append([]string{l.path}, args[1:]...)
	for i, word := range words {
		if at := strings.IndexAny(word, "\"%\r\n"); at >= 0 {
			return fmt.Errorf("%s is a batch file, and cmd would act on the %q in its path or arguments; "+
				"run the program behind it, or pass the text in the environment", l.path, word[at])
		}
		if i == 0 || word == "" || strings.ContainsFunc(word, func(r rune) bool { return !nameRune(r) && !strings.ContainsRune(`-./:\@+`, r) }) {
			trailing := word[len(strings.TrimRight(word, `\`)):] // would escape the closing quote
			words[i] = `"` + word + trailing + `"`
		}
	}
	return l.setCmd([]string{systemShell(), "/v:off"}, strings.Join(words, " "))
}

func systemShell() string { return filepath.Join(defaultPath(), "cmd.exe") }

func (l *launch) setLine(line, shell string) error {
	if shell == "" {
		return l.setCmd([]string{systemShell()}, line)
	}
	words := l.shellWords(shell)
	if programName(words[0]) == "cmd" {
		return l.setCmd(words, line)
	}
	return l.setShell(words, line)
}

// setCmd hands the line over untouched: with /s, cmd strips the outer quotes and no others.
func (l *launch) setCmd(cmd []string, line string) (err error) {
	if line = strings.TrimSpace(line); strings.ContainsAny(line, "\r\n") {
		return errors.New(`cmd would run only the first line of this command; join the lines with &&, put them in a .cmd file, or set shell = "powershell"`)
	}
	if strings.HasPrefix(filepath.Clean(l.dir), `\\`) {
		return fmt.Errorf(`cmd would run in the Windows folder instead of the network folder %s; map it to a drive letter, or set shell = "powershell"`, l.dir)
	}
	if l.path, err = LookPath(cmd[0], l.dir, l.env); err != nil {
		return err
	}
	l.line = strings.Join(append([]string{`"` + l.path + `"`}, cmd[1:]...), " ") + ` /d /s /c "` + line + `"`
	return nil
}

func (l *launch) hint(err error) string {
	switch {
	case errors.Is(err, windows.ERROR_FILENAME_EXCED_RANGE):
		return "pass long text in a file or on stdin, not as an argument"
	case errors.Is(err, windows.ERROR_ELEVATION_REQUIRED):
		return "it needs an administrator's consent, which an unattended run cannot ask for"
	}
	return ""
}
