package schedule

import (
	"iter"
	"time"
)

// span is a range of instants in which a zone's offset does not change.
type span struct {
	start, end, offset int64
	// reached is the first wall time that no earlier span has shown. It is below
	// start+offset when the clocks went forward, and above when they went back.
	reached int64
}

// spans yields, in order, the spans that overlap a range of instants. The last
// is cut at the range's end.
func spans(zone *time.Location, from, to int64) iter.Seq[span] {
	return func(yield func(span) bool) {
		// No zone has moved its clocks by more than a day, so this is early
		// enough to see a change whose repeated times are still going on.
		start, reached := from-2*day, int64(-never)
		for from < to && start < to {
			t := time.Unix(start, 0).In(zone)
			_, offset := t.Zone()
			sp := span{start: start, end: to, offset: int64(offset), reached: reached}
			if _, end := t.ZoneBounds(); end.After(t) {
				sp.end = min(to, end.Unix())
			} else if !end.IsZero() {
				// On the last day of a leap year ZoneBounds can give an end in the past.
				sp.end = min(to, floor(start, day)+day)
			}
			if sp.end > from && !yield(sp) {
				return
			}
			start, reached = sp.end, max(reached, sp.end+sp.offset)
		}
	}
}
