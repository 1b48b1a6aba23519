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
	// Due is when the next try is.
	Due *time.Time `json:"due"`
	// Error is that of the latest event to have failed.
	Error string `json:"error"`
}

// Backlogs returns the notifiers that have undelivered events.
func (tx *Tx) Backlogs() (backlogs []Backlog) {
	var b Backlog
	var due sql.NullInt64
	tx.each(`SELECT notifier, count(due), count(*) - count(due), min(due) FROM deliveries GROUP BY notifier ORDER BY notifier`, nil, func() {
		b.Due = instant(due)
		backlogs = append(backlogs, b)
	}, &b.Notifier, &b.Waiting, &b.GivenUp, &due)
	for i := range backlogs {
		tx.get("SELECT error FROM deliveries WHERE notifier = ? AND error <> '' ORDER BY seq DESC LIMIT 1",
			args{backlogs[i].Notifier}, &backlogs[i].Error)
	}
	return backlogs
}

// NextDelivery returns a notifier's oldest waiting event and when it is due.
// Later ones wait behind it, so they arrive in order and a dead endpoint gets
// one try for each backoff.
func (tx *Tx) NextDelivery(notifier string) (d *Delivery, due time.Time) {
	var event string
	var at int64
	d = &Delivery{Notifier: notifier}
	if !tx.get("SELECT seq, event, tries, due FROM deliveries WHERE notifier = ? AND due IS NOT NULL ORDER BY seq LIMIT 1",
		args{notifier}, &d.Seq, &event, &d.Tries, &at) {
		return nil, due
	}
	d.Event = decode[job.Event](tx, event)
	return d, time.UnixMilli(at)
}

// Postpone sets when a delivery is next tried; nil gives it up.
func (tx *Tx) Postpone(d *Delivery, due *time.Time, cause string) {
	tx.exec("UPDATE deliveries SET tries = ?, due = ?, error = ? WHERE seq = ?", int64(d.Tries), millis(due), cause, d.Seq)
}

// Delivered removes a delivery, and the notifier's given-up ones: it works again.
func (tx *Tx) Delivered(d *Delivery) {
	tx.exec("DELETE FROM deliveries WHERE notifier = ? AND (seq = ? OR due IS NULL)", d.Notifier, d.Seq)
}

// DropDeliveries empties a notifier's queue.
func (tx *Tx) DropDeliveries(notifier string) {
	tx.exec("DELETE FROM deliveries WHERE notifier = ?", notifier)
}
