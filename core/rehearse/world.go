package rehearse

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/orchestrator/core/claude/rule"
)

// mostLinks ends a loop of symbolic links.
const mostLinks = 40

// world is a scratch folder that stands for the root of the file system. Every
// path of the job has its twin there, so rules, "~" and ".." mean what they do
// in a run. It copies the real folders and links on the way to a path, and no content.
type world struct {
	job *Job
	// base holds root and, beside it, the rehearsal's own files.
	base, root string
	// err is the first failure to build it.
	err error
}

func newWorld(j *Job) (*world, error) {
	base, err := os.MkdirTemp("", "rehearsal")
	if err != nil {
		return nil, err
	}
	if real, err := filepath.EvalSymlinks(base); err == nil {
		base = real
	}
	return &world{job: j, base: base, root: filepath.Join(base, "root")}, nil
}

// at is the twin of an absolute path. A drive or a share becomes a folder.
func (w *world) at(path string) string {
	path = filepath.Clean(path)
	volume := filepath.VolumeName(path)
	return filepath.Join(w.root, strings.ToLower(strings.TrimSuffix(volume, ":")), path[len(volume):])
}

// outline makes the folders and links that lead to path, and returns its twin.
func (w *world) outline(path string) string {
	w.follow(filepath.Clean(path), new(mostLinks))
	return w.at(path)
}

// follow returns where path really leads. The links that it makes stay in the world.
func (w *world) follow(path string, links *int) string {
	if parent := filepath.Dir(path); parent != path {
		path = filepath.Join(w.follow(parent, links), filepath.Base(path))
	}
	source := path
	if path != w.job.request.Dir {
		source = w.job.source(path)
	}
	info, err := os.Lstat(source)
	switch {
	case err != nil:
	case info.IsDir():
		w.check(os.MkdirAll(w.at(path), 0o700))
	case info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 && *links > 0:
		*links--
		target, err := os.Readlink(source)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		target = w.follow(filepath.Clean(target), links)
		w.check(os.MkdirAll(filepath.Dir(w.at(path)), 0o700))
		// It may be there already. Where Windows allows no link, a folder takes its place.
		_ = os.Symlink(w.at(target), w.at(path))
		return target
	}
	return path
}

// folder makes the twin of a folder, whether or not the real one exists yet.
func (w *world) folder(path string) string {
	w.check(os.MkdirAll(w.at(w.follow(filepath.Clean(path), new(mostLinks))), 0o700))
	w.check(os.MkdirAll(w.at(path), 0o700))
	return w.at(path)
}

// file makes the twin of a file, unless something is there.
func (w *world) file(path, content string) string {
	twin := filepath.Join(w.folder(filepath.Dir(path)), filepath.Base(path))
	w.folder(filepath.Dir(w.follow(path, new(mostLinks))))
	if !exists(twin) {
		w.check(os.WriteFile(twin, []byte(content), 0o600))
	}
	return twin
}

func (w *world) check(err error) { w.err = cmp.Or(w.err, err) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func each(list []string, f func(string) string) []string {
	list = slices.Clone(list)
	for i := range list {
		list[i] = f(list[i])
	}
	return list
}

// rule points a rule's absolute paths at their twins.
func (w *world) rule(written string) string {
	r, err := rule.Parse(written)
	if err != nil {
		return written
	}
	route, root := Route{tool: r.Tool}, rule.File(r.Tool, w.root).Pattern
	switch pattern := rule.FromDrive(r.Pattern); {
	case r.Tool == "Bash":
		r.Pattern = w.command(r.Pattern)
	case (route.reads() || route.writes()) && strings.HasPrefix(pattern, "//") && !strings.HasPrefix(pattern, root+"/"):
		r.Pattern = root + pattern[1:]
	}
	return r.String()
}

// absoluteWord finds the start of an absolute path in a command: what comes before it, and its first folder.
var absoluteWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[\s'"=<>])(/[\w.-]+|[A-Za-z]:/)`)
})

// command points a command's absolute paths at their twins. Commands are never
// run, but the CLI judges them by the paths in them. What only looks like a path,
// such as a pattern of sed, has no first folder on this machine.
func (w *world) command(line string) string {
	return absoluteWord().ReplaceAllStringFunc(line, func(match string) string {
		parts := absoluteWord().FindStringSubmatch(match)
		before, top := parts[1], parts[2]
		if top == "/dev" || !filepath.IsAbs(top) || !exists(top) && !exists(w.at(top)) {
			return match
		}
		twin := filepath.ToSlash(w.at(top))
		if strings.HasSuffix(top, "/") {
			twin += "/"
		}
		return before + twin
	})
}

// real turns the twins in something that the CLI said back into what they stand for.
func (w *world) real(said string) string {
	pairs := []string{rule.File("Read", w.root).Pattern, "/"}
	for _, path := range []string{w.job.dir, w.job.home()} {
		if drive := filepath.VolumeName(path); drive != "" {
			pairs = append(pairs, w.at(drive+`\`), drive, filepath.ToSlash(w.at(drive+`\`)), drive)
		}
	}
	return strings.NewReplacer(append(pairs, w.root, "")...).Replace(said)
}
