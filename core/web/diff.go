package web

import (
	"fmt"
	"html"
	"html/template"
	"io"
	"os"
	"slices"
	"strings"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

const (
	diffName  = "changes.diff"
	diffBytes = 256 << 10
	diffLines = 3000
	diffFiles = 100
)

// diff is the start of what a run changed.
type diff struct {
	Files  []*diffFile
	Notice string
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
	kept := slices.IndexFunc(run.Files, func(f job.File) bool { return f.Name == diffName })
	if kept < 0 {
		return nil
	}
	// Not the recorded path, nor a link out of the folder: a page shows only the run's own files.
	f, err := os.OpenInRoot(r.reader.Setup.Logs.Files(run.ID), diffName)
	var content []byte
	if err == nil {
		defer f.Close()
		content, err = io.ReadAll(io.LimitReader(f, diffBytes+1))
	}
	if err != nil {
		return &diff{Notice: fmt.Sprintf("The diff cannot be read from here. It was kept on %s, at %s", run.Machine, run.Files[kept].Path)}
	}
	d, whole := parseDiff(text.Plain(string(content)))
	if !whole || len(content) > diffBytes {
		d.Notice = "This is only the start. The whole diff is at " + run.Files[kept].Path
	}
	return d
}

func parseDiff(content string) (d *diff, whole bool) {
	d = new(diff)
	var file *diffFile
	inHunk, count := false, 0
	for line := range strings.Lines(content) {
		line = strings.TrimSuffix(line, "\n")
		names, begins := strings.CutPrefix(line, "diff --git ")
		if count++; count > diffLines || begins && len(d.Files) == diffFiles {
			return d, false
		}
		if begins || file == nil {
			file, inHunk = &diffFile{Name: diffName}, false
			if d.Files = append(d.Files, file); begins {
				file.Name = strings.TrimPrefix(names[strings.LastIndex(names, " b/")+1:], "b/")
				continue
			}
		}
		class := ""
		switch {
		case strings.HasPrefix(line, "@@"):
			class, inHunk = "hunk", true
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
