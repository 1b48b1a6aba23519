package store

import (
	"database/sql"
	"time"

	"example.com/orchestrator/core/job"
)

// Delivery is an event on its way to one notifier.
type Delivery struct {
	Seq      int64
	Notifier string
	Event    job.Event
	Tries    int
	// Due is when it is next tried; nil gives it up.
	Due *time.Time
	// Sender is the process that is trying it now, if any.
	Sender string
	// Error is why the last try failed.
	Error string
}

// Enqueue adds an event to a notifier's queue.
func (tx *Tx) Enqueue(notifier string, e *job.Event) {
	tx.exec("INSERT INTO deliveries (notifier, event, due) VALUES (?, ?, ?)", notifier, encode(tx, e), tx.Now.UnixMilli())
}

// Backlog is one notifier's undelivered events.
type Backlog struct {
	Notifier string `json:"notifier"`
	Waiting  int    `json:"waiting"`
	// GivenUp counts the events that will not be tried again.
	GivenUp int `json:"given_up"`
	// Error is that of the latest event to have failed.
	Error string `json:"error"`
}

// Backlogs returns the notifiers that have undelivered events.
func (tx *Tx) Backlogs() (backlogs []Backlog) {
	var b Backlog
	tx.each("SELECT notifier, count(due), count(*) - count(due) FROM deliveries GROUP BY notifier ORDER BY notifier", nil,
		func() { backlogs = append(backlogs, b) }, &b.Notifier, &b.Waiting, &b.GivenUp)
	for i := range backlogs {
		tx.get("SELECT error FROM deliveries WHERE notifier = ? AND error <> '' ORDER BY seq DESC LIMIT 1",
			args{backlogs[i].Notifier}, &backlogs[i].Error)
	}
	return backlogs
}

// NextDelivery returns a notifier's oldest waiting event, or nil. Later ones
// wait behind it, so they arrive in order and a dead endpoint gets one try for
// each backoff.
func (tx *Tx) NextDelivery(notifier string) *Delivery {
	var event string
	var due sql.NullInt64
	d := &Delivery{Notifier: notifier}
	if !tx.get("SELECT seq, event, tries, due, sender, error FROM deliveries WHERE notifier = ? AND due IS NOT NULL ORDER BY seq LIMIT 1",
		args{notifier}, &d.Seq, &event, &d.Tries, &due, &d.Sender, &d.Error) {
		return nil
	}
	d.Event, d.Due = decode[job.Event](tx, event), instant(due)
	return d
}

// UpdateDelivery saves how a delivery stands.
func (tx *Tx) UpdateDelivery(d *Delivery) {
	tx.exec("UPDATE deliveries SET tries = ?, due = ?, sender = ?, error = ? WHERE seq = ?", int64(d.Tries), millis(d.Due), d.Sender, d.Error, d.Seq)
}

// Delivered removes a delivery, and the notifier's given-up ones: it works again.
func (tx *Tx) Delivered(d *Delivery) {
	tx.exec("DELETE FROM deliveries WHERE notifier = ? AND (seq = ? OR due IS NULL)", d.Notifier, d.Seq)
}

// DropDeliveries empties a notifier's queue.
func (tx *Tx) DropDeliveries(notifier string) {
	tx.exec("DELETE FROM deliveries WHERE notifier = ?", notifier)
}
