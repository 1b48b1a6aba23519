package report

import (
	"cmp"
	"os"
	"runtime"
	"strings"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// open is the command line that opens a run's conversation. It forks it, so
// that what a person says there never reaches a job that keeps its session.
func (r *Reader) open(run *job.Run, j *job.Job) string {
	if run.SessionID == "" || !run.Status.Ended() {
		return ""
	}
	dir, configDir := run.Dir, ""
	if j != nil {
		configDir = j.Env["CLAUDE_CONFIG_DIR"].Text
	}
	// A worktree is gone by now, and a conversation opens from any folder.
	if _, err := os.Stat(dir); err != nil {
		if dir = ""; j != nil {
			dir = j.Dir
		}
	}
	if run.Machine != r.Place.Machine {
		dir = "" // This machine's paths mean nothing there.
	}
	return openLine(runtime.GOOS == "windows", cmp.Or(r.File.Claude, "claude"), dir, configDir, run.SessionID)
}

// openLine writes for PowerShell or for a POSIX shell.
func openLine(powerShell bool, program, dir, configDir, session string) string {
	// A control character would not survive being shown, and the rest would name another folder.
	if text.Plain(dir) != dir || strings.ContainsAny(dir, "\n\t") {
		dir = ""
	}
	quote, call, set, enter := text.ShellWord, "", "CLAUDE_CONFIG_DIR=% ", "cd % && "
	if powerShell {
		quote, set, enter = powerShellWord, "$env:CLAUDE_CONFIG_DIR = %; ", "Set-Location -LiteralPath %; "
		if program != "claude" {
			call = "& "
		}
	}
	if program != "claude" {
		program = quote(program)
	}
	if !bare(session) {
		session = quote(session)
	}
	line := call + program + " --resume " + session + " --fork-session"
	for _, part := range [][2]string{{set, configDir}, {enter, dir}} {
		if part[1] != "" {
			line = strings.Replace(part[0], "%", quote(part[1]), 1) + line
		}
	}
	return line
}

func bare(word string) bool {
	return strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == ""
}

// powerShellWord also doubles typographic quotes, which PowerShell takes for plain ones.
func powerShellWord(s string) string {
	return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(s) + "'"
}
