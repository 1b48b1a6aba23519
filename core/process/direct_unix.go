//go:build unix

package process

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ownWords are the keywords and builtins of the shells that serve as /bin/sh.
const ownWords = " . : alias autoload bg bind break builtin caller case cd chdir command compgen complete compopt continue" +
	" coproc declare dirs disown do done echo elif else enable esac eval exec exit export false fc fg fi for function" +
	" getopts hash help history if in jobs kill let local logout mapfile popd print printf pushd pwd read readarray" +
	" readonly return select set shift shopt source suspend test then time times trap true type typeset ulimit umask" +
	" unalias unset until wait whence while "

// skipShell sets the line up to run without /bin/sh if that makes no difference.
// Whatever cannot be found or executed goes to the shell after all, so its
// messages, 126 and 127, and its way with scripts that lack #! stay the same.
func (l *launch) skipShell(line string) bool {
	if strings.ContainsFunc(line, func(r rune) bool { return !nameRune(r) && !strings.ContainsRune(" \t-./:,+=@%", r) }) {
		return false
	}
	words := strings.Fields(line)
	if len(words) == 0 || strings.ContainsAny(words[0], "=%") || words[0][0] == '-' || words[0][0] == '+' ||
		strings.Contains(ownWords, " "+words[0]+" ") || slices.ContainsFunc(l.env, shellChanges) {
		return false
	}
	path := words[0]
	if !strings.Contains(path, "/") {
		if !plainPath(Getenv(l.env, "PATH")) {
			return false
		}
		var err error
		if path, err = LookPath(path, l.dir, l.env); err != nil {
			return false
		}
	}
	pwd, ok := l.shellPWD()
	if !ok {
		return false
	}
	if i := slices.IndexFunc(l.env, func(entry string) bool { return strings.HasPrefix(entry, "PWD=") }); i >= 0 {
		l.env[i] = "PWD=" + pwd
	} else {
		l.env = append(l.env, "PWD="+pwd)
	}
	l.path, l.args, l.line = path, words, line
	return true
}

// shellChanges reports whether a shell would drop, reset or obey the variable.
func shellChanges(entry string) bool {
	name, _, ok := strings.Cut(entry, "=")
	switch name {
	case "", "IFS", "OPTIND", "PPID", "LINENO", "SHELLOPTS", "BASHOPTS", "EXECIGNORE":
		return true
	}
	return !ok || name[0] <= '9' || strings.ContainsFunc(name, func(r rune) bool { return !nameRune(r) })
}

// plainPath reports whether every shell reads this PATH as LookPath does.
func plainPath(path string) bool {
	for folder := range strings.SplitSeq(path, ":") {
		if !strings.HasPrefix(folder, "/") || strings.Contains(folder, "%") {
			return false
		}
	}
	return true
}

// shellPWD is the PWD that a shell exports: the inherited one if it names the
// folder, and else the folder's path without links.
func (l *launch) shellPWD() (string, bool) {
	pwd := Getenv(l.env, "PWD")
	if pwd == l.dir || filepath.IsAbs(pwd) && sameFile(pwd, l.dir) {
		return pwd, pwd == filepath.Clean(pwd)
	}
	physical, err := filepath.EvalSymlinks(l.dir)
	return physical, err == nil
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
