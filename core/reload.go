package core

import (
	"crypto/sha256"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// loaded is the file in force.
type loaded struct {
	*config.File
	// broken is what is wrong with the file as it is on disk now.
	broken error
	// stamp is how the files stood when they were last read.
	stamp [sha256.Size]byte
	// plan belongs to the loop. It is nil unless the engine serves.
	plan    *plan
	digests map[*job.Job]string
}

func newLoaded(file *config.File, broken error, named []string) *loaded {
	return &loaded{File: file, broken: broken, stamp: stamp(named), digests: map[*job.Job]string{}}
}

func stamp(named []string) (sum [sha256.Size]byte) {
	hash := sha256.New()
	for _, path := range named {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(hash, info.Size(), info.ModTime().UnixNano())
		}
	}
	hash.Sum(sum[:0])
	return sum
}

// Refresh reloads a file that was saved too recently for the watcher to have
// told, so that a command sees what the user has just written.
func (e *Engine) Refresh() {
	if l := e.loaded.Load(); !e.options.Reading && stamp(e.setup.Named()) != l.stamp {
		e.reload()
	}
}

// reload puts the file on disk in force, unless it is broken.
func (e *Engine) reload() {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	defer e.freeMemory()
	old := e.loaded.Load()
	kept, named := *old, e.setup.Named()
	kept.stamp = stamp(named)
	file, err := e.setup.Reload()
	if !slices.Equal(named, e.setup.Named()) {
		kept.stamp = stamp(e.setup.Named())
	}
	if err == nil && file.Digest != old.Digest {
		l := newLoaded(file, nil, nil)
		l.stamp = kept.stamp
		if err = e.install(l); err != nil {
			e.unplanned.Store(true) // The fault is the database's, and may pass.
		} else {
			e.log.Infof("Reloaded %s: %s", file.Path, text.Count(len(file.Jobs), "job"))
			e.warnOfRestart(old.File, file)
			return
		}
	}
	kept.broken = err
	e.loaded.Store(&kept)
	if err != nil && (old.broken == nil || old.broken.Error() != err.Error()) {
		for line := range strings.Lines(err.Error()) {
			e.log.Error(strings.TrimSpace(line))
		}
		e.log.Warn("The file was not reloaded; the last good one stays in force")
	}
}

// replan puts the file in force again, after the database has failed or another copy has changed.
func (e *Engine) replan() {
	if e.loaded.Load().broken != nil {
		e.reload()
	}
	e.reloading.Lock()
	defer e.reloading.Unlock()
	if e.install(new(*e.loaded.Load())) != nil {
		e.unplanned.Store(true)
	}
}

func (e *Engine) warnOfRestart(old, file *config.File) {
	if old.StateDir != file.StateDir || old.Web.Listen != file.Web.Listen || fmt.Sprint(old.Fleet) != fmt.Sprint(file.Fleet) {
		e.log.Warn("Changes to state_dir, [web] listen and [fleet] take effect when the daemon is restarted")
	}
}

// install puts a file in force. The caller holds e.reloading.
func (e *Engine) install(l *loaded) (err error) {
	if e.serving() && !e.options.Worker {
		if l.plan, err = e.newPlan(l.File); err != nil {
			return err
		}
	}
	e.loaded.Store(l)
	e.watchInboxes()
	e.mu.Lock()
	e.keepAwake()
	e.mu.Unlock()
	e.kick()
	return nil
}

// freeMemory gives back what loading a large file has left behind. That is many times
// the jobs' own size, and an idle daemon would keep it.
func (e *Engine) freeMemory() {
	if len(e.file().Jobs) > 500 {
		e.background.Go(debug.FreeOSMemory)
	}
}
