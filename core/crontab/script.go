package crontab

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"mvdan.cc/sh/v3/syntax"
)

// script is what can be told of a command by reading it.
type script struct {
	name     string // for its job
	broken   bool   // it is not valid shell
	detaches bool   // it leaves something running
}

var (
	// guards get a command ready, and say nothing of what it is for.
	guards = strings.Fields(". [ cd command export false mkdir pgrep set sleep source test true ulimit umask")
	// launchers run what comes later on their line.
	launchers = strings.Fields("bash chronic dash env exec flock ionice java nice node nohup perl php python ruby run-parts setsid sh sudo time timeout zsh")
	detachers = strings.Fields("daemonize screen setsid start-stop-daemon tmux")
)

func readScript(command string) script {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return script{name: nameOf(strings.Fields(command)), broken: true}
	}
	var sc script
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			return false
		case *syntax.Stmt:
			sc.detaches = sc.detaches || node.Background
		case *syntax.CallExpr:
			var words []string
			for _, arg := range node.Args {
				words = append(words, strings.Trim(command[arg.Pos().Offset():arg.End().Offset()], `"'`))
			}
			if len(words) > 0 {
				program := path.Base(words[0])
				sc.name = cmp.Or(sc.name, nameOf(words))
				sc.detaches = sc.detaches && program != "wait" || slices.Contains(detachers, program)
			}
		}
		return true
	})
	return sc
}

// nameOf names a command by its program and subcommand, as in restic-backup.
func nameOf(words []string) string {
	for i, word := range words {
		program := path.Base(word)
		switch {
		case i == 0 && slices.Contains(guards, program):
			return ""
		case slices.Contains(launchers, strings.TrimRight(program, ".0123456789")):
		case strings.Contains(word, "=") || strings.HasPrefix(word, "-") || strings.Contains(word, "/lock/") || path.Ext(word) == ".lock":
		case strings.Trim(word, ".0123456789smhd") == "" && word != "" && unicode.IsDigit(rune(word[0])):
		case i > 0 && strings.HasPrefix(words[i-1], "-") && strings.HasSuffix(words[i-1], "c") && strings.Contains(word, " "): // sh -c, bash -lc
			return readScript(word).name
		default:
			if !strings.HasPrefix(program, "cron.") {
				program = cmp.Or(strings.TrimSuffix(program, path.Ext(program)), program)
			}
			if i+1 < len(words) && isSubcommand(words[i+1]) {
				program += " " + words[i+1]
			}
			return slug(program)
		}
	}
	return ""
}

func isSubcommand(word string) bool {
	return word != "" && word[0] >= 'a' && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz-:") == ""
}

// slug makes text fit to be a job's name on both systems.
func slug(s string) string {
	s = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(s))
	s = strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r != '_' && !alphanumeric(r) }), "-")
	s = strings.TrimRight(s[:min(len(s), 40)], "-")
	if slices.Contains([]string{"aux", "com", "con", "lpt", "nul", "prn"}, strings.TrimRight(s, "0123456789")) {
		return s + "-job" // Windows keeps these for devices
	}
	return s
}

// names holds the names in use, each with the last number tried after it.
type names map[string]int

func (n names) unique(base string) string {
	base = cmp.Or(base, "job")
	name := base
	for n[name] > 0 {
		n[base]++
		name = fmt.Sprintf("%s-%d", base, n[base])
	}
	n[name] = 1
	return name
}
