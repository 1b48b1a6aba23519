package doctor

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
)

// program looks for what a command starts. mayCome means that it might be there by then.
func (x *exam) program(j *job.Job, c job.Command, env []string, mayCome bool) {
	name := firstProgram(c, j.Shell)
	if name == "" {
		return
	}
	_, err := process.LookPath(name, j.Dir, env)
	if err == nil {
		return
	}
	level := Problem
	if mayCome {
		level = Warning
	}
	x.fail(level, "jobs."+j.Name, err, "Install it, or give its full path.")
	if x.Daemon && filepath.Base(name) == name {
		x.findings[len(x.findings)-1].Fix += "\nIf your shell finds it, give a service that PATH with: orchestrator service install"
	}
}

// builtins are what sh and cmd do themselves.
const builtins = ` . : ! alias break case cd command continue echo eval exec exit export false for getopts hash if kill printf pwd
	read readonly return set shift source test time times trap true type ulimit umask unset until wait while `

const cmdBuiltins = ` assoc call chdir cls copy date del dir erase md mkdir mklink move path pause popd pushd rd rem ren rename rmdir setlocal start title ver vol `

// firstProgram is the first that a command starts, or "" if only a shell could tell.
func firstProgram(c job.Command, shell string) string {
	if len(c.Args) > 0 {
		return c.Args[0]
	}
	words := strings.Fields(c.Line)
	if len(words) == 0 {
		return ""
	}
	if shell != "" {
		// A shell has functions and commands of its own, so only it can be looked for.
		name, _, _ := strings.Cut(shell, " -")
		if !filepath.IsAbs(name) {
			name, _, _ = strings.Cut(name, " ")
		}
		return strings.Trim(name, `"`)
	}
	word, own, special := words[0], builtins, "\\"
	if runtime.GOOS == "windows" {
		word, own, special = strings.ToLower(word), builtins+cmdBuiltins, "%^@/"
	}
	if strings.ContainsAny(word, special+"\"'`$=~*?[]{}()<>|&;#") || slices.Contains(strings.Fields(own), strings.TrimSuffix(word, ".")) || word == "." {
		return ""
	}
	return words[0]
}
