package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/orchestrator/core/config/document"
	"example.com/orchestrator/core/text"
)

type node = document.Node

// Problem is an error or a warning. Line is 0 if it concerns the whole file.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Key     string `json:"key"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	s := p.File
	if p.Line > 0 {
		s += fmt.Sprintf(":%d", p.Line)
	}
	if p.Key != "" {
		s += ": " + p.Key
	}
	if s != "" {
		s += ": "
	}
	return strings.ReplaceAll(text.Plain(s+p.Message), "\n", " ")
}

// Problems is the error that Load and Parse return, in the order of the lines.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// report collects problems. One in [defaults] is met for every job, and kept once.
type report struct {
	file     string
	problems Problems
	seen     map[Problem]bool
	// count includes repeats, so a caller can tell whether a part had problems.
	count int
}

func newReport(path string) report {
	if dir, err := os.Getwd(); err == nil {
		if short, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(short) {
			path = short
		}
	}
	return report{file: path, seen: map[Problem]bool{}}
}

func (r *report) add(line int, key, message string) {
	r.count++
	// A message may quote a value of any length. Its fix is at the end.
	if part := 300; len(message) > 3*part {
		message = strings.ToValidUTF8(message[:part]+"…"+message[len(message)-part:], "")
	}
	if p := (Problem{r.file, line, key, message}); !r.seen[p] {
		r.seen[p] = true
		r.problems = append(r.problems, p)
	}
}

// at reports a problem with n, unless its syntax was at fault already.
func (r *report) at(n *node, format string, args ...any) {
	switch {
	case n == nil:
		r.add(0, "", fmt.Sprintf(format, args...))
	case n.Kind == document.Invalid:
		r.count++
	default:
		r.add(n.Line, n.Path(), fmt.Sprintf(format, args...))
	}
}

func (r *report) sorted() Problems {
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return r.problems
}

// hint ends a message about an unknown word with the likely one, or with all
// if they are few.
func hint(word string, known []string) string {
	if near := text.Suggest(word, known); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	if len(known) == 0 || len(known) > 12 {
		return ""
	}
	return "; use " + oneOf(known)
}

func oneOf(words []string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = text.TOMLString(w)
	}
	if last := len(quoted) - 1; last > 0 {
		return strings.Join(quoted[:last], ", ") + " or " + quoted[last]
	}
	return strings.Join(quoted, "")
}
