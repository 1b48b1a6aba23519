// Package inbox keeps a folder of task files: it says which are ready, and moves
// each from the folder through .running to done or failed. Every move is one
// rename that replaces nothing, so a crash leaves each task in exactly one place.
package inbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// The folders inside an inbox.
const (
	runningDir = ".running"
	doneDir    = "done"
	failedDir  = "failed"
	outboxDir  = "outbox"
)

const (
	// settle is how long a file written in place must stay unchanged. Its writer
	// may open it again, as a script does with > and then >>.
	settle = time.Second
	// slowSettle is for an empty file, which is often a placeholder, and for
	// shares, where what one machine writes is slow to show on another.
	slowSettle = 5 * time.Second
	// gather lets files that were written together become ready together, so
	// that they start in name order.
	gather = 100 * time.Millisecond
	// longestPause is how long a writer known only from events is waited for.
	// Some changes are never followed by a close.
	longestPause = 10 * time.Minute
)

// Folder is one inbox. It is safe for concurrent use.
type Folder struct {
	dir string
	// nudge tells Watch that the queues have changed.
	nudge chan struct{}
	// claiming keeps Claimed from clearing away a claim that is being made.
	claiming sync.Mutex

	mu      sync.Mutex
	entries map[string]*entry // each is in one of the queues
	ready   queue
	waiting queue
	news    bool // a task has become ready since Watch last said so
	watched bool
	remote  bool
	scanErr error
}

// New returns the inbox in dir, an absolute path, without touching the disk.
func New(dir string) *Folder {
	return &Folder{
		dir:     dir,
		nudge:   make(chan struct{}, 1),
		entries: map[string]*entry{},
		ready:   queue{less: func(a, b *entry) bool { return a.name < b.name }},
		waiting: queue{less: func(a, b *entry) bool { return a.deadline.Before(b.deadline) }},
	}
}

// Prepare makes the folders, which a person may delete at any time.
func (f *Folder) Prepare() error {
	// Whoever can write here can start runs, so a new inbox is private.
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the inbox: %w; choose a folder that you can write in", err)
	}
	for _, name := range []string{runningDir, doneDir, failedDir, outboxDir} {
		path := filepath.Join(f.dir, name)
		if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("cannot use the inbox: %w; choose a folder that you can write in", err)
		}
		// A link would let whoever drops tasks have files written elsewhere.
		if info, err := os.Lstat(path); err != nil || !info.IsDir() {
			return fmt.Errorf("%s must be a real folder, not a link or a file; move it out of the way", path)
		}
	}
	return nil
}

// Next returns the first ready task in name order. A task that is still being
// written does not hold up those behind it. A missing folder has no tasks.
func (f *Folder) Next() (name string, ok bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if name, ok = f.firstReady(); !ok && !f.watched {
		f.scan()
		name, ok = f.firstReady()
	}
	if ok {
		return name, true, nil
	}
	return "", false, f.scanErr
}

func (f *Folder) firstReady() (string, bool) {
	f.promote()
	for f.ready.Len() > 0 {
		if e := f.ready.first(); f.confirm(e) {
			return e.name, true
		}
	}
	return "", false
}

// promote makes ready the entries that have waited long enough.
func (f *Folder) promote() {
	now := time.Now()
	for f.waiting.Len() > 0 && !f.waiting.first().deadline.After(now) {
		for f.waiting.Len() > 0 && !f.waiting.first().due.After(now) {
			f.hold(f.waiting.first(), 0)
		}
	}
}

// confirm takes a last look at a file. If it is not ready after all, it is
// forgotten or sent back to wait.
func (f *Folder) confirm(e *entry) bool {
	path := filepath.Join(f.dir, e.name)
	info, err := os.Lstat(path)
	if err != nil || !e.same(info) {
		f.note(e.name, altered)
		return false
	}
	if !ordinary(info) {
		return true // to be filed as failed, unopened
	}
	busy, known := hasWriter(path, f.remote)
	quiet := time.Since(e.changed)
	if busy || !known && e.open && quiet < longestPause {
		f.hold(e, min(max(quiet, 10*time.Millisecond), settle))
		return false
	}
	return true
}

// scan brings the entries into line with the folder. It looks only at new
// names: confirm finds any change in the rest.
func (f *Folder) scan() {
	files, err := os.ReadDir(f.dir)
	f.scanErr = nil
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.scanErr = fmt.Errorf("cannot read the inbox: %w", err)
		return
	}
	f.remote = isRemote(f.dir)
	present := make(map[string]bool, len(files))
	for _, file := range files {
		present[file.Name()] = true
		if f.entries[file.Name()] == nil {
			f.note(file.Name(), listed)
		}
	}
	for name := range f.entries {
		if !present[name] {
			f.forget(name)
		}
	}
}

// change is what is known to have happened to a name.
type change int

const (
	listed   change = iota // a scan found it
	altered                // it has changed or gone
	movedIn                // it arrived whole
	appeared               // it was created or moved in, and the system does not say which
	created                // these three come only from a system that reports closes
	written
	closed
	overflowed // events were lost
)

// note looks at a name and decides how long it must wait.
func (f *Folder) note(name string, what change) {
	if !isTask(name) {
		return
	}
	info, err := os.Lstat(filepath.Join(f.dir, name))
	if err != nil || info.IsDir() || isHidden(info) {
		f.forget(name)
		return
	}
	e := f.entries[name]
	if e == nil {
		e = &entry{name: name}
		f.entries[name] = e
	}
	empty := info.Size() == 0
	e.whole = what == movedIn || what == closed && e.whole && e.same(info)
	e.open = what == written || what == created && empty || what == altered && e.open
	e.size, e.modified, e.changed = info.Size(), info.ModTime(), time.Now()

	wait := settle
	if empty || f.remote {
		wait = slowSettle
	}
	switch {
	case e.whole:
		wait = 0
	case what == appeared && !empty:
		// If it was written here, the event that says so is right behind.
		wait = 30 * time.Millisecond
	case what == listed && !f.remote:
		// A local file's times come from our own clock, so its age counts.
		wait -= max(time.Since(changeTime(info)), 0)
	}
	f.hold(e, wait)
}

// hold queues an entry to be ready after a wait.
func (f *Folder) hold(e *entry, wait time.Duration) {
	if wait <= 0 {
		e.moveTo(&f.ready)
		f.news = true
	} else {
		e.due = time.Now().Add(wait)
		e.deadline = e.due.Add(min(wait/10, gather))
		e.moveTo(&f.waiting)
	}
	select {
	case f.nudge <- struct{}{}:
	default:
	}
}

func (f *Folder) forget(name string) {
	if e := f.entries[name]; e != nil {
		e.moveTo(nil)
		delete(f.entries, name)
	}
}

// notice is note for callers that do not hold the lock.
func (f *Folder) notice(name string, what change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if what == overflowed {
		f.scan()
	} else {
		f.note(name, what)
	}
}
