package core

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
)

// alertOfToken gives a month's notice of a stored token's end.
func (e *Engine) alertOfToken() {
	if w := e.setup.Environ.AgingToken(); w != nil {
		e.attend(fmt.Sprint("token:", w.SetAt.Unix()), job.Event{Title: "The Claude token is about to run out", Message: w.Message, Remedy: w.Remedy})
	}
}

// alertOfBrokenFile waits until a file has been left broken, so that a slip
// that is mended a minute later troubles nobody.
func (e *Engine) alertOfBrokenFile() {
	l := e.loaded.Load()
	if info, err := os.Stat(l.Path); l.broken != nil && (err != nil || time.Since(info.ModTime()) > 10*time.Minute) {
		e.attend(fmt.Sprintf("broken:%.8x", sha256.Sum256([]byte(l.broken.Error()))), job.Event{
			Title:   filepath.Base(l.Path) + " is broken",
			Message: "The last good version stays in force, but the daemon would not start again.",
			Remedy:  "See what to mend: orchestrator check",
		})
	}
}

func (e *Engine) attend(key string, event job.Event) {
	if _, err := e.apply(false, func(q *queue.Queue) error { q.Attend(key, event); return nil }); err != nil {
		e.log.WithError(err).Error("Cannot queue a notification")
	}
}
