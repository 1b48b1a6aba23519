package schedule

import (
	"fmt"
	"strings"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// ParseWindow reads two times of day such as "23:00-06:00".
func ParseWindow(s string) (job.Window, error) {
	from, to, _ := strings.Cut(strings.NewReplacer("–", "-", "—", "-", " to ", "-").Replace(s), "-")
	opens, okFrom := parseClock(from)
	closes, okTo := parseClock(to)
	if !okFrom || !okTo {
		return job.Window{}, fmt.Errorf(`%q is not a window; write two times on the 24-hour clock, such as "23:00-06:00"`, text.Line(s, 40))
	}
	const midnight = day / minute
	w := job.Window{Open: opens % midnight, Close: closes % midnight}
	if w.IsZero() && closes <= opens {
		return job.Window{}, fmt.Errorf("%q closes as it opens; give two different times, or leave window out for the whole day", text.Line(s, 40))
	}
	return w, nil
}

// parseClock reads H:MM, up to 24:00, as minutes after midnight.
func parseClock(s string) (int, bool) {
	hours, minutes, _ := strings.Cut(strings.TrimSpace(s), ":")
	h, okHours := number(hours)
	m, okMinutes := number(minutes)
	return h*60 + m, okHours && okMinutes && len(minutes) == 2 && m < 60 && (h < 24 || h == 24 && m == 0)
}

// InWindow reports whether the window is open at t. While the clocks repeat an
// hour it stays as it was, so it opens and closes at most once a day.
func InWindow(w job.Window, zone *time.Location, t time.Time) bool {
	if w.IsZero() {
		return true
	}
	var now int
	for sp := range spans(zone, t.Unix(), t.Unix()+1) {
		wall := max(t.Unix()+sp.offset, sp.reached-1)
		now = int((wall - floor(wall, day)) / minute)
	}
	if w.Open < w.Close {
		return now >= w.Open && now < w.Close
	}
	return now >= w.Open || now < w.Close
}

// WindowOpens returns when the window next opens after t; zero for no window.
func WindowOpens(w job.Window, zone *time.Location, t time.Time) time.Time {
	if w.IsZero() {
		return time.Time{}
	}
	edge := Schedule{zone: zone, lines: []line{{
		seconds: 1, minutes: 1 << (w.Open % 60), hours: 1 << (w.Open / 60 % 24),
		days: ^uint64(0), months: ^uint64(0), weekdays: ^uint64(0),
	}}}
	for {
		// Clocks that go forward can skip both edges at once.
		t = edge.Next(t, time.Time{})
		if InWindow(w, zone, t) && !InWindow(w, zone, t.Add(-time.Second)) {
			return t
		}
	}
}

// WindowCloses returns when the window next closes after t; zero for no window.
func WindowCloses(w job.Window, zone *time.Location, t time.Time) time.Time {
	return WindowOpens(job.Window{Open: w.Close, Close: w.Open}, zone, t)
}
