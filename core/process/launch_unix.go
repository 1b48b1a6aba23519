//go:build unix

package process

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	systemShell = "/bin/sh"
	runVariable = "ORCHESTRATOR_RUN"
)

func defaultPath() string { return "/usr/local/bin:/usr/bin:/bin" }

// resolve leaves ".." to the kernel, which knows where links lead.
func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	if !filepath.IsAbs(dir) {
		dir, _ = filepath.Abs(dir)
	}
	if path = dir + "/" + path; strings.Contains(path, "/../") {
		return path
	}
	return filepath.Clean(path)
}

func executable(path string, _ []string) (string, error) {
	var stat unix.Stat_t
	switch {
	case unix.Stat(path, &stat) != nil:
		return "", fs.ErrNotExist
	case stat.Mode&unix.S_IFMT != unix.S_IFREG:
		return "", fmt.Errorf("%s is not a file; name a program", path)
	case unix.Access(path, unix.X_OK) != nil:
		return "", fmt.Errorf("cannot start %s: %w; make it executable with chmod +x", path, fs.ErrPermission)
	}
	return path, nil
}

func (l *launch) setArgs(args []string) (err error) {
	l.args = args
	l.path, err = LookPath(args[0], l.dir, l.env)
	return err
}

func (l *launch) setLine(line, shell string) error {
	if shell != "" && shell != systemShell {
		return l.setShell(l.shellWords(shell), line)
	}
	if !l.skipShell(line) {
		l.path, l.args = systemShell, []string{systemShell, "-c", line}
	}
	return nil
}

func (l *launch) hint(err error) string {
	switch {
	case errors.Is(err, unix.ENOEXEC):
		return "a script needs a first line such as #!/bin/sh, and a program must be built for this machine"
	case errors.Is(err, unix.E2BIG):
		return "pass long text in a file or on stdin, not as an argument or a variable"
	case errors.Is(err, unix.EMFILE), errors.Is(err, unix.EAGAIN):
		return "lower max_commands, or raise this user's limits on open files and processes"
	case errors.Is(err, unix.ENOENT):
		f, err := os.Open(l.path)
		if err != nil {
			return ""
		}
		defer f.Close()
		head, _ := io.ReadAll(io.LimitReader(f, 256))
		first, _, _ := strings.Cut(string(head), "\n")
		if !strings.HasPrefix(first, "#!") {
			return "the loader that it was built for is not installed"
		}
		if strings.HasSuffix(first, "\r") {
			return "it has Windows line endings: save it with LF"
		}
		return fmt.Sprintf("the interpreter in its first line, %q, is not installed", first)
	}
	return ""
}

func exitOf(status syscall.WaitStatus) Exit {
	if !status.Signaled() {
		return Exit{Code: status.ExitStatus()}
	}
	name := unix.SignalName(status.Signal())
	if name == "" {
		name = status.Signal().String()
	}
	return Exit{Code: 128 + int(status.Signal()), Signal: name}
}
