// Package config turns schedules.toml into jobs, or into every mistake in it
// with its line and its fix. One table of keys drives the parser, [defaults],
// Settings, Snapshot, the JSON Schema and the reference page.
package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/schedule"
)

// Name is what the file is called unless the user names another.
const Name = "schedules.toml"

// File is a loaded schedules.toml. It is never changed, so it may be shared.
// A zero limit is "none".
type File struct {
	Path, Dir string
	// Digest covers the decoded text and the prompts, rules, schemas and MCP
	// files that it names, but not where they are, so that copies compare equal.
	Digest string

	// Timezone is empty for the machine's.
	Timezone               string
	Zone                   *time.Location
	MaxAgents, MaxCommands int
	// Claude and StateDir are empty if unset.
	Claude, StateDir string
	Retain           time.Duration
	RetainSize       int64
	KeepAwake        string
	Budget           job.Budget

	// Jobs and Notifiers are in file order.
	Jobs      []*job.Job
	Notifiers []job.Notifier
	Plugins   map[string]job.Plugin
	Web       Web
	Fleet     Fleet

	// Named has the absolute paths of this file and of the files it names.
	Named []string

	byName    map[string]*job.Job // in lower case
	schedules map[scheduleKey]*schedule.Schedule
	origin    origin

	followersOnce sync.Once
	followers     map[string][]*job.Job
}

// Web is the [web] table.
type Web struct {
	// Listen is a loopback host and a port, or empty.
	Listen string
	// Hosts are further Host names that a reverse proxy may send.
	Hosts []string
}

// Fleet is the [fleet] table.
type Fleet struct {
	Database job.Value
}

type scheduleKey struct{ zone, expressions string }

func scheduleOf(j *job.Job) scheduleKey {
	return scheduleKey{j.Timezone, strings.Join(j.Schedules, "\n")}
}

// Lookup finds a job by its name in any letter case, or returns nil.
func (f *File) Lookup(name string) *job.Job { return f.byName[strings.ToLower(name)] }

// Job is Lookup with an error that suggests a name.
func (f *File) Job(name string) (*job.Job, error) {
	if j := f.Lookup(name); j != nil {
		return j, nil
	}
	names := make([]string, len(f.Jobs))
	for i, j := range f.Jobs {
		names[i] = j.Name
	}
	return nil, fmt.Errorf("there is no job %q%s", name, hint(name, names))
}

// Followers returns the jobs that follow the named one.
func (f *File) Followers(name string) []*job.Job {
	f.followersOnce.Do(func() {
		f.followers = map[string][]*job.Job{}
		for _, j := range f.Jobs {
			if j.Follows.Job != "" {
				f.followers[j.Follows.Job] = append(f.followers[j.Follows.Job], j)
			}
		}
	})
	return f.followers[name]
}

// Schedule returns the job's schedule, or nil. Equal schedules are shared.
func (f *File) Schedule(j *job.Job) *schedule.Schedule { return f.schedules[scheduleOf(j)] }

// Plugin returns a declared plugin, or else the bundled one of that name.
func (f *File) Plugin(name string) job.Plugin {
	if p, ok := f.Plugins[name]; ok {
		return p
	}
	return job.Plugin{Name: name}
}

// Find returns the absolute path of the file to load: the one that the flag
// names, or the first of ./schedules.toml and the user's own that exists.
func Find(flag string) (string, error) {
	if flag != "" {
		path, err := expandHome(flag)
		if err != nil {
			return "", err
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, Name)
		}
		return filepath.Abs(path)
	}
	places := []string{Name}
	if dir, err := os.UserConfigDir(); err == nil {
		places = append(places, filepath.Join(dir, "orchestrator", Name))
	}
	for _, path := range places {
		if _, err := os.Lstat(path); err == nil {
			return filepath.Abs(path)
		}
		// Notepad adds the ending and Explorer hides it.
		if _, err := os.Stat(path + ".txt"); err == nil {
			return "", fmt.Errorf("%s was saved as %s.txt; remove .txt from its name", Name, path)
		}
	}
	places[0] = "in this folder"
	return "", fmt.Errorf("there is no %s %s; create one with `orchestrator init`, or name one with -c", Name, strings.Join(places, " or at "))
}
