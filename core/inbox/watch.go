package inbox

import (
	"context"
	"os"
	"path/filepath"
	"time"
)

const (
	// rescan covers shares, where changes made by other machines send no events.
	rescan = 5 * time.Second
	// poll is for a folder that cannot be watched, as when it is missing.
	poll = time.Second
)

// Watch calls wake whenever Next may have something new to say, until ctx ends.
// It outlasts the folder being deleted and made again. Call it once at a time.
func (f *Folder) Watch(ctx context.Context, wake func()) {
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.watched = false
	}()
	for ctx.Err() == nil {
		f.follow(ctx, wake)
	}
}

// follow watches the folder that now has the inbox's name, for as long as it does.
func (f *Folder) follow(ctx context.Context, wake func()) {
	folder, _ := os.Stat(f.dir)
	// On Windows this is also what records which folder it is.
	period, present := poll, os.SameFile(folder, folder)
	var lost <-chan struct{}
	if events, err := listen(f.dir, f.notice); err == nil {
		defer events.stop()
		period, lost = rescan, events.done
	}
	tick := time.NewTicker(period)
	defer tick.Stop()
	due := time.NewTimer(period)
	defer due.Stop()

	for scan := true; ; {
		if f.step(scan, due) {
			wake()
		}
		scan = false
		select {
		case <-ctx.Done():
			return
		case <-lost:
			// Let whoever removed the folder finish, and do not spin if watching keeps failing.
			select {
			case <-ctx.Done():
			case <-time.After(gather):
			}
			return
		case <-tick.C:
			// On Windows a deleted folder can linger, emptied, until its watch is given up.
			emptied := !exists(filepath.Join(f.dir, runningDir))
			if now, _ := os.Stat(f.dir); lost == nil || emptied || !present || !os.SameFile(folder, now) {
				return
			}
			scan = true
		case <-f.nudge:
		case <-due.C:
		}
	}
}

// step does what is due, sets the timer for what is due next, and reports
// whether there is reason to call Next.
func (f *Folder) step(scan bool, due *time.Timer) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if scan {
		f.scan()
		f.watched = true
	}
	f.promote()
	if f.waiting.Len() > 0 {
		due.Reset(time.Until(f.waiting.first().deadline))
	} else {
		due.Stop()
	}
	news := f.news && f.ready.Len() > 0 || scan && (f.ready.Len() > 0 || f.scanErr != nil)
	f.news = false
	return news
}

// listener passes on the system's events for a folder.
type listener struct {
	close func() error
	// done is closed when no more will come.
	done chan struct{}
}

func (l *listener) stop() {
	_ = l.close()
	<-l.done
}
