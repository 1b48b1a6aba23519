package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
)

// LookPath finds a program as a child with this folder and environment would,
// and returns its absolute path. A bare name is looked for on PATH alone, never
// in dir, where a repository could have put it. If there is none, the error is exec.ErrNotFound.
func LookPath(name, dir string, env []string) (string, error) {
	if filepath.Base(name) != name {
		path, err := executable(resolve(dir, name), env)
		if errors.Is(err, fs.ErrNotExist) {
			return "", notFound(fmt.Sprintf("the program %s does not exist; correct its path", resolve(dir, name)))
		}
		return path, err
	}
	search := Getenv(env, "PATH")
	if search == "" {
		search = defaultPath()
	}
	var refused error
	for _, folder := range filepath.SplitList(search) {
		if folder == "" {
			continue
		}
		path, err := executable(resolve(dir, folder+string(filepath.Separator)+name), env)
		if err == nil {
			return path, nil
		}
		if refused == nil && errors.Is(err, fs.ErrPermission) {
			refused = err
		}
	}
	if refused != nil {
		return "", refused
	}
	return "", notFound(fmt.Sprintf("the program %q is not on PATH (%s); install it, give its full path, or set PATH in the job's env", name, search))
}

type notFound string

func (e notFound) Error() string { return string(e) }
func (notFound) Unwrap() error   { return exec.ErrNotFound }
