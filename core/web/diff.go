package web

import (
	"fmt"
	"html"
	"html/template"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

const (
	// The git plugin keeps what it delivered under the first name, and any other work under the second.
	diffName, unpublishedName = "changes.diff", "unpublished.patch"

	diffBytes = 256 << 10
	diffLines = 3000
	diffFiles = 100
)

// diff is the start of what a run changed.
type diff struct {
	Files       []*diffFile
	Notice      string
	Unpublished bool
}

type diffFile struct {
	Name           string
	Added, Removed int
	lines          strings.Builder
}

// Lines is the file's hunks.
func (f *diffFile) Lines() template.HTML { return template.HTML(f.lines.String()) }

// readDiff returns nil if the run kept none.
func readDiff(r *request, run *job.Run) *diff {
	for _, name := range []string{diffName, unpublishedName} {
		if at := slices.IndexFunc(run.Files, func(f job.File) bool { return f.Name == name }); at >= 0 {
			d := readKept(r, run, run.Files[at])
			d.Unpublished = name == unpublishedName
			return d
		}
	}
	return nil
}

func readKept(r *request, run *job.Run, kept job.File) *diff {
	// Not the recorded path, nor a link out of the folder: a page shows only the run's own files.
	f, err := os.OpenInRoot(r.reader.Setup.Logs.Files(run.ID), kept.Name)
	var content []byte
	if err == nil {
		defer f.Close()
		content, err = io.ReadAll(io.LimitReader(f, diffBytes+1))
	}
	if err != nil {
		return &diff{Notice: fmt.Sprintf("The diff cannot be read from here. It was kept on %s, at %s", run.Machine, kept.Path)}
	}
	d, whole := parseDiff(text.Plain(string(content)))
	if !whole || len(content) > diffBytes {
		d.Notice = "This is only the start. The whole diff is at " + kept.Path
	}
	return d
}

// newName picks the second of "a/OLD b/NEW". Git quotes a name that has odd characters.
func newName(names string) string {
	if name, err := strconv.Unquote(names[strings.LastIndex(names, ` "b/`)+1:]); err == nil {
		return text.Line(strings.TrimPrefix(name, "b/"), 300)
	}
	return strings.TrimPrefix(names[strings.LastIndex(names, " b/")+1:], "b/")
}

func parseDiff(content string) (d *diff, whole bool) {
	d = new(diff)
	var file *diffFile
	inHunk, binary, count := false, false, 0
	for line := range strings.Lines(content) {
		line = strings.TrimSuffix(line, "\n")
		names, begins := strings.CutPrefix(line, "diff --git ")
		// Neither the note of the base commit nor a binary file's encoding is for reading.
		if !begins && (binary || file == nil && (line == "" || strings.HasPrefix(line, "base-commit: "))) {
			continue
		}
		if count++; count > diffLines || begins && len(d.Files) == diffFiles {
			return d, false
		}
		if begins || file == nil {
			file, inHunk, binary = &diffFile{Name: diffName}, false, false
			if d.Files = append(d.Files, file); begins {
				file.Name = newName(names)
				continue
			}
		}
		class := ""
		switch {
		case strings.HasPrefix(line, "@@"):
			class, inHunk = "hunk", true
		case !inHunk && line == "GIT binary patch":
			line, binary = "A binary file", true
		case !inHunk && (strings.HasPrefix(line, "index ") || strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")):
			continue
		case inHunk && strings.HasPrefix(line, "+"):
			class, file.Added = "added", file.Added+1
		case inHunk && strings.HasPrefix(line, "-"):
			class, file.Removed = "removed", file.Removed+1
		}
		file.lines.WriteString(`<span class="` + class + `">` + html.EscapeString(line) + "\n</span>")
	}
	return d, true
}
