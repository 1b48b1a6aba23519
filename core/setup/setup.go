// Package setup brings together what is needed to work with one
// schedules.toml: the file, its state folder, secrets, plugins and processes.
// It opens no database, so commands that only look at the file leave no trace.
package setup

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/environ"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/outbox"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/runner"
	"example.com/orchestrator/core/secret"
	"example.com/orchestrator/core/sidecar"
)

// Options says which file to load, and how.
type Options struct {
	// Config is the file; empty looks where the command line does.
	Config string
	// StateDir overrides the file's state_dir.
	StateDir string
	// Env is the environment that jobs draw on; nil is this process's.
	Env []string
	Log *logrus.Logger
	// Reading skips asking plugins for their options, and survives a broken
	// file: there are then no jobs, and Setup.Broken says why.
	Reading bool
	// Explain keeps what warnings and settings need.
	Explain bool
}

// Setup is a loaded file with the means to run its jobs.
type Setup struct {
	*runner.Runner
	// File is as it was first loaded.
	File   *config.File
	Broken error

	options   Options
	isolating sync.Map // "plugin.action" of those that move a run to its own folder
	named     atomic.Pointer[[]string]
}

// Load reads the file. The error for a file with mistakes is a config.Problems.
func Load(o Options) (*Setup, error) {
	path, err := config.Find(o.Config)
	if err != nil {
		return nil, config.Problems{{Message: err.Error()}}
	}
	if o.Config = path; o.Env == nil {
		o.Env = os.Environ()
	}
	pool := process.NewPool()
	s := &Setup{options: o, Runner: &runner.Runner{Pool: pool, Plugins: sidecar.NewHost(pool, o.Log)}}
	if s.File, err = s.Reload(); err != nil && o.Reading && exists(path) {
		s.File, s.Broken, err = &config.File{Path: path, Dir: filepath.Dir(path), Zone: time.Local}, err, nil
	}
	if err == nil {
		err = s.place(s.File)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// place settles the folders, once.
func (s *Setup) place(file *config.File) (err error) {
	if s.Environ != nil {
		return nil
	}
	// A file that cannot say where its state is, is taken to have it where it last had.
	if s.StateDir = cmp.Or(s.options.StateDir, file.StateDir); s.StateDir == "" && file.Jobs == nil {
		s.StateDir, err = LastStateDir(file.Path)
	} else if s.StateDir == "" {
		s.StateDir, err = defaultStateDir(file.Path)
	}
	if err == nil {
		s.StateDir, err = filepath.Abs(s.StateDir)
	}
	s.ScratchDir = scratchDir(s.StateDir)
	s.Logs = LogsIn(s.StateDir)
	s.Environ = environ.New(s.options.Env, secret.Open(s.StateDir), s.Pool)
	return err
}

// Reload reads the file again.
func (s *Setup) Reload() (*config.File, error) {
	named := []string{s.options.Config}
	defer s.named.Store(&named)
	o := config.Options{Explain: s.options.Explain, Naming: func(path string) { named = append(named, path) }}
	if !s.options.Reading {
		o.Actions = s.Actions
	}
	return config.Load(s.options.Config, o)
}

// Named returns the file and those that it named when it was last read, even
// if that failed: creating a missing one may be what mends it.
func (s *Setup) Named() []string { return *s.named.Load() }

// Actions asks a plugin what it can do.
func (s *Setup) Actions(p job.Plugin) (actions []job.Action, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	plugin := sidecar.Plugin{Plugin: p}
	if !p.Command.IsZero() {
		if err := s.placeEarly(); err != nil {
			return nil, err
		}
		if plugin, err = s.Environ.Resolver(p.Dir).Plugin(ctx, p); err != nil {
			return nil, err
		}
	}
	actions, err = s.Plugins.Actions(ctx, plugin)
	for _, action := range actions {
		s.isolating.Store(p.Name+"."+action.Name, action.Isolates)
	}
	return actions, err
}

// placeEarly is for a plugin that is started while the file is first loaded:
// it may need secrets, and the file says where those are.
func (s *Setup) placeEarly() error {
	if s.Environ != nil {
		return nil
	}
	file, err := config.Load(s.options.Config, config.Options{})
	if err != nil {
		file = &config.File{Path: s.options.Config}
	}
	return s.place(file)
}

// Isolated reports whether one of a job's steps gives each run a folder of its own.
func (s *Setup) Isolated(j *job.Job) bool {
	return slices.ContainsFunc(j.Before, func(step job.Step) bool {
		isolates, _ := s.isolating.Load(step.Name())
		return step.Plugin != "" && isolates == true
	})
}

// Sender makes single deliveries to the file's notifiers.
func (s *Setup) Sender() outbox.Sender { return outbox.Sender{Plugins: s.Plugins, Environ: s.Environ} }

// Close stops the sidecars and keepers.
func (s *Setup) Close() {
	s.Plugins.Close()
	s.Pool.Close()
}
