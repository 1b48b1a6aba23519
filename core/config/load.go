package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"example.com/orchestrator/core/config/document"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/schedule"
	"example.com/orchestrator/core/text"
)

// The limits. Past one, a file is refused at once.
const (
	MaxFileSize = 16 << 20
	// MaxTextSize is for a prompt, and for a file of rules, a schema or MCP servers.
	MaxTextSize = 1 << 20
	MaxJobs     = 50_000
	// MaxItems is for a list, an env, and the plugins and notifiers.
	MaxItems    = 1000
	maxProblems = document.MaxFaults
)

// Options says how much Load checks and keeps.
type Options struct {
	// Actions says what a plugin can do. It is called once for each plugin in
	// use. If it is nil, actions and their options are not checked.
	Actions func(job.Plugin) ([]job.Action, error)
	// Explain keeps the lines that Warnings and Settings give, at some cost in memory.
	Explain bool
	// Naming, if set, is told of each file that this one names, whether or not
	// it exists and the load succeeds: mending one is a reason to load again.
	Naming func(path string)
}

// Load reads and checks a file. The error is a Problems.
func Load(path string, o Options) (*File, error) {
	source, err := text.ReadOrdinary(path, MaxFileSize)
	if err != nil {
		r := newReport(path)
		if errors.Is(err, fs.ErrNotExist) {
			r.at(nil, "there is no such file; create it with `orchestrator init`")
		} else {
			r.at(nil, "%v", cause(err))
		}
		return nil, r.problems
	}
	return Parse(path, source, o)
}

// Parse is Load for text, as text.Decode returns it, that stands or would stand at path.
func Parse(path, source string, o Options) (*File, error) {
	l := newLoader(path, o)
	if len(source) > MaxFileSize {
		l.at(nil, "it is larger than the limit of %d MiB", MaxFileSize>>20)
		return nil, l.problems
	}
	_, _ = io.WriteString(l.digest, source)
	root, faults := document.Parse(source)
	for _, f := range faults {
		l.add(f.Line, f.Key, f.Message)
	}
	if root != nil {
		l.read(root)
	}
	if len(l.problems) > 0 {
		problems := l.sorted()
		if l.full() {
			problems = append(problems[:maxProblems], Problem{File: l.file, Message: fmt.Sprintf("stopped after %d errors", maxProblems)})
		}
		return nil, problems
	}
	l.out.Digest = hex.EncodeToString(l.digest.Sum(nil))
	if o.Explain {
		l.out.origin = l.origin
	}
	return l.out, nil
}

// loader is the state of one load. Its caches make the cost of a job that is
// like another a few map look-ups, and let the two share memory.
type loader struct {
	report
	origin
	out     *File
	options Options
	digest  hash.Hash
	now     time.Time

	kept    map[string]string
	paths   map[string]string
	files   map[string]namedFile
	named   map[string]bool
	actions map[string][]job.Action // nil for a plugin that cannot be asked
	windows map[windowKey]bool
}

func newLoader(path string, o Options) *loader {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	f := defaultFile()
	f.Path, f.Dir, f.Named = path, filepath.Dir(path), []string{path}
	f.byName, f.schedules = map[string]*job.Job{}, map[scheduleKey]*schedule.Schedule{}
	return &loader{
		report: newReport(path), out: f, options: o, digest: sha256.New(), now: time.Now(),
		kept: map[string]string{}, paths: map[string]string{}, files: map[string]namedFile{},
		named: map[string]bool{path: true}, actions: map[string][]job.Action{}, windows: map[windowKey]bool{},
	}
}

func (l *loader) full() bool { return len(l.problems) >= maxProblems }

// keep copies s out of the file's text, so that the text can be freed.
func (l *loader) keep(s string) string {
	kept, ok := l.kept[s]
	if !ok {
		kept = strings.Clone(s)
		l.kept[kept] = kept
	}
	return kept
}

// read takes the tables in the order in which they depend on one another.
func (l *loader) read(root *node) {
	l.root, l.defaults, l.tables = root, root.Get("defaults"), map[*job.Job]*node{}
	topKeys().read(l, root, l.out, func(n *node) bool { return isSection(n.Key) })
	l.out.Zone, _ = schedule.Zone(l.out.Timezone)
	budgetKeys().read(l, root.Get("budget"), &l.out.Budget, nil)
	webKeys().read(l, root.Get("web"), &l.out.Web, nil)
	fleetKeys().read(l, root.Get("fleet"), &l.out.Fleet, nil)
	l.readPlugins(root.Get("plugins"))
	l.readJobs(root.Get("jobs"))
	l.readNotifiers(root.Get("notify"))
	l.checkAcrossJobs()
}

// origin says where in the file a job's settings come from.
type origin struct {
	root, defaults *node
	tables         map[*job.Job]*node
}

// source is the entry that gives a job's key its value, or nil.
func (o *origin) source(j *job.Job, key string) *node {
	if n := o.tables[j].Get(key); n != nil {
		return n
	}
	return o.defaults.Get(key)
}

// place is the line to blame for a key: its source, or else the job's header.
func (o *origin) place(j *job.Job, key string) *node {
	if n := o.source(j, key); n != nil {
		return n
	}
	return o.tables[j]
}

// item is the place of one item of a list.
func (o *origin) item(j *job.Job, key string, i int) *node {
	if items := o.source(j, key).Each(); i < len(items) {
		return items[i]
	}
	return o.tables[j]
}

// variable is the place of one name in env, which is merged and not replaced.
func (o *origin) variable(j *job.Job, name string) *node {
	if n := o.tables[j].Get("env").Get(name); n != nil {
		return n
	}
	return o.defaults.Get("env").Get(name)
}

// cause drops the operation and the path, which the message has already.
func cause(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}
