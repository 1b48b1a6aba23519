package core

import (
	"sync"
	"time"

	"example.com/orchestrator/core/store"
)

// clock is how far the database's clock is ahead of this machine's. It stays
// at zero for SQLite, and for machines that keep the same time.
type clock struct {
	mu    sync.Mutex
	ahead time.Duration
}

// observe corrects the clock as little as a transaction allows: the database
// read its own at some moment between sent and now.
func (c *clock) observe(tx *store.Tx, sent time.Time) {
	least, most := time.Until(tx.Now), tx.Now.Sub(sent)+time.Millisecond
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ahead = min(max(c.ahead, least), most)
}

func (c *clock) offset() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ahead
}

func (c *clock) now() time.Time { return time.Now().Round(0).Add(c.offset()) }

// local is when this machine's clock will show what the database's shows at t.
func (c *clock) local(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(-c.offset())
}
