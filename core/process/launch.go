package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/orchestrator/core/text"
)

// launch is a Spec in the terms of the operating system.
type launch struct {
	path, dir string
	args, env []string
	// line is, on Unix, what /bin/sh gets if path cannot be executed, and on
	// Windows the whole command line if it is not to be made from args.
	line string
	// announce is set if the start must be known, with its pid, before the end.
	announce bool
}

func prepare(spec *Spec) (*launch, error) {
	line, args := spec.Command.Line, spec.Command.Args
	if line == "" && (len(args) == 0 || args[0] == "") {
		return nil, errors.New("the command is empty")
	}
	if hasNUL(line) || slices.ContainsFunc(args, hasNUL) || hasNUL(spec.Dir) || hasNUL(spec.Shell) {
		return nil, errors.New("the command, its shell or its folder has a NUL character; remove it")
	}
	if i := slices.IndexFunc(spec.Env, hasNUL); i >= 0 {
		return nil, fmt.Errorf("the environment variable %q has a NUL character; remove it", nameOf(spec.Env[i]))
	}
	l := &launch{dir: spec.Dir, env: Merge(spec.Env)}
	var err error
	if !filepath.IsAbs(l.dir) {
		if l.dir, err = filepath.Abs(l.dir); err != nil {
			return nil, fmt.Errorf("cannot find the folder %q: %w", spec.Dir, err)
		}
	}
	if line != "" {
		err = l.setLine(line, spec.Shell)
	} else {
		err = l.setArgs(args)
	}
	if err != nil {
		if bad := checkDir(l.dir); bad != nil {
			err = bad
		}
		return nil, err
	}
	return l, nil
}

func hasNUL(s string) bool { return strings.IndexByte(s, 0) >= 0 }

func nameRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_'
}

// shellWords splits a shell from its flags, unless the whole is a program's name.
func (l *launch) shellWords(shell string) []string {
	words := strings.Fields(shell)
	if len(words) == 1 {
		return words
	}
	if _, err := LookPath(shell, l.dir, l.env); err == nil || len(words) == 0 {
		return []string{shell}
	}
	if program, flags, ok := strings.Cut(shell, " -"); ok {
		return append([]string{strings.Trim(program, `" `)}, strings.Fields("-"+flags)...)
	}
	return words
}

// programName is "pwsh" for C:\Tools\PWSH.exe.
func programName(path string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
}

// setShell has a shell other than cmd run the line.
func (l *launch) setShell(words []string, line string) error {
	if name := programName(words[0]); name == "powershell" || name == "pwsh" {
		return l.setArgs(append(words, "-NoLogo", "-NoProfile", "-NonInteractive", "-Command", line))
	}
	if words[len(words)-1] != "-c" {
		words = append(words, "-c")
	}
	return l.setArgs(append(words, line))
}

// failure puts a failed start into words. The system's error does not say
// whether it is about the folder, the program or the program's interpreter.
func (l *launch) failure(err error) error {
	if bad := checkDir(l.dir); bad != nil {
		return bad
	}
	name := text.Line(l.path, 200)
	if hint := l.hint(err); hint != "" {
		return fmt.Errorf("cannot start %s: %w; %s", name, err, hint)
	}
	return fmt.Errorf("cannot start %s: %w", name, err)
}

func checkDir(dir string) error {
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder; correct the job's dir", dir)
	}
	if err == nil {
		_, err = os.Stat(dir + string(filepath.Separator) + ".")
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the folder %s does not exist; create it, or correct the job's dir", dir)
	}
	if err != nil {
		return fmt.Errorf("cannot enter the folder %s: %w", dir, errors.Unwrap(err))
	}
	return nil
}
