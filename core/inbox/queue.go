package inbox

import (
	"container/heap"
	"io/fs"
	"time"
)

// entry is what is known of a task file that has not been claimed.
type entry struct {
	name     string
	size     int64
	modified time.Time
	changed  time.Time // when it was last seen to change
	whole    bool      // it was moved in, and has not changed since
	open     bool      // events say that a writer has yet to close it
	// A waiting entry may become ready at due, and must by deadline.
	due, deadline time.Time

	queue *queue
	index int
}

func (e *entry) same(info fs.FileInfo) bool {
	return info.Size() == e.size && info.ModTime().Equal(e.modified)
}

// moveTo takes the entry out of its queue and puts it in q, if there is one.
func (e *entry) moveTo(q *queue) {
	if e.queue != nil {
		heap.Remove(e.queue, e.index)
	}
	if e.queue = q; q != nil {
		heap.Push(q, e)
	}
}

// queue is a heap of entries, so that taking a task needs no listing or sorting.
type queue struct {
	entries []*entry
	less    func(a, b *entry) bool
}

func (q *queue) first() *entry      { return q.entries[0] }
func (q *queue) Len() int           { return len(q.entries) }
func (q *queue) Less(i, j int) bool { return q.less(q.entries[i], q.entries[j]) }

func (q *queue) Swap(i, j int) {
	q.entries[i], q.entries[j] = q.entries[j], q.entries[i]
	q.entries[i].index, q.entries[j].index = i, j
}

func (q *queue) Push(x any) {
	e := x.(*entry)
	e.index = len(q.entries)
	q.entries = append(q.entries, e)
}

func (q *queue) Pop() any {
	last := len(q.entries) - 1
	e := q.entries[last]
	q.entries[last] = nil
	q.entries = q.entries[:last]
	return e
}
